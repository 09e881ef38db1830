#include <float.h>

#include "args.h"
#include "ops/suppression/suppression_checks.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_matrix_nms_args *args = (const void *)list;
    const double sigma = args->gaussian_sigma.real;
    OAR_TRY(oar_check_classwise(args->bboxes.tensor, args->scores.tensor, false));
    OAR_TRY(oar_check_not_nan("score_threshold", args->score_threshold.real));
    OAR_TRY(oar_check_not_nan("post_threshold", args->post_threshold.real));
    if (args->use_gaussian.integer && !(sigma >= 0 && sigma <= FLT_MAX))
        return oar_fail(OAR_BAD_VALUE, "gaussian_sigma is %g; it must be finite and at least 0",
                        sigma);
    const oar_classwise problem = oar_matrix_nms_problem(args);
    oar_shape_classwise(&problem, &outputs[0], &outputs[2], &outputs[1]);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("bboxes", 0)},
    {OAR_REALS("scores", 0)},
    {OAR_ATTRIBUTE("score_threshold", OAR_ARG_FLOAT)},
    {OAR_ATTRIBUTE("post_threshold", OAR_ARG_FLOAT)},
    {OAR_ATTRIBUTE("nms_top_k", OAR_ARG_INT), .flags = OAR_PARAM_OR_NONE},
    {OAR_ATTRIBUTE("keep_top_k", OAR_ARG_INT), .flags = OAR_PARAM_OR_NONE},
    {OAR_BOOL_OR("use_gaussian", false)},
    {OAR_FLOAT_OR("gaussian_sigma", 2)},
    {OAR_INT_OR_NONE("background_label", 0)},
    {OAR_BOOL_OR("normalized", true)},
    {OAR_OUTPUT("out"), .counted_by = "rois_num"},
    {OAR_OUTPUT("rois_num")},
    {OAR_OUTPUT("index"), .counted_by = "rois_num"},
};

const oar_op oar_matrix_nms_op = {
    .name = "matrix_nms",
    .doc =
        "Lower the score of each box by its overlap with better boxes of its image and class.\n\n"
        "`bboxes` is [N, M, 4] and `scores` [N, C, M]. Each class but `background_label`\n"
        "offers its `nms_top_k` best scores above `score_threshold`, and each image keeps its\n"
        "`keep_top_k` best new scores above `post_threshold`; None is no limit. Returns rows of\n"
        "(label, score, box) by image and best first, the rows per image, and each row's box\n"
        "index.",
    OAR_PARAMS(params, 3),
    .infer = infer,
};

oar_status oar_matrix_nms(const oar_context *context, const oar_tensor *bboxes,
                          const oar_tensor *scores, double score_threshold, double post_threshold,
                          int64_t nms_top_k, int64_t keep_top_k, bool use_gaussian,
                          double gaussian_sigma, int64_t background_label, bool normalized,
                          oar_tensor *out, oar_tensor *rois_num, oar_tensor *index) {
    const oar_arg args[] = {oar_arg_tensor(bboxes),
                            oar_arg_tensor(scores),
                            oar_arg_float(score_threshold),
                            oar_arg_float(post_threshold),
                            oar_arg_int(nms_top_k),
                            oar_arg_int(keep_top_k),
                            oar_arg_bool(use_gaussian),
                            oar_arg_float(gaussian_sigma),
                            oar_arg_int(background_label),
                            oar_arg_bool(normalized),
                            oar_arg_output(out),
                            oar_arg_output(rois_num),
                            oar_arg_output(index)};
    return oar_op_call(&oar_matrix_nms_op, context, args);
}
