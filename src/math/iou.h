// Boxes and their intersection over union, with the same bits on every device.
//
// iou_tmpl.h has the formulas: LANE(iou) there is oar_iou_f32 and oar_iou_f64 here, and v_iou_f32
// and v_iou_f64 through box_vectors.h.
#pragma once

#include "math/shared.h"

typedef enum oar_iou_variant {
    OAR_IOU_PLAIN, // of nms and torchvision
    OAR_IOU_GATED, // 0 unless the boxes touch; otherwise as plain
    OAR_IOU_PIXELS // gated, and corners are pixels that belong to the box: each side is 1 longer
} oar_iou_variant;

#define LANE_TEMPLATE "math/iou_tmpl.h"
#include "math/for_scalars.h"
