#include "args.h"
#include "ops/suppression/suppression_checks.h"

static oar_status check_per_anchor(const char *name, const oar_tensor *tensor,
                                   const oar_tensor *scores) {
    const int64_t *shape = scores->shape;
    return tensor->rank == 2
               ? oar_check_shape(name, tensor, OAR_SHAPE(oar_tensor_extent(scores, 1, 4), 4))
               : oar_check_shape(name, tensor, OAR_SHAPE(shape[2], shape[3], shape[1], 4));
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_generate_proposals_args *args = (const void *)list;
    const oar_tensor *scores = args->scores.tensor;
    const int64_t *shape = scores->shape;
    OAR_TRY(
        oar_check_shape("scores", scores,
                        OAR_SHAPE(OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_range("the number of anchors per cell", shape[1], 0, OAR_NMS_MOST));
    OAR_TRY(oar_check_range("the number of scores per image", oar_tensor_extent(scores, 1, 4), 0,
                            OAR_NMS_MOST));
    OAR_TRY(oar_check_shape("bbox_deltas", args->bbox_deltas.tensor,
                            OAR_SHAPE(shape[0], 4 * shape[1], shape[2], shape[3])));
    OAR_TRY(oar_check_shape("img_size", args->img_size.tensor, OAR_SHAPE(shape[0], 2)));
    OAR_TRY(check_per_anchor("anchors", args->anchors.tensor, scores));
    OAR_TRY(check_per_anchor("variances", args->variances.tensor, scores));
    OAR_TRY(oar_check_not_nan("nms_thresh", args->nms_thresh.real));
    OAR_TRY(oar_check_not_nan("min_size", args->min_size.real));
    OAR_TRY(oar_check_not_negative("eta", args->eta.real));
    const int64_t rows = shape[0] * oar_proposal_plan_of(args).rule.limit;
    oar_tensor_set_shape(&outputs[0], scores->dtype, OAR_SHAPE(rows, 4));
    oar_tensor_set_shape(&outputs[1], scores->dtype, OAR_SHAPE(rows, 1));
    oar_tensor_set_shape(&outputs[2], OAR_I32, OAR_SHAPE(shape[0]));
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("scores", 0)},
    {OAR_REALS("bbox_deltas", 0)},
    {OAR_INPUT("img_size", OAR_DTYPES_REAL)},
    {OAR_REALS("anchors", 0)},
    {OAR_REALS("variances", 0)},
    {OAR_INT_OR_NONE("pre_nms_top_n", 6000)},
    {OAR_INT_OR_NONE("post_nms_top_n", 1000)},
    {OAR_FLOAT_OR("nms_thresh", 0.5)},
    {OAR_FLOAT_OR("min_size", 0.1)},
    {OAR_FLOAT_OR("eta", 1)},
    {OAR_BOOL_OR("pixel_offset", false)},
    {OAR_OUTPUT("rpn_rois"), .counted_by = "rpn_rois_num"},
    {OAR_OUTPUT("rpn_roi_probs"), .counted_by = "rpn_rois_num"},
    {OAR_OUTPUT("rpn_rois_num")},
};

const oar_op oar_generate_proposals_op = {
    .name = "generate_proposals",
    .doc = "The proposals of one level of a region proposal network.\n\n"
           "Per image, the `pre_nms_top_n` best of `scores` [N, A, H, W] are decoded from\n"
           "`bbox_deltas` [N, 4A, H, W], `anchors` and `variances` [H, W, A, 4], clipped to\n"
           "`img_size` [N, 2] (height, width), dropped if smaller than `min_size`, and suppressed\n"
           "down to `post_nms_top_n`; None is no limit. Returns boxes by image and best first,\n"
           "their scores, and the rows per image.",
    OAR_PARAMS(params, 3),
    .infer = infer,
};

oar_status oar_generate_proposals(const oar_context *context, const oar_tensor *scores,
                                  const oar_tensor *bbox_deltas, const oar_tensor *img_size,
                                  const oar_tensor *anchors, const oar_tensor *variances,
                                  int64_t pre_nms_top_n, int64_t post_nms_top_n, double nms_thresh,
                                  double min_size, double eta, bool pixel_offset,
                                  oar_tensor *rpn_rois, oar_tensor *rpn_roi_probs,
                                  oar_tensor *rpn_rois_num) {
    const oar_arg args[] = {oar_arg_tensor(scores),        oar_arg_tensor(bbox_deltas),
                            oar_arg_tensor(img_size),      oar_arg_tensor(anchors),
                            oar_arg_tensor(variances),     oar_arg_int(pre_nms_top_n),
                            oar_arg_int(post_nms_top_n),   oar_arg_float(nms_thresh),
                            oar_arg_float(min_size),       oar_arg_float(eta),
                            oar_arg_bool(pixel_offset),    oar_arg_output(rpn_rois),
                            oar_arg_output(rpn_roi_probs), oar_arg_output(rpn_rois_num)};
    return oar_op_call(&oar_generate_proposals_op, context, args);
}
