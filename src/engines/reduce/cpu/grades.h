// What the CPU's argmax and argmin compare: grades, in lanes as wide as the elements. f32 and f64
// are their own grades. Other dtypes become signed integers, of which the greatest is wanted.
#pragma once

#include "engines/reduce/cpu/extreme.h"
#include "math/key.h"
#include "simd/ordered.h"
#include "simd/zip.h"

// All but `flip` and `infinity` are constants to the compiler.
typedef struct grading {
    vu8 flip;       // the bits of an integer to invert
    vi16 infinity;  // of a half
    oar_dtype type; // of the lanes
    int size;
    bool halves, least, nans, bools;
} grading;

VEC_INLINE grading integer_grading(const oar_reduce_pass *e, oar_dtype type) {
    const int size = oar_dtype_size(type);
    const uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
    const uint64_t signs = e->dtype == type ? 0 : ones << (8 * size - 1);
    return (grading){(vu8)v_splat_i64((int64_t)(e->least ? ~signs : signs)), {0}, type, size};
}

VEC_INLINE grading bool_grading(const oar_reduce_pass *e) {
    grading g = integer_grading(e, OAR_I8);
    g.bools = true;
    return g;
}

VEC_INLINE grading half_grading(const oar_reduce_pass *e) {
    const int16_t infinity = e->dtype == OAR_F16 ? 0x7C00 : 0x7F80;
    return (grading){(vu8)v_splat_i32(-e->least), infinity + (vi16){0}, OAR_I16, 2, true};
}

VEC_INLINE grading float_grading(oar_dtype type, bool least) {
    return (grading){.type = type, .size = oar_dtype_size(type), .least = least, .nans = true};
}

// Calls `function` with the pass's grading as its last argument.
#define WITH_GRADING(e, function, ...)                                                             \
    ((e)->dtype == OAR_F32 && (e)->least   ? function(__VA_ARGS__, float_grading(OAR_F32, true))   \
     : (e)->dtype == OAR_F32               ? function(__VA_ARGS__, float_grading(OAR_F32, false))  \
     : (e)->dtype == OAR_F64 && (e)->least ? function(__VA_ARGS__, float_grading(OAR_F64, true))   \
     : (e)->dtype == OAR_F64               ? function(__VA_ARGS__, float_grading(OAR_F64, false))  \
     : (e)->dtype == OAR_F16 || (e)->dtype == OAR_BF16 ? function(__VA_ARGS__, half_grading(e))    \
     : (e)->dtype == OAR_BOOL                          ? function(__VA_ARGS__, bool_grading(e))    \
     : (e)->size == 8 ? function(__VA_ARGS__, integer_grading(e, OAR_I64))                         \
     : (e)->size == 4 ? function(__VA_ARGS__, integer_grading(e, OAR_I32))                         \
     : (e)->size == 2 ? function(__VA_ARGS__, integer_grading(e, OAR_I16))                         \
                      : function(__VA_ARGS__, integer_grading(e, OAR_I8)))

VEC_INLINE vu8 grades_of(vu8 bits, grading g) {
    if (g.bools)
        bits = (vu8)(bits != 0);
    if (g.halves) {
        const vi16 size = (vi16)bits & INT16_MAX, sign = (vi16)bits >> 15;
        bits = v_select_less((vu8)g.infinity, (vu8)size, OAR_I16, false,
                             (vu8)(INT16_MAX + (vi16){0}), (vu8)((size ^ sign) - sign));
    }
    return v_is_float(g.type) ? bits : bits ^ g.flip;
}

VEC_INLINE vu8 better(vu8 a, vu8 b, grading g) {
    return g.least ? v_lesser_of(a, b, g.type, g.nans) : v_greater_of(a, b, g.type, g.nans);
}

// `yes` where `a` is strictly better than `b`.
VEC_INLINE vu8 if_beats(vu8 a, vu8 b, grading g, vu8 yes, vu8 no) {
    return g.least ? v_select_less(a, b, g.type, g.nans, yes, no)
                   : v_select_less(b, a, g.type, g.nans, yes, no);
}

// The best grade so far in each lane, and the mark that came with it first. A mark is a byte or
// two, repeated through the lane.
typedef struct leaders {
    vu8 best, marks;
} leaders;

VEC_INLINE void challenge(leaders *l, vu8 grades, vu8 mark, grading g) {
    l->marks = if_beats(grades, l->best, g, mark, l->marks);
    l->best = better(l->best, grades, g);
}

// A candidate's key for the grade at `lane`.
VEC_INLINE uint64_t key_of_grade(const void *lane, grading g) {
    uint64_t bits = 0;
    memcpy(&bits, lane, (size_t)g.size);
    const uint64_t key = g.size == 8 ? oar_key64(bits, g.type) : oar_key32((uint32_t)bits, g.type);
    return g.least ? ~key : key;
}

VEC_INLINE void put_positions(const oar_reduce_pass *e, int64_t output, int count,
                              const int32_t *positions) {
    int i = 0;
    for (; i + LANES32 <= count; i += LANES32) {
        if (e->out_dtype == OAR_I32) {
            v_store((int32_t *)e->out + output + i, v_load(positions + i));
        } else {
            vf32 low, high;
            v_zip_f32((vf32)v_load(positions + i), (vf32){0}, &low, &high);
            v_store((int64_t *)e->out + output + i, (vu8)low);
            v_store((int64_t *)e->out + output + i + LANES64, (vu8)high);
        }
    }
    for (; i < count; i++)
        oar_extreme_answer(e, output + i, positions[i]);
}
