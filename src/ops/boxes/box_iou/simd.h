#pragma once

#include "ops/boxes/args.h"
#include "simd/dispatch.h"

// The columns are cut into panels of at most this many, whose boxes stay in the first cache.
enum { OAR_IOU_PANEL = 512 };

// An item is one row of one panel. They are numbered by matrix, panel and row.
typedef struct oar_iou_job {
    const oar_box_iou_args *args;
    oar_iou_shape shape;
    int64_t panels; // per matrix
} oar_iou_job;

typedef void oar_iou_range(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_iou_range, oar_iou_fill_panels);
