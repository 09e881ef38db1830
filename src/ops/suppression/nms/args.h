#pragma once

#include "engines/suppress/suppression.h"

typedef struct oar_nms_args {
    oar_arg boxes, iou_threshold, scores, category_idxs, categories, top_k, indices, count;
} oar_nms_args;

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
