#pragma once

#include "engines/suppress/suppression.h"

typedef struct oar_multiclass_nms3_args {
    oar_arg bboxes, scores, rois_num, score_threshold, nms_top_k, keep_top_k, nms_threshold,
        normalized, nms_eta, background_label, padded, out, index, nms_rois_num;
} oar_multiclass_nms3_args;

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

// Takes M, as long long.
#define OAR_MULTICLASS_BAD_COUNTS(relation)                                                        \
    "rois_num must hold counts that are not negative and add up to " relation                      \
    "the %lld rows of bboxes"
#define OAR_MULTICLASS_BAD_COUNTS_FORMAT(padded)                                                   \
    ((padded) ? OAR_MULTICLASS_BAD_COUNTS("at most ") : OAR_MULTICLASS_BAD_COUNTS(""))
