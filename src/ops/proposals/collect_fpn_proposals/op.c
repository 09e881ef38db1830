#include "args.h"
#include "engines/suppress/suppression.h"
#include "ops/describe.h"

static oar_status check_level(const oar_collect_fpn_proposals_args *args, int level) {
    const oar_tensor *rois = &args->multi_rois.tensor[level];
    const oar_tensor *scores = &args->multi_scores.tensor[level];
    const oar_tensor *counts = &args->multi_rois_num.tensor[level];
    const oar_tensor *first_counts = args->multi_rois_num.tensor;
    OAR_TRY(oar_check_shape("multi_rois", rois, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    OAR_TRY(oar_check_shape("multi_scores", scores, scores->rank == 2 ? 2 : 1,
                            (int64_t[]){rois->shape[0], 1}));
    OAR_TRY(oar_check_shape("multi_rois_num", counts,
                            OAR_SHAPE(level ? first_counts->shape[0] : OAR_ANY_EXTENT)));
    if (counts->shape[0] == 0 && rois->shape[0] > 0 && !args->padded.integer)
        return oar_fail(OAR_BAD_VALUE, "multi_rois has %" PRId64 " rows, but there are no images",
                        rois->shape[0]);
    return OAR_OK;
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_collect_fpn_proposals_args *args = (const void *)list;
    const int levels = args->multi_rois.count;
    if (args->multi_scores.count != levels || args->multi_rois_num.count != levels)
        return oar_fail(OAR_BAD_VALUE,
                        "multi_rois has %d levels, multi_scores %d and multi_rois_num %d", levels,
                        args->multi_scores.count, args->multi_rois_num.count);
    const int64_t limit = args->post_nms_top_n.integer;
    OAR_TRY(oar_check_range("post_nms_top_n", limit, -1, INT64_MAX));
    int64_t rows = 0;
    for (int level = 0; level < levels; level++) {
        const oar_status status = check_level(args, level);
        if (status != OAR_OK)
            return oar_fail(status, "at level %d, %s", level, oar_last_error());
        rows += args->multi_rois.tensor[level].shape[0];
        OAR_TRY(oar_check_range("the number of rows in multi_rois", rows, 0, INT32_MAX));
    }
    const int64_t images = args->multi_rois_num.tensor->shape[0];
    OAR_TRY(oar_check_range("the number of counts in multi_rois_num",
                            oar_min_i64(images, INT64_C(1) << 31) * levels, 0, INT32_MAX));
    oar_tensor_set_shape(&outputs[0], args->multi_rois.tensor->dtype,
                         OAR_SHAPE(oar_limited(rows, limit), 4));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUTS("multi_rois", OAR_DTYPES_FLOAT), .flags = OAR_PARAM_PROMOTED},
    {OAR_INPUTS("multi_scores", OAR_DTYPES_FLOAT), .flags = OAR_PARAM_PROMOTED},
    {OAR_INPUTS("multi_rois_num", OAR_DTYPES_INDEX), .flags = OAR_PARAM_WIDENED},
    {OAR_ATTRIBUTE("post_nms_top_n", OAR_ARG_INT), .flags = OAR_PARAM_OR_NONE},
    {OAR_ATTRIBUTE("padded", OAR_ARG_BOOL), .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_KEYWORD,
     .preset = {.kind = OAR_ARG_BOOL}},
    {OAR_OUTPUT("rois")},
    {OAR_OUTPUT("rois_num")},
};

const oar_op oar_collect_fpn_proposals_op = {
    .name = "collect_fpn_proposals",
    .doc = "Keep the `post_nms_top_n` best proposals of all levels and images, or all for None.\n\n"
           "Each level has boxes [n, 4] grouped by image, scores [n] or [n, 1], and its rows per\n"
           "image [B]. Returns the kept boxes, grouped by image and best first, and their number\n"
           "per image. Among equal scores the earlier level, then the earlier row, comes first.\n"
           "With `padded`, rows past the sum of a level's counts are ignored, and unused rows of\n"
           "the result are zero.",
    OAR_PARAMS(params, 2),
    .infer = infer,
};

oar_status oar_collect_fpn_proposals(const oar_context *context, const oar_tensor *multi_rois,
                                     const oar_tensor *multi_scores,
                                     const oar_tensor *multi_rois_num, int32_t levels,
                                     int64_t post_nms_top_n, bool padded, oar_tensor *rois,
                                     oar_tensor *rois_num) {
    const oar_arg args[] = {oar_arg_tensors(multi_rois, levels),
                            oar_arg_tensors(multi_scores, levels),
                            oar_arg_tensors(multi_rois_num, levels),
                            oar_arg_int(post_nms_top_n),
                            oar_arg_bool(padded),
                            oar_arg_output(rois),
                            oar_arg_output(rois_num)};
    return oar_op_call(&oar_collect_fpn_proposals_op, context, args);
}
