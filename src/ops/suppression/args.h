// The family's arguments, and what its kernels on every device make of them.
#pragma once

#include "engines/suppress/suppression.h"

#define OAR_FAMILY "ops/suppression/operators.def"
#include "ops/structs.h"

static inline oar_nms_rule oar_nms_rule_for(const oar_nms_args *args) {
    const oar_tensor *boxes = args->boxes.tensor;
    const int64_t top_k = args->top_k.kind == OAR_ARG_ABSENT ? -1 : args->top_k.integer;
    return oar_nms_rule_of(boxes->dtype, OAR_IOU_PLAIN, args->iou_threshold.real, 1,
                           oar_limited(boxes->shape[0], top_k));
}

// Whether boxes of categories that are not listed are dropped.
static inline bool oar_nms_filters(const oar_nms_args *args) {
    return args->category_idxs.tensor && args->categories.kind != OAR_ARG_ABSENT;
}

static inline oar_classwise oar_multiclass_problem(const oar_multiclass_nms3_args *args) {
    return oar_classwise_of(args->bboxes.tensor, args->scores.tensor, args->rois_num.tensor,
                            args->score_threshold.real, args->nms_top_k.integer,
                            args->keep_top_k.integer, args->background_label.integer,
                            args->normalized.integer);
}

// For one image and class, which can give no more rows than the whole image.
static inline oar_nms_rule oar_multiclass_rule(const oar_multiclass_nms3_args *args,
                                               const oar_classwise *problem) {
    return oar_nms_rule_of(problem->bboxes->dtype, problem->variant, args->nms_threshold.real,
                           args->nms_eta.real, oar_min_i64(problem->per_class, problem->per_image));
}

// The format of multiclass_nms3's error. It takes the rows of bboxes, as long long.
#define OAR_MULTICLASS_BAD_COUNTS(relation)                                                        \
    "rois_num must hold counts that are not negative and add up to " relation                      \
    "the %lld rows of bboxes"
#define OAR_MULTICLASS_BAD_COUNTS_FORMAT(padded)                                                   \
    ((padded) ? OAR_MULTICLASS_BAD_COUNTS("at most ") : OAR_MULTICLASS_BAD_COUNTS(""))

static inline oar_classwise oar_matrix_nms_problem(const oar_matrix_nms_args *args) {
    return oar_classwise_of(args->bboxes.tensor, args->scores.tensor, NULL,
                            args->score_threshold.real, args->nms_top_k.integer,
                            args->keep_top_k.integer, args->background_label.integer,
                            args->normalized.integer);
}
