// The loop of a leaf whose inputs all have one width, for SIMD sources.
#pragma once

#include "engines/map/cpu/map.h"
#include "simd/bools.h"

typedef vu8 oar_vector_formula(vu8 x, vu8 y, vu8 z, const void *user);

VEC_INLINE vu8 oar_map_load(const char *from, bool f16) {
    return f16 ? (vu8)v_load_as_f32(from, OAR_F16, LANES32) : v_load(from);
}

// For a leaf that has `takes_vectors`. The arguments from `formula` on are constants. Elements have
// `size` bytes, and so do lanes, except that with `f16` they are f32. With `to_bools` the formula
// is a comparison. The input of a unary one may not be a constant.
//
// The first and the last step may overlap their neighbours, so the formula is compiled only once.
// Each step is loaded before the one before it is stored, as the output may be an input.
VEC_INLINE void oar_map_vectors(const oar_map_run *run, const void *user,
                                oar_vector_formula *formula, int arity, int size, bool f16,
                                bool to_bools) {
    enum { ALIGNED_FROM = 16 }; // vectors that repay a short first step
    const int64_t lanes = f16 ? LANES32 : VEC_BYTES / size, last = run->count - lanes;
    const char *in[OAR_MAP_INPUTS];
    int64_t moves[OAR_MAP_INPUTS]; // a mask for offsets, which keeps a constant where it is
    vu8 operands[OAR_MAP_INPUTS];
    for (int i = 0; i < OAR_MAP_INPUTS; i++) {
        in[i] = run->inputs[i < arity ? i : 0];
        moves[i] = arity > 1 && run->constants >> (i < arity ? i : 0) & 1 ? 0 : -1;
        operands[i] = oar_map_load(in[i], f16);
    }
    char *out = run->out;
    const int64_t skew = (int64_t)((uintptr_t)(to_bools ? in[0] : out) / size % lanes);
    int64_t next = last >= ALIGNED_FROM * lanes ? lanes - skew : lanes;
    for (int64_t at = 0;; next += lanes) {
        const vu8 result = formula(operands[0], operands[1], operands[2], user);
        const int64_t following = oar_min_i64(next, last);
        for (int i = 0; i < OAR_MAP_INPUTS; i++)
            operands[i] = oar_map_load(in[i] + (following & moves[i]) * size, f16);
        if (to_bools)
            v_store_bools(out + at, result, f16 ? 4 : size);
        else if (f16)
            v_store_from_f32(out + at * size, OAR_F16, LANES32, (vf32)result);
        else
            v_store(out + at * size, result);
        if (at == last)
            return;
        at = following;
    }
}
