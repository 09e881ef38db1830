#include "args.h"
#include "ops/suppression/suppression_checks.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_nms_args *args = (const void *)list;
    OAR_TRY(oar_check_shape("boxes", args->boxes.tensor, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    const int64_t count = args->boxes.tensor->shape[0];
    OAR_TRY(oar_check_range("the number of boxes", count, 0, OAR_NMS_MOST));
    OAR_TRY(oar_check_not_negative("iou_threshold", args->iou_threshold.real));
    if (args->scores.tensor)
        OAR_TRY(oar_check_shape("scores", args->scores.tensor, OAR_SHAPE(count)));
    if (args->category_idxs.tensor)
        OAR_TRY(oar_check_shape("category_idxs", args->category_idxs.tensor, OAR_SHAPE(count)));
    if (args->top_k.kind != OAR_ARG_ABSENT)
        OAR_TRY(oar_check_range("top_k", args->top_k.integer, 0, INT64_MAX));
    oar_tensor_set_shape(&outputs[0], OAR_I64, OAR_SHAPE(oar_nms_rule_for(args).limit));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(1));
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUT("boxes", OAR_DTYPES_FLOAT), .flags = OAR_PARAM_WIDENED},
    {OAR_FLOAT_OR("iou_threshold", 0.3)},
    {OAR_INPUT("scores", OAR_DTYPES_FLOAT), .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_WIDENED},
    // Categories are only compared for equality, so uint64 is read as int64.
    {OAR_INPUT("category_idxs", OAR_DTYPES_INDEX | OAR_DTYPE(OAR_U64)),
     .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_WIDENED},
    {OAR_ATTRIBUTE("categories", OAR_ARG_INTS), OAR_OPTIONAL},
    {OAR_ATTRIBUTE("top_k", OAR_ARG_INT), OAR_OPTIONAL},
    {OAR_OUTPUT("indices"), .counted_by = "count"},
    {OAR_OUTPUT("count"), .flags = OAR_PARAM_COUNT_ONLY},
};

const oar_op oar_nms_op = {
    .name = "nms",
    .doc = "The indices of the `boxes` [M, 4] that greedy NMS keeps, best first.\n\n"
           "By descending `scores`, or as given, a box is kept unless its IoU with a kept one\n"
           "exceeds `iou_threshold`. With `category_idxs` only boxes of one category meet, and\n"
           "`categories`, if given, lists the categories to keep. It stops after `top_k` boxes.\n"
           "With `padded` it returns the indices, filled up with -1, and their count.",
    OAR_PARAMS(params, 2),
    .infer = infer,
};

oar_status oar_nms(const oar_context *context, const oar_tensor *boxes, double iou_threshold,
                   const oar_tensor *scores, const oar_tensor *category_idxs,
                   const int64_t *categories, int32_t category_count, int64_t top_k,
                   oar_tensor *indices, oar_tensor *count) {
    const oar_arg args[] = {oar_arg_tensor(boxes),
                            oar_arg_float(iou_threshold),
                            oar_arg_tensor(scores),
                            oar_arg_tensor(category_idxs),
                            categories ? oar_arg_ints(categories, category_count)
                                       : oar_arg_absent(),
                            top_k < 0 ? oar_arg_absent() : oar_arg_int(top_k),
                            oar_arg_output(indices),
                            oar_arg_output(count)};
    return oar_op_call(&oar_nms_op, context, args);
}
