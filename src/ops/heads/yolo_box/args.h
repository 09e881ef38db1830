#pragma once

#include "math/decode.h"
#include "math/log.h"
#include "math/scalar.h"
#include "ops/heads/args.h"

enum { OAR_YOLO_BOX_MOST_ANCHORS = 64 };

// The layout of `x`, and what places it over each image.
typedef struct oar_yolo_map {
    int64_t anchors, classes, height, width, plane, downsample_ratio;
    bool iou_aware;
    const void *sizes;
    oar_dtype sizes_dtype;
} oar_yolo_map;

static inline oar_yolo_map oar_yolo_map_of(const oar_yolo_box_args *args) {
    const int64_t *shape = args->x.tensor->shape;
    const oar_yolo_map map = {args->anchors.count / 2,
                              args->class_num.integer,
                              shape[2],
                              shape[3],
                              shape[2] * shape[3],
                              args->downsample_ratio.integer,
                              args->iou_aware.integer != 0,
                              oar_tensor_data(args->img_size.tensor),
                              args->img_size.tensor->dtype};
    return map;
}

// The IoU's share in a confidence.
static inline double oar_yolo_iou_factor(const oar_yolo_box_args *args) {
    return args->iou_aware.integer ? args->iou_aware_factor.real : 0;
}

// The first element of one anchor's IoU plane. Those of all anchors begin an image.
OAR_SHARED int64_t oar_yolo_iou_at(const oar_yolo_map *map, int64_t image, int64_t anchor) {
    return (image * map->anchors * (5 + map->classes + map->iou_aware) + anchor) * map->plane;
}

// The first element of one anchor's planes: x, y, width, height, objectness, and the classes.
OAR_SHARED int64_t oar_yolo_entries_at(const oar_yolo_map *map, int64_t image, int64_t anchor) {
    return oar_yolo_iou_at(map, image, map->iou_aware * map->anchors + anchor * (5 + map->classes));
}

#define LANE_TEMPLATE "ops/heads/yolo_box/cell_tmpl.h"
#include "math/for_scalars.h"
