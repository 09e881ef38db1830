#pragma once

#include "ops/selection/bins/args.h"
#include "simd/dispatch.h"

enum {
    OAR_SLAB = 1024, // elements that are converted and placed at a time
    OAR_GROUP = 32,  // and that are added at a time
    // Neighbours often share a bin, and in one table each addition would wait for the one before.
    OAR_COPIES = 4
};

// The least and the greatest of some elements. Of floats only the finite ones count.
typedef struct oar_extent {
    int64_t least, greatest;
    double low, high;
} oar_extent;

#define OAR_NO_EXTENT ((oar_extent){INT64_MAX, INT64_MIN, __builtin_inf(), -__builtin_inf()})

// The next slab of an input, which is fetched while the bins of this one are filled.
typedef struct oar_ahead {
    uintptr_t address;
    int size; // of an element
} oar_ahead;

static inline void oar_fetch_group(oar_ahead *ahead) {
    for (int line = 0; line < OAR_GROUP * ahead->size; line += 64)
        __builtin_prefetch((const void *)(ahead->address + (uintptr_t)line), 0, 2);
    ahead->address += (uintptr_t)(OAR_GROUP * ahead->size);
}

// The elements are dense, of a carrier, and at most a slab.
typedef struct oar_bin_loops {
    void (*widen_extent)(const void *elements, oar_dtype carrier, int64_t count, oar_extent *e);
    // `slots` has room for a slab.
    void (*place_reals)(const void *elements, oar_dtype carrier, int64_t count,
                        const oar_edges *edges, uint32_t *slots);
    // The bin is the element less `origin`. Returns the greatest such difference, as unsigned.
    uint64_t (*place_integers)(const void *elements, oar_dtype carrier, int64_t count,
                               int64_t origin, uint32_t bins, uint32_t *slots);
    // Neighbours take turns among OAR_COPIES of the table, which are `step` apart. That may be 0.
    void (*count)(const uint32_t *slots, int64_t count, uint32_t *table, int64_t step,
                  oar_ahead ahead);
} oar_bin_loops;

OAR_SIMD_DECLARE(const oar_bin_loops, oar_bin_simd);
