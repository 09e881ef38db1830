// The family's argument checks.
#include <float.h>

#include "ops/describe.h"
#include "ops/suppression/args.h"

// Of the inputs of an oar_classwise, in the form that `by_rows` says.
static oar_status check_classwise(const oar_tensor *bboxes, const oar_tensor *scores,
                                  bool by_rows) {
    OAR_TRY(oar_check_shape("bboxes", bboxes, OAR_SHAPE(OAR_ANY_EXTENT, OAR_ANY_EXTENT, 4)));
    const int64_t first = bboxes->shape[0], second = bboxes->shape[1];
    OAR_TRY(by_rows ? oar_check_shape("scores", scores, OAR_SHAPE(first, second))
                    : oar_check_shape("scores", scores, OAR_SHAPE(first, OAR_ANY_EXTENT, second)));
    OAR_TRY(oar_check_classes("scores", scores->shape[1], scores->dtype));
    OAR_TRY(oar_check_range("the number of boxes per image", by_rows ? first : second, 0,
                            OAR_NMS_MOST));
    OAR_TRY(oar_check_range("the number of boxes", oar_tensor_count(bboxes) / 4, 0, INT32_MAX));
    return oar_check_range("the number of scores per image",
                           scores->shape[1] * (by_rows ? first : second), 0, INT32_MAX);
}

static void shape_classwise(const oar_classwise *problem, oar_tensor *out, oar_tensor *index,
                            oar_tensor *counts) {
    int64_t rows = oar_tensor_count(problem->scores);
    if (problem->per_image == 0 || problem->images <= rows / problem->per_image)
        rows = problem->images * problem->per_image;
    oar_tensor_set_shape(out, problem->scores->dtype, OAR_SHAPE(rows, 6));
    oar_tensor_set_shape(index, OAR_I32, OAR_SHAPE(rows, 1));
    oar_tensor_set_shape(counts, OAR_I32, OAR_SHAPE(problem->images));
}

oar_status oar_nms_infer(const oar_arg *list, oar_tensor *outputs) {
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

oar_status oar_multiclass_nms3_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_multiclass_nms3_args *args = (const void *)list;
    OAR_TRY(
        check_classwise(args->bboxes.tensor, args->scores.tensor, args->scores.tensor->rank == 2));
    OAR_TRY(check_rois_num(args));
    OAR_TRY(oar_check_not_nan("score_threshold", args->score_threshold.real));
    OAR_TRY(oar_check_not_negative("nms_threshold", args->nms_threshold.real));
    OAR_TRY(oar_check_not_negative("nms_eta", args->nms_eta.real));
    const oar_classwise problem = oar_multiclass_problem(args);
    shape_classwise(&problem, &outputs[0], &outputs[1], &outputs[2]);
    return OAR_OK;
}

oar_status oar_matrix_nms_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_matrix_nms_args *args = (const void *)list;
    const double sigma = args->gaussian_sigma.real;
    OAR_TRY(check_classwise(args->bboxes.tensor, args->scores.tensor, false));
    OAR_TRY(oar_check_not_nan("score_threshold", args->score_threshold.real));
    OAR_TRY(oar_check_not_nan("post_threshold", args->post_threshold.real));
    if (args->use_gaussian.integer && !(sigma >= 0 && sigma <= FLT_MAX))
        return oar_fail(OAR_BAD_VALUE, "gaussian_sigma is %g; it must be finite and at least 0",
                        sigma);
    const oar_classwise problem = oar_matrix_nms_problem(args);
    shape_classwise(&problem, &outputs[0], &outputs[2], &outputs[1]);
    return OAR_OK;
}
