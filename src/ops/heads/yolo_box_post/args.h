#pragma once

#include "engines/suppress/suppression.h"
#include "math/decode.h"

enum { OAR_YOLO_POST_LEVELS = 3, OAR_YOLO_POST_MOST_ANCHORS = 32 }; // anchors per level

// An image's cells are numbered by level, anchor, row and column; the lower goes first among
// equals.
typedef struct oar_yolo_box_post_args {
    oar_arg boxes[OAR_YOLO_POST_LEVELS], image_shape, image_scale, anchors[OAR_YOLO_POST_LEVELS],
        class_num, conf_thresh, downsample_ratio[OAR_YOLO_POST_LEVELS], clip_bbox, scale_x_y,
        nms_threshold, out, nms_rois_num;
} oar_yolo_box_post_args;

static inline int64_t oar_yolo_post_cells(const oar_yolo_box_post_args *args) {
    int64_t cells = 0;
    for (int level = 0; level < OAR_YOLO_POST_LEVELS; level++)
        cells +=
            args->anchors[level].count / 2 * oar_tensor_extent(args->boxes[level].tensor, 2, 4);
    return cells;
}

static inline oar_nms_rule oar_yolo_post_rule(const oar_yolo_box_post_args *args) {
    return oar_nms_rule_of(args->boxes[0].tensor->dtype, OAR_IOU_PLAIN, args->nms_threshold.real, 1,
                           oar_yolo_post_cells(args));
}
