// The CPU's reducer for argmax and argmin.
#pragma once

#include "engines/reduce/cpu/reduce.h"
#include "simd/dispatch.h"

// Its state. The greatest key wins.
typedef struct oar_candidate {
    uint64_t key;
    int64_t position;
} oar_candidate;

static inline void oar_extreme_answer(const oar_reduce_pass *p, int64_t output, int64_t position) {
    if (p->out_dtype == OAR_I32)
        ((int32_t *)p->out)[output] = (int32_t)position;
    else
        ((int64_t *)p->out)[output] = position;
}

// `best` has a position within the piece.
static inline void oar_extreme_put(const oar_reduce_piece *piece, int64_t output,
                                   oar_candidate best) {
    if (piece->pass.out_dtype == OAR_DTYPE_NONE)
        ((oar_candidate *)piece->pass.out)[output] =
            (oar_candidate){best.key, piece->first + best.position};
    else
        oar_extreme_answer(&piece->pass, output, best.position);
}

typedef void oar_extreme_scan(const oar_reduce_piece *piece);

OAR_SIMD_DECLARE(oar_extreme_scan, oar_extreme_long_rows);  // of at least a vector
OAR_SIMD_DECLARE(oar_extreme_scan, oar_extreme_short_rows); // of at most 256 elements
OAR_SIMD_DECLARE(oar_extreme_scan, oar_extreme_columns);
