// The loop of a leaf whose operands all have one width, for SIMD sources.
#pragma once

#include "engines/map/cpu/map.h"
#include "simd/vec.h"

typedef vu8 oar_vector_formula(vu8 x, vu8 y, vu8 z);

// `formula`, `arity` and `size` are constants. The lanes past a run's end are 0.
VEC_INLINE void oar_map_vectors(const oar_map_run *run, oar_vector_formula *formula, int arity,
                                int size) {
    enum { ALIGNED_FROM = 16 * VEC_BYTES }; // bytes that repay a short first step
    const int64_t bytes = run->count * size;
    const char *in[OAR_MAP_INPUTS];
    int64_t moves[OAR_MAP_INPUTS]; // a mask for offsets, which keeps a constant where it is
    for (int i = 0; i < OAR_MAP_INPUTS; i++) {
        in[i] = run->inputs[i < arity ? i : 0];
        moves[i] = run->constants >> (i < arity ? i : 0) & 1 ? 0 : -1;
    }
    char *out = run->out;
    int part = bytes >= ALIGNED_FROM ? (int)(-(uintptr_t)out % VEC_BYTES) : 0;
    for (int64_t at = 0; at < bytes; part = (int)(bytes - at)) {
        if (part > 0)
            v_store_part(out + at, part,
                         formula(v_load_part(in[0] + (at & moves[0]), part),
                                 v_load_part(in[1] + (at & moves[1]), part),
                                 v_load_part(in[2] + (at & moves[2]), part)));
        for (at += part; at + VEC_BYTES <= bytes; at += VEC_BYTES)
            v_store(out + at,
                    formula(v_load(in[0] + (at & moves[0])), v_load(in[1] + (at & moves[1])),
                            v_load(in[2] + (at & moves[2]))));
    }
}
