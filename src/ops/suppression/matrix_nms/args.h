#pragma once

#include "engines/suppress/suppression.h"

typedef struct oar_matrix_nms_args {
    oar_arg bboxes, scores, score_threshold, post_threshold, nms_top_k, keep_top_k, use_gaussian,
        gaussian_sigma, background_label, normalized, out, rois_num, index;
} oar_matrix_nms_args;

static inline oar_classwise oar_matrix_nms_problem(const oar_matrix_nms_args *args) {
    return oar_classwise_of(args->bboxes.tensor, args->scores.tensor, NULL,
                            args->score_threshold.real, args->nms_top_k.integer,
                            args->keep_top_k.integer, args->background_label.integer,
                            args->normalized.integer);
}
