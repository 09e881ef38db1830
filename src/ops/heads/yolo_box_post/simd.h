#pragma once

#include "args.h"
#include "simd/dispatch.h"

enum { OAR_YOLO_TILE = 512 };

// Up to OAR_YOLO_TILE cells of one anchor's plane, from `first` on.
typedef struct oar_yolo_tile {
    int64_t level, anchor, first, count;
} oar_yolo_tile;

// Reals are of the type computed in. A candidate ranks by its `score`.
typedef struct oar_yolo_candidates {
    char *boxes, *scores, *objectness;
    int32_t *labels;
} oar_yolo_candidates;

// Writes the tile's candidates from slot `slot` on, and counts them.
typedef int64_t oar_yolo_tile_fn(const oar_yolo_box_post_args *args, int64_t image,
                                 const oar_yolo_tile *tile, const oar_yolo_candidates *candidates,
                                 int64_t slot);
OAR_SIMD_DECLARE(oar_yolo_tile_fn, oar_yolo_find_candidates);
