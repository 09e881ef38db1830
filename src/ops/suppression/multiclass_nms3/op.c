#include "args.h"
#include "ops/suppression/suppression_checks.h"

static oar_status check_rois_num(const oar_multiclass_nms3_args *args) {
    const oar_tensor *rois_num = args->rois_num.tensor, *scores = args->scores.tensor;
    // Paddle accepts one beside [N, C, M], where it has no meaning.
    if (!rois_num || scores->rank != 2)
        return OAR_OK;
    OAR_TRY(oar_check_shape("rois_num", rois_num, OAR_SHAPE(OAR_ANY_EXTENT)));
    if (rois_num->shape[0] == 0 && scores->shape[0] > 0 && !args->padded.integer)
        return oar_fail(OAR_BAD_VALUE, "bboxes has %" PRId64 " rows, but rois_num has no images",
                        scores->shape[0]);
    return OAR_OK;
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_multiclass_nms3_args *args = (const void *)list;
    OAR_TRY(oar_check_classwise(args->bboxes.tensor, args->scores.tensor,
                                args->scores.tensor->rank == 2));
    OAR_TRY(check_rois_num(args));
    OAR_TRY(oar_check_not_nan("score_threshold", args->score_threshold.real));
    OAR_TRY(oar_check_not_negative("nms_threshold", args->nms_threshold.real));
    OAR_TRY(oar_check_not_negative("nms_eta", args->nms_eta.real));
    const oar_classwise problem = oar_multiclass_problem(args);
    oar_shape_classwise(&problem, &outputs[0], &outputs[1], &outputs[2]);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("bboxes", 0)},
    {OAR_REALS("scores", 0)},
    {OAR_INDICES("rois_num", OAR_PARAM_OPTIONAL)},
    {OAR_FLOAT_OR("score_threshold", 0.3)},
    {OAR_INT_OR_NONE("nms_top_k", 1000)},
    {OAR_INT_OR_NONE("keep_top_k", 100)},
    {OAR_FLOAT_OR("nms_threshold", 0.3)},
    {OAR_BOOL_OR("normalized", true)},
    {OAR_FLOAT_OR("nms_eta", 1)},
    {OAR_INT_OR_NONE("background_label", 0)},
    {OAR_ATTRIBUTE("padded", OAR_ARG_BOOL), .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_KEYWORD,
     .preset = {.kind = OAR_ARG_BOOL}},
    {OAR_OUTPUT("out"), .counted_by = "nms_rois_num"},
    {OAR_OUTPUT("index"), .counted_by = "nms_rois_num"},
    {OAR_OUTPUT("nms_rois_num")},
};

const oar_op oar_multiclass_nms3_op = {
    .name = "multiclass_nms3",
    .doc = "Greedy NMS for each image and class but `background_label`.\n\n"
           "`bboxes` and `scores` are [N, M, 4] and [N, C, M]; or [M, C, 4] and [M, C] with\n"
           "`rois_num` rows per image. Each class offers its `nms_top_k` best scores above\n"
           "`score_threshold`, and each image keeps its `keep_top_k` best; None is no limit.\n"
           "Returns rows of (label, score, box) by image and class, each row's box index, and\n"
           "the rows per image. With `padded`, rows past the sum of `rois_num` are ignored, and\n"
           "the results are not trimmed.",
    OAR_PARAMS(params, 3),
    .infer = infer,
};

oar_status oar_multiclass_nms3(const oar_context *context, const oar_tensor *bboxes,
                               const oar_tensor *scores, const oar_tensor *rois_num,
                               double score_threshold, int64_t nms_top_k, int64_t keep_top_k,
                               double nms_threshold, bool normalized, double nms_eta,
                               int64_t background_label, bool padded, oar_tensor *out,
                               oar_tensor *index, oar_tensor *nms_rois_num) {
    const oar_arg args[] = {
        oar_arg_tensor(bboxes),         oar_arg_tensor(scores),      oar_arg_tensor(rois_num),
        oar_arg_float(score_threshold), oar_arg_int(nms_top_k),      oar_arg_int(keep_top_k),
        oar_arg_float(nms_threshold),   oar_arg_bool(normalized),    oar_arg_float(nms_eta),
        oar_arg_int(background_label),  oar_arg_bool(padded),        oar_arg_output(out),
        oar_arg_output(index),          oar_arg_output(nms_rois_num)};
    return oar_op_call(&oar_multiclass_nms3_op, context, args);
}
