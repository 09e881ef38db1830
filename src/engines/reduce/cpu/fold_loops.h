// The innermost loops of a fold, for SIMD sources. Every `formulas` and `dtype` here is a constant.
#pragma once

#include "engines/reduce/cpu/fold.h"
#include "simd/widen.h"
#include "simd/widths.h"

// A state in each lane. As a struct, it would be copied through memory.
typedef vu8 vstates[OAR_MOST_FIELDS];

typedef struct formulas {
    void (*start)(vu8 *s);
    void (*join)(vu8 *s, const vu8 *t);
    vu8 (*finish)(const vu8 *s, const oar_fold *fold);
    oar_dtype lane;
    int fields;
} formulas;

// Sets a state to that of `count` vectors of elements, at most OAR_MOST_LIFTED.
typedef void lift_fn(vu8 *s, const vu8 *x, int count, const oar_fold *fold);

VEC_INLINE int lanes_of(const formulas *f) { return VEC_BYTES / oar_dtype_size(f->lane); }

VEC_INLINE void load_states(const formulas *f, vstates s, const char *from, int64_t plane) {
    for (int field = 0; field < f->fields; field++)
        s[field] = v_load(from + field * plane);
}

VEC_INLINE void store_states(const formulas *f, const vstates s, char *to) {
    for (int field = 0; field < f->fields; field++)
        v_store(to + field * oar_fold_plane(f->fields), s[field]);
}

VEC_INLINE void put_states(const formulas *f, vstates own, char *states, bool joins) {
    if (joins) {
        vstates before;
        load_states(f, before, states, oar_fold_plane(f->fields));
        f->join(own, before);
    }
    store_states(f, own, states);
}

VEC_INLINE void across_states(const formulas *f, const oar_fold_lines *l, char *states,
                              bool joins) {
    for (int batch = 0; batch < l->count; batch += OAR_MOST_LIFTED, joins = true) {
        const int count = (int)oar_min_i64(l->count - batch, OAR_MOST_LIFTED);
        for (int at = 0; at < l->width * oar_dtype_size(f->lane); at += VEC_BYTES) {
            const char *first = l->first + batch * l->step + at;
            vstates own, other;
            load_states(f, own, first, l->plane);
#pragma GCC unroll 1
            for (int line = 1; line < count; line++) {
                load_states(f, other, first + line * l->step, l->plane);
                f->join(own, other);
            }
            put_states(f, own, states + at, joins);
        }
    }
}

VEC_INLINE void prefetch(const char *from, int64_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead), 0, 2);
}

// A vector of lanes from elements of half their size, which are bytes or bf16.
VEC_INLINE vu8 load_doubled(const char *from, oar_dtype dtype) {
#if VEC_BYTES == 32 // on AMD processors one shuffle is quicker than a widening load
    const vi32 picks = dtype == OAR_BF16 ? v_iota_i32() * 0x02020000 + 0x01008080
                                         : v_iota_i32() * 0x00020002 + (int32_t)0x80018000;
    if (dtype != OAR_I8)
        return v_pick_bytes(v_load_window(from), (vu8)picks, false);
#endif
    if (dtype == OAR_BF16)
        return (vu8)v_load_as_f32(from, dtype, LANES32);
    uint8_t bytes __attribute__((vector_size(VEC_BYTES / 2)));
    memcpy(&bytes, from, sizeof bytes);
    const vu16 lanes = __builtin_convertvector(bytes, vu16);
    return dtype == OAR_I8 ? (vu8)((vi16)(lanes << 8) >> 8) : (vu8)lanes;
}

VEC_INLINE vu8 load_elements(const char *from, oar_dtype dtype, oar_dtype lane) {
    return dtype == lane                          ? v_load(from)
           : dtype == OAR_BF16 || lane == OAR_U16 ? load_doubled(from, dtype)
           : lane == OAR_F32                      ? (vu8)v_load_as_f32(from, dtype, LANES32)
           : lane == OAR_U64                      ? (vu8)v_load_as_i64(from, dtype)
           : dtype == OAR_U16                     ? (vu8)((vu32)v_load_signed(from, 2) & UINT16_MAX)
                                                  : (vu8)v_load_signed(from, 2);
}

// For up to OAR_MOST_LIFTED lines.
VEC_INLINE void lift_lines(const formulas *f, lift_fn *lift, oar_dtype dtype, oar_fold_lines l,
                           const oar_fold *fold, char *states, bool joins) {
    const int lanes = lanes_of(f), bytes = lanes * oar_dtype_size(dtype);
    for (int column = 0; column < l.width; column += lanes, l.first += bytes, states += VEC_BYTES) {
        const bool fetches = l.ahead != 0 && (column * oar_dtype_size(dtype) & 63) == 0;
        for (int line = 0; fetches && line < l.count; line++)
            prefetch(l.first + line * l.step, l.ahead);
        vu8 x[OAR_MOST_LIFTED] = {0};
#pragma GCC unroll 8
        for (int line = 0; line < OAR_MOST_LIFTED; line++)
            if (line == 0 || line < l.count)
                x[line] = load_elements(l.first + line * l.step, dtype, f->lane);
        vstates own;
        lift(own, x, l.count, fold);
        put_states(f, own, states, joins);
    }
}

// A cheap lift gets a loop of its own for the usual number of lines, which is spared the tests for
// fewer. The baseline is for old processors, and stays small instead.
VEC_INLINE void lift_run(const formulas *f, lift_fn *lift, oar_dtype dtype, bool is_cheap,
                         const oar_fold_lines *l, oar_fold fold, char *states, bool joins) {
#if VEC_BYTES == 16 && !defined(VEC_NEON)
    is_cheap = false;
#endif
    const int64_t step = l->step;
    const int width = l->width;
    const char *first = l->first;
    for (int left = l->count;;
         left -= OAR_MOST_LIFTED, first += OAR_MOST_LIFTED * step, joins = true) {
        const bool is_last = left <= OAR_MOST_LIFTED;
        oar_fold_lines batch = {first, step, OAR_MOST_LIFTED,
                                width, 0,    is_last ? l->ahead_at_end : l->ahead};
        if (is_cheap && left >= OAR_MOST_LIFTED) {
            lift_lines(f, lift, dtype, batch, &fold, states, joins);
        } else {
            batch.count = is_last ? left : OAR_MOST_LIFTED;
            lift_lines(f, lift, dtype, batch, &fold, states, joins);
        }
        if (is_last)
            return;
    }
}

// Sums and counts of small integers are kept in `lifted` lanes, which are narrower than the state's
// and take more elements at a step. A run is too short for a count to pass 255, or for a sum to
// reach the sign bit.
VEC_INLINE void across_elements(const formulas *f, const formulas *lifted, lift_fn *lift,
                                oar_dtype dtype, bool is_cheap, const oar_fold_lines *l,
                                const oar_fold *fold, char *states, bool joins) {
    _Static_assert(OAR_FOLD_RUN_LINES * UINT8_MAX <= INT16_MAX, "a sum of bytes must fit");
    if (lifted->lane == f->lane) {
        lift_run(f, lift, dtype, is_cheap, l, *fold, states, joins);
        return;
    }
    _Alignas(64) char sums[OAR_REDUCE_TILE / 2];
    lift_run(lifted, lift, dtype, is_cheap, l, *fold, sums, false);
    const int size = oar_dtype_size(lifted->lane), width = l->width;
    const oar_dtype stored = size == 1 ? OAR_U8 : size == 2 ? OAR_I16 : OAR_I32;
    for (int column = 0; column < width; column += LANES64, states += VEC_BYTES)
        put_states(f, (vstates){(vu8)v_load_as_i64(sums + column * size, stored)}, states, joins);
}

VEC_INLINE void fold_start(const formulas *f, char *states, int count) {
    vstates empty;
    f->start(empty);
    for (; count > 0; count -= lanes_of(f), states += VEC_BYTES)
        store_states(f, empty, states);
}

VEC_INLINE void fold_join(const formulas *f, char *to, const char *from, int count) {
    const int plane = oar_fold_plane(f->fields), bytes = count * oar_dtype_size(f->lane);
    const vu8 positions = (vu8)(v_iota_i32() * 0x04040404 + 0x03020100); // of its bytes
    for (int at = 0; at < bytes; at += VEC_BYTES) {
        vstates before, own;
        load_states(f, before, to + at, plane);
        load_states(f, own, from + at, plane);
        f->join(own, before);
        const vu8 inside = (vu8)((vi8)positions < (int8_t)oar_min_i64(bytes - at, VEC_BYTES));
        for (int field = 0; field < f->fields; field++)
            own[field] = (own[field] & inside) | (before[field] & ~inside);
        store_states(f, own, to + at);
    }
}

VEC_INLINE void fold_finish(const formulas *f, const char *states, int count, oar_fold fold,
                            char *results) {
    for (; count > 0; count -= lanes_of(f), states += VEC_BYTES, results += VEC_BYTES) {
        vstates own;
        load_states(f, own, states, oar_fold_plane(f->fields));
        v_store(results, f->finish(own, &fold));
    }
}

// Defines NAME_SUFFIX from the LANE functions v_NAME_start_SUFFIX, v_NAME_join_SUFFIX and
// v_RESULT_finish_SUFFIX.
#define OAR_FOLD_FORMULAS(name, result, suffix, dtype, field_count)                                \
    VEC_INLINE void name##_##suffix##_start(vu8 *s) { v_##name##_start_##suffix((v##suffix *)s); } \
    VEC_INLINE void name##_##suffix##_join(vu8 *s, const vu8 *t) {                                 \
        v_##name##_join_##suffix((v##suffix *)s, (const v##suffix *)t);                            \
    }                                                                                              \
    VEC_INLINE vu8 name##_##suffix##_finish(const vu8 *s, const oar_fold *fold) {                  \
        return (vu8)v_##result##_finish_##suffix((const v##suffix *)s, fold);                      \
    }                                                                                              \
    static const formulas name##_##suffix = {name##_##suffix##_start, name##_##suffix##_join,      \
                                             name##_##suffix##_finish, dtype, field_count};

// Defines that and NAME_SUFFIX_loops.
#define OAR_FOLD_LOOPS(name, result, suffix, dtype, field_count)                                   \
    OAR_FOLD_FORMULAS(name, result, suffix, dtype, field_count)                                    \
    static void name##_##suffix##_across(const oar_fold_lines *lines, const oar_fold *fold,        \
                                         char *states, bool joins) {                               \
        across_states(&name##_##suffix, lines, states, joins);                                     \
    }                                                                                              \
    static void name##_##suffix##_starts(char *states, int count) {                                \
        fold_start(&name##_##suffix, states, count);                                               \
    }                                                                                              \
    static void name##_##suffix##_joins(char *to, const char *from, int count) {                   \
        fold_join(&name##_##suffix, to, from, count);                                              \
    }                                                                                              \
    static void name##_##suffix##_results(const char *states, int count, const oar_fold *fold,     \
                                          char *results) {                                         \
        fold_finish(&name##_##suffix, states, count, *fold, results);                              \
    }                                                                                              \
    static const oar_fold_loops name##_##suffix##_loops = {name##_##suffix##_across,               \
                                                           name##_##suffix##_starts,               \
                                                           name##_##suffix##_joins,                \
                                                           name##_##suffix##_results,              \
                                                           dtype,                                  \
                                                           field_count};

// Defines NAME_across_DTYPE from v_NAME_lift_SUFFIX, for the formulas STATE_LANE.
#define OAR_FOLD_ACROSS(name, state, lane, suffix, dtype, is_cheap)                                \
    VEC_INLINE void name##_lift_##dtype(vu8 *s, const vu8 *x, int count, const oar_fold *fold) {   \
        v_##name##_lift_##suffix((v##suffix *)s, (const v##suffix *)x, OAR_MOST_LIFTED, count,     \
                                 fold);                                                            \
    }                                                                                              \
    static void name##_across_##dtype(const oar_fold_lines *lines, const oar_fold *fold,           \
                                      char *states, bool joins) {                                  \
        across_elements(&state##_##lane, &state##_##suffix, name##_lift_##dtype, OAR_##dtype,      \
                        is_cheap, lines, fold, states, joins);                                     \
    }
