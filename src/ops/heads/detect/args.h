#pragma once

#include "core/kernel.h"

#define OAR_DETECT_DTYPES (OAR_DTYPES_REAL | OAR_DTYPE(OAR_BOOL))

// From `multi_label` to `by_kind` these are the fields of an oar_head. Those that are absent come
// from the preset named `head`, or are zero if `layout` is given.
typedef struct oar_detect_args {
    oar_arg outputs, head, score_threshold, iou_threshold, max_detections, input_size, transform,
        classes, max_candidates, scales, zero_points;
    oar_arg multi_label, suppression, num_classes, num_extra, layout, box_coding, activation,
        strides, anchors, bins, scale_xy, from_corner, normalized, pixel_offset, by_kind;
    oar_arg pixel_mask;
    oar_arg boxes, scores, labels, indices, counts;
} oar_detect_args;

static inline bool oar_is_given(oar_arg arg) { return arg.kind != OAR_ARG_ABSENT; }
