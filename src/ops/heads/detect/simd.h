#pragma once

#include <stdatomic.h>

#include "ops/heads/detect/plan.h"
#include "simd/dispatch.h"

enum { OAR_DETECT_TILE = 2048 };

// Up to OAR_DETECT_TILE cells of one level, each a column's stride after the one before.
typedef struct oar_detect_tile {
    int64_t image;
    const oar_level *level;
    int32_t first, count; // `first` counts from the start of the level
} oar_detect_tile;

// One image's candidates, in no order. `count` goes on past `capacity`.
typedef struct oar_candidate_list {
    _Alignas(64) _Atomic int64_t count;
    int64_t capacity;
    uint64_t *words;
    // The bits of the greatest score and of the greatest fraction that the plan refuses, or 0.
    _Atomic uint32_t excess, pixels;
} oar_candidate_list;

// Adds the tile's candidates to the list. It may leave out any that is worse than the plan's
// `most_ranked` others.
typedef void oar_detect_scan_fn(const oar_call *call, const oar_detect_plan *plan,
                                const oar_detect_tile *tile, oar_candidate_list *list);
OAR_SIMD_DECLARE(oar_detect_scan_fn, oar_detect_scan);

// `scratch` has room for 4 vectors for each bin, and is aligned as they are.
typedef void oar_detect_decode_fn(const oar_detect_plan *plan, int64_t image,
                                  const uint64_t *candidates, int64_t count, oar_box_f32 *boxes,
                                  void *scratch);
OAR_SIMD_DECLARE(oar_detect_decode_fn, oar_detect_decode);
