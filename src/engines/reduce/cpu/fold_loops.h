// The innermost loops of a fold, for SIMD sources. Every `formulas` and `dtype` here is a constant.
#pragma once

#include "engines/reduce/cpu/fold.h"
#include "simd/widen.h"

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

VEC_INLINE vu8 load_elements(const formulas *f, const char *from, oar_dtype dtype) {
    return dtype == f->lane     ? v_load(from)
           : f->lane == OAR_F32 ? (vu8)v_load_as_f32(from, dtype, LANES32)
                                : (vu8)v_load_as_i64(from, dtype);
}

// One vector in each of a few lines.
typedef struct strip {
    const char *first;
    int64_t step, plane;
} strip;

typedef char spare_strip[OAR_MOST_FIELDS][OAR_MOST_LIFTED][VEC_BYTES];

// A copy of a strip of which only `bytes` in each line may be read.
static __attribute__((noinline, cold)) void copy_strip(const char *first, const oar_fold_sheets *s,
                                                       int lines, int planes, int bytes,
                                                       spare_strip spare) {
    memset(spare, 0, (size_t)planes * sizeof spare[0]);
    for (int plane = 0; plane < planes; plane++)
        for (int line = 0; line < lines; line++)
            memcpy(spare[plane][line], first + plane * s->plane + line * s->step, (size_t)bytes);
}

VEC_INLINE void prefetch(const char *from, int64_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead), 0, 2);
}

// Folds a strip, and joins it to the states unless it is the first. `lift` is NULL for states.
VEC_INLINE void take_strip(const formulas *f, lift_fn *lift, oar_dtype dtype, const oar_fold *fold,
                           strip from, int lines, char *states, bool is_first) {
    vstates own, other;
    if (lift) {
        vu8 x[OAR_MOST_LIFTED] = {0};
#pragma GCC unroll 8
        for (int line = 0; line < OAR_MOST_LIFTED; line++)
            if (line == 0 || line < lines)
                x[line] = load_elements(f, from.first + line * from.step, dtype);
        lift(own, x, lines, fold);
    } else {
        load_states(f, own, from.first, from.plane);
#pragma GCC unroll 1
        for (int line = 1; line < lines; line++) {
            load_states(f, other, from.first + line * from.step, from.plane);
            f->join(own, other);
        }
    }
    if (!is_first) {
        load_states(f, other, states, oar_fold_plane(f->fields));
        f->join(own, other);
    }
    store_states(f, own, states);
}

// `is_cheap` adds a loop for whole strips, which spares them the tests for a shorter one.
VEC_INLINE void fold_across(const formulas *f, lift_fn *lift, oar_dtype dtype, bool is_cheap,
                            const oar_fold_sheets *sheets, const oar_fold *given, char *states) {
    const oar_fold_sheets s = *sheets;
    const oar_fold fold = *given;
    const int size = oar_dtype_size(dtype), bytes = lanes_of(f) * size, width = s.width * size;
    spare_strip spare;
    for (int sheet = 0; sheet < s.count; sheet++, states += s.width * oar_dtype_size(f->lane)) {
        for (int line = 0; line < s.lines; line += OAR_MOST_LIFTED) {
            const int lines = (int)oar_min_i64(s.lines - line, OAR_MOST_LIFTED);
            const int64_t ahead = line + lines < s.lines ? s.ahead : s.ahead_at_end;
            const char *const first = s.first + sheet * s.pitch + line * s.step;
            char *to = states;
            int at = 0;
            for (; is_cheap && lines == OAR_MOST_LIFTED && at + bytes <= width; at += bytes) {
                for (int i = 0; ahead != 0 && at % 64 == 0 && i < OAR_MOST_LIFTED; i++)
                    prefetch(first + at + i * s.step, ahead);
                take_strip(f, lift, dtype, &fold, (strip){first + at, s.step}, OAR_MOST_LIFTED, to,
                           line == 0);
                to += VEC_BYTES;
            }
            for (; at < width; at += bytes, to += VEC_BYTES) {
                strip from = {first + at, s.step, s.plane};
                if (ahead != 0 && at % 64 == 0) {
#pragma GCC unroll 1
                    for (int i = 0; i < lines; i++)
                        prefetch(from.first + i * s.step, ahead);
                }
                const int64_t reach = oar_max_i64((lines - 1) * s.step, 0) + bytes;
                if (__builtin_expect((uintptr_t)from.first + (uintptr_t)reach > s.end, 0)) {
                    copy_strip(from.first, sheets, lines, lift ? 1 : f->fields, width - at, spare);
                    from = (strip){spare[0][0], VEC_BYTES, sizeof spare[0]};
                }
                take_strip(f, lift, dtype, &fold, from, lines, to, line == 0);
            }
        }
    }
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

VEC_INLINE void fold_finish(const formulas *f, char *states, int count, oar_fold fold) {
    for (; count > 0; count -= lanes_of(f), states += VEC_BYTES) {
        vstates own;
        load_states(f, own, states, oar_fold_plane(f->fields));
        v_store(states, f->finish(own, &fold));
    }
}

// Defines NAME_SUFFIX_loops from the LANE functions v_NAME_start_SUFFIX, v_NAME_join_SUFFIX and
// v_RESULT_finish_SUFFIX.
#define OAR_FOLD_LOOPS(name, result, suffix, dtype, field_count)                                   \
    VEC_INLINE void name##_##suffix##_start(vu8 *s) { v_##name##_start_##suffix((v##suffix *)s); } \
    VEC_INLINE void name##_##suffix##_join(vu8 *s, const vu8 *t) {                                 \
        v_##name##_join_##suffix((v##suffix *)s, (const v##suffix *)t);                            \
    }                                                                                              \
    VEC_INLINE vu8 name##_##suffix##_finish(const vu8 *s, const oar_fold *fold) {                  \
        return (vu8)v_##result##_finish_##suffix((const v##suffix *)s, fold);                      \
    }                                                                                              \
    static const formulas name##_##suffix = {name##_##suffix##_start, name##_##suffix##_join,      \
                                             name##_##suffix##_finish, dtype, field_count};        \
    static void name##_##suffix##_across(const oar_fold_sheets *sheets, const oar_fold *fold,      \
                                         char *states) {                                           \
        fold_across(&name##_##suffix, NULL, dtype, false, sheets, fold, states);                   \
    }                                                                                              \
    static void name##_##suffix##_starts(char *states, int count) {                                \
        fold_start(&name##_##suffix, states, count);                                               \
    }                                                                                              \
    static void name##_##suffix##_joins(char *to, const char *from, int count) {                   \
        fold_join(&name##_##suffix, to, from, count);                                              \
    }                                                                                              \
    static void name##_##suffix##_results(char *states, int count, const oar_fold *fold) {         \
        fold_finish(&name##_##suffix, states, count, *fold);                                       \
    }                                                                                              \
    static const oar_fold_loops name##_##suffix##_loops = {name##_##suffix##_across,               \
                                                           name##_##suffix##_starts,               \
                                                           name##_##suffix##_joins,                \
                                                           name##_##suffix##_results,              \
                                                           dtype,                                  \
                                                           field_count};

// Defines NAME_across_DTYPE from v_NAME_lift_SUFFIX, for states of the loops STATE_SUFFIX.
#define OAR_FOLD_ACROSS(name, state, suffix, dtype, is_cheap)                                      \
    VEC_INLINE void name##_lift_##dtype(vu8 *s, const vu8 *x, int count, const oar_fold *fold) {   \
        v_##name##_lift_##suffix((v##suffix *)s, (const v##suffix *)x, OAR_MOST_LIFTED, count,     \
                                 fold);                                                            \
    }                                                                                              \
    static void name##_across_##dtype(const oar_fold_sheets *sheets, const oar_fold *fold,         \
                                      char *states) {                                              \
        fold_across(&state##_##suffix, name##_lift_##dtype, OAR_##dtype, is_cheap, sheets, fold,   \
                    states);                                                                       \
    }
