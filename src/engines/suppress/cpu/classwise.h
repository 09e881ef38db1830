// The CPU's plan for multiclass_nms3 and matrix_nms, which differ in what they do to one class.
#pragma once

#include "engines/suppress/cpu/nms_engine.h"

// Thins out one class's `count` candidates, whose indices and scores come best first: leaves those
// that stay at the front, with their new scores, and counts them. What it does to a candidate must
// not depend on worse ones. `scores` is of the type computed in, and NULL unless `rescores`.
typedef int64_t oar_class_fn(const oar_call *call, const void *settings, const oar_boxes *boxes,
                             int64_t *indices, void *scores, int64_t count, void *scratch);

typedef struct oar_classwise_method {
    oar_class_fn *thin_out;
    const void *settings;
    size_t scratch_bytes; // a multiple of 64
    // Scores move towards 0 and must then exceed `post_threshold`, and an image's rows go by score.
    // Otherwise they go by class.
    bool rescores;
    double post_threshold;
} oar_classwise_method;

// The counts of `problem->rois_num` have been checked.
oar_status oar_classwise_run(const oar_call *call, const oar_classwise *problem,
                             const oar_classwise_method *method, const oar_tensor *out,
                             const oar_tensor *index, const oar_tensor *counts);
