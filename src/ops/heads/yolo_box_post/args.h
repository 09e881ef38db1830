#pragma once

#include <oarlock/heads.h>

#include "engines/suppress/suppression.h"
#include "math/decode.h"
#include "ops/heads/args.h"

enum { OAR_YOLO_POST_LEVELS = 3, OAR_YOLO_POST_MOST_ANCHORS = 32 }; // anchors per level

// An image's cells are numbered by level, anchor, row and column. Among equal scores the lower
// number goes first.
static inline oar_yolo_level oar_yolo_post_level(const oar_yolo_box_post_args *args,
                                                 int64_t level) {
    const oar_arg *boxes[] = {&args->boxes0, &args->boxes1, &args->boxes2};
    const oar_arg *anchors[] = {&args->anchors0, &args->anchors1, &args->anchors2};
    const oar_arg *ratios[] = {&args->downsample_ratio0, &args->downsample_ratio1,
                               &args->downsample_ratio2};
    const oar_yolo_level own = {boxes[level]->tensor, anchors[level]->integers,
                                anchors[level]->count, ratios[level]->integer};
    return own;
}

static inline int64_t oar_yolo_post_cells(const oar_yolo_box_post_args *args) {
    int64_t cells = 0;
    for (int level = 0; level < OAR_YOLO_POST_LEVELS; level++)
        cells += oar_yolo_post_level(args, level).anchor_values / 2 *
                 oar_tensor_extent(oar_yolo_post_level(args, level).boxes, 2, 4);
    return cells;
}

static inline oar_nms_rule oar_yolo_post_rule(const oar_yolo_box_post_args *args) {
    return oar_nms_rule_of(args->boxes0.tensor->dtype, OAR_IOU_PLAIN, args->nms_threshold.real, 1,
                           oar_yolo_post_cells(args));
}
