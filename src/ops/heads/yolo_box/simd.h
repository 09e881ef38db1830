#pragma once

#include "args.h"
#include "simd/dispatch.h"

enum { OAR_YOLO_BOX_TILE = 256 }; // the most cells of a tile

// An item is a tile: `tile_cells` cells of one anchor's plane, or what is left of it.
typedef struct oar_yolo_box_job {
    const oar_yolo_box_args *args;
    oar_yolo_map map;
    int64_t tile_cells, tiles_per_plane;
    float floor; // no lower objectness passes, unless an IoU has a share
} oar_yolo_box_job;

typedef void oar_yolo_box_range(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_yolo_box_range, oar_yolo_decode_tiles);
