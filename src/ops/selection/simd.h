// The family's writers for the compact engine.
#pragma once

#include "engines/compact/cpu/compact.h"
#include "ops/selection/args.h"
#include "simd/dispatch.h"

typedef void oar_write_fn(const oar_compact_batch *batch, const void *user);

// Writes the rows of nonzero. `user` is an oar_unraveller.
OAR_SIMD_DECLARE(oar_write_fn, oar_unravel);

typedef struct oar_picking {
    const char *x;
    char *values;
    int64_t size; // of an element, which may be a whole slice
} oar_picking;

// Copies the listed elements, and can read their bits. `user` is an oar_picking.
OAR_SIMD_DECLARE(oar_write_fn, oar_pick);

// The rows of a batch from which oar_pick is quicker by bits. A vector holds few large elements.
static inline int64_t oar_picking_crowd(const oar_picking *p) {
    return OAR_COMPACT_TILE / (p->size < 8 ? 16 : 3);
}

static inline void oar_pad_elements(int64_t begin, int64_t end, const void *user) {
    const oar_picking *p = user;
    memset(p->values + begin * p->size, 0, (size_t)((end - begin) * p->size));
}
