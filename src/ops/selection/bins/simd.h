#pragma once

#include "ops/selection/bins/args.h"
#include "simd/dispatch.h"

enum { OAR_SLAB = 1024 }; // elements that are converted and placed at a time

// The least and the greatest of some elements. Of floats only the finite ones count.
typedef struct oar_extent {
    int64_t least, greatest;
    double low, high;
} oar_extent;

#define OAR_NO_EXTENT ((oar_extent){INT64_MAX, INT64_MIN, __builtin_inf(), -__builtin_inf()})

// The elements are dense, of a carrier, and at most a slab.
typedef struct oar_bin_loops {
    void (*widen_extent)(const void *elements, oar_dtype carrier, int64_t count, oar_extent *e);
    // `slots` has room for a slab.
    void (*place_reals)(const void *elements, oar_dtype carrier, int64_t count,
                        const oar_edges *edges, uint32_t *slots);
    // The bin is the element less `origin`. Returns the greatest such difference, as unsigned.
    uint64_t (*place_integers)(const void *elements, oar_dtype carrier, int64_t count,
                               int64_t origin, uint32_t bins, uint32_t *slots);
} oar_bin_loops;

OAR_SIMD_DECLARE(const oar_bin_loops, oar_bin_simd);
