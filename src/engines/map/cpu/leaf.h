// The loop of a leaf whose inputs all have one width, for SIMD sources.
#pragma once

#include "engines/map/cpu/map.h"
#include "simd/bools.h"
#include "simd/widths.h"

typedef vu8 oar_vector_formula(vu8 x, vu8 y, vu8 z, const void *user);

// What a leaf is compiled for.
typedef struct oar_leaf_form {
    int arity;    // the input of a unary formula may not be a constant
    int size;     // of an element, and unless `f16` of a lane
    bool f16;     // lanes are f32
    bool is_test; // the formula is a comparison, and the output has bools
} oar_leaf_form;

enum { OAR_MOST_STEP_VECTORS = 4 };

// With AVX2 the results of four tests are narrowed together, which is 1.6 times as fast for x <
// 0.5.
VEC_INLINE int oar_step_vectors(oar_leaf_form form) {
    return VEC_BYTES == 32 && form.is_test && (form.size >= 4 || form.f16) ? 4 : 1;
}

VEC_INLINE void oar_load_step(vu8 *to, const char *from, oar_leaf_form form) {
    for (int v = 0; v < oar_step_vectors(form); v++)
        to[v] = form.f16 ? (vu8)v_load_as_f32(from + v * sizeof(vhalves), OAR_F16, LANES32)
                         : v_load(from + v * sizeof(vu8));
}

VEC_INLINE void oar_store_step(char *to, const vu8 *results, oar_leaf_form form) {
    if (oar_step_vectors(form) == 4)
        v_store_bools(to, v_saturate_to_8((const vi32 *)results, true), form.size == 8 ? 2 : 1);
    else if (form.is_test)
        v_store_bools(to, results[0], form.f16 ? 4 : form.size);
    else if (form.f16)
        v_store_from_f32(to, OAR_F16, LANES32, (vf32)results[0]);
    else
        v_store(to, results[0]);
}

// For a leaf that has `takes_vectors`. `formula` and `form` are constants.
//
// The first and the last step may overlap their neighbours, so the formula is compiled only once.
// Each step is loaded before the one before it is stored, as the output may be an input.
VEC_INLINE void oar_map_vectors(const oar_map_run *run, const void *user,
                                oar_vector_formula *formula, oar_leaf_form form) {
    enum { ALIGNED_FROM = 16 }; // steps that repay a short first one
    const int64_t size = form.size, lanes = form.f16 ? LANES32 : VEC_BYTES / size;
    const int vectors = oar_step_vectors(form);
    const int64_t step = lanes * vectors, last = run->count - step;
    const char *in[OAR_MAP_INPUTS];
    int64_t moves[OAR_MAP_INPUTS]; // a mask for offsets, which keeps a constant where it is
    vu8 operands[OAR_MAP_INPUTS][OAR_MOST_STEP_VECTORS], results[OAR_MOST_STEP_VECTORS];
    for (int i = 0; i < OAR_MAP_INPUTS; i++) {
        const int own = i < form.arity ? i : 0;
        in[i] = run->inputs[own];
        moves[i] = form.arity > 1 && run->constants >> own & 1 ? 0 : -1;
        oar_load_step(operands[i], in[i], form);
    }
    char *out = run->out;
    const int64_t skew = (int64_t)((uintptr_t)(form.is_test ? in[0] : out) / size % lanes);
    int64_t next = last >= ALIGNED_FROM * step ? step - skew : step;
    for (int64_t at = 0;; next += step) {
        for (int v = 0; v < vectors; v++)
            results[v] = formula(operands[0][v], operands[1][v], operands[2][v], user);
        const int64_t following = oar_min_i64(next, last);
        for (int i = 0; i < OAR_MAP_INPUTS; i++)
            oar_load_step(operands[i], in[i] + (following & moves[i]) * size, form);
        oar_store_step(out + at * (form.is_test ? 1 : size), results, form);
        if (at == last)
            return;
        at = following;
    }
}
