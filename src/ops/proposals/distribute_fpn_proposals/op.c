#include "args.h"
#include "ops/describe.h"
#include "ops/roi/pooling_shape.h"

enum { LEVEL_LIMIT = 500 }; // keeps every threshold's power of two within f64

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_distribute_fpn_proposals_args *args = (const void *)list;
    const oar_tensor *rois = args->fpn_rois.tensor, *counts = args->rois_num.tensor;
    const int64_t lowest = args->min_level.integer;
    OAR_TRY(oar_check_shape("fpn_rois", rois, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    OAR_TRY(oar_check_range("min_level", lowest, 0, LEVEL_LIMIT));
    OAR_TRY(oar_check_range("max_level", args->max_level.integer, lowest,
                            lowest + OAR_FPN_MAX_LEVELS - 1));
    OAR_TRY(oar_check_range("refer_level", args->refer_level.integer, 0, LEVEL_LIMIT));
    OAR_TRY(oar_check_range("refer_scale", args->refer_scale.integer, 1, INT32_MAX));
    if (counts)
        OAR_TRY(oar_check_shape("rois_num", counts, OAR_SHAPE(OAR_ANY_EXTENT)));
    const int64_t levels = args->max_level.integer - lowest + 1, rows = rois->shape[0];
    const int64_t images = counts ? counts->shape[0] : 1;
    OAR_TRY(oar_check_range("the number of rows in fpn_rois", rows, 0, INT32_MAX / levels));
    OAR_TRY(oar_check_range("the length of rois_num", images, 0, INT32_MAX / levels));
    oar_tensor_set_shape(&outputs[0], rois->dtype, OAR_SHAPE(levels, rows, 4));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(rows, 1));
    oar_tensor_set_shape(&outputs[2], OAR_I32, OAR_SHAPE(levels, images));
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("fpn_rois", 0)},
    {OAR_ATTRIBUTE("min_level", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("max_level", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("refer_level", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("refer_scale", OAR_ARG_INT)},
    {OAR_BOOL_OR("pixel_offset", false)},
    {OAR_INDICES("rois_num", OAR_PARAM_OPTIONAL)},
    {OAR_ROI_PADDED},
    {OAR_OUTPUT("multi_rois")},
    {OAR_OUTPUT("restore_index")},
    {OAR_OUTPUT("rois_num_per_level")},
};

const oar_op oar_distribute_fpn_proposals_op = {
    .name = "distribute_fpn_proposals",
    .doc = "Send each of `fpn_rois` [R, 4] to the pyramid level that suits its size.\n\n"
           "Returns [levels, R, 4] with each level's boxes and then zeros, each box's row [R, 1]\n"
           "once the levels are joined, and the counts [levels, images]. With `padded`, rows past\n"
           "the sum of `rois_num` are ignored, and the levels are joined with their unused rows.",
    OAR_PARAMS(params, 3),
    .infer = infer,
};

oar_status oar_distribute_fpn_proposals(const oar_context *context, const oar_tensor *fpn_rois,
                                        int64_t min_level, int64_t max_level, int64_t refer_level,
                                        int64_t refer_scale, bool pixel_offset,
                                        const oar_tensor *rois_num, bool padded,
                                        oar_tensor *multi_rois, oar_tensor *restore_index,
                                        oar_tensor *rois_num_per_level) {
    const oar_arg args[] = {oar_arg_tensor(fpn_rois),
                            oar_arg_int(min_level),
                            oar_arg_int(max_level),
                            oar_arg_int(refer_level),
                            oar_arg_int(refer_scale),
                            oar_arg_bool(pixel_offset),
                            oar_arg_tensor(rois_num),
                            oar_arg_bool(padded),
                            oar_arg_output(multi_rois),
                            oar_arg_output(restore_index),
                            oar_arg_output(rois_num_per_level)};
    return oar_op_call(&oar_distribute_fpn_proposals_op, context, args);
}
