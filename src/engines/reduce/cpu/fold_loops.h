// The innermost loops of a fold, for SIMD sources. Every `fold` and `dtype` here is a constant.
#pragma once

#include "engines/reduce/cpu/fold.h"
#include "simd/widen.h"
#include "simd/zip.h"

// A state in each lane. As a struct, it would be copied through memory.
typedef vu8 vstates[OAR_MOST_FIELDS];

// The formulas of engines/reduce/fold.h on vectors.
typedef struct fold {
    void (*start)(vu8 *s);
    void (*lift)(vu8 *s, vu8 x);
    void (*join)(vu8 *s, const vu8 *t);
    vu8 (*finish)(const vu8 *s, int64_t n);
    oar_dtype lane;
    int fields;
} fold;

// Calls `function` with the sheet's dtype as its last argument.
#define WITH_DTYPE(sheet, f, function, ...)                                                             \
    ((sheet)->dtype == OAR_DTYPE_NONE ? function(__VA_ARGS__, OAR_DTYPE_NONE)                           \
     : (f)->lane == OAR_F64           ? function(__VA_ARGS__, OAR_F64)                                  \
     : (f)->lane == OAR_F32           ? ((sheet)->dtype == OAR_F32   ? function(__VA_ARGS__, OAR_F32)   \
                                         : (sheet)->dtype == OAR_F16 ? function(__VA_ARGS__, OAR_F16)   \
                                                                     : function(__VA_ARGS__, OAR_BF16)) \
     : (sheet)->dtype >= OAR_I64      ? function(__VA_ARGS__, OAR_U64)                                  \
     : (sheet)->dtype == OAR_BOOL     ? function(__VA_ARGS__, OAR_BOOL)                                 \
     : (sheet)->dtype == OAR_U8       ? function(__VA_ARGS__, OAR_U8)                                   \
     : (sheet)->dtype == OAR_I32      ? function(__VA_ARGS__, OAR_I32)                                  \
     : (sheet)->dtype == OAR_I8       ? function(__VA_ARGS__, OAR_I8)                                   \
     : (sheet)->dtype == OAR_I16      ? function(__VA_ARGS__, OAR_I16)                                  \
     : (sheet)->dtype == OAR_U16      ? function(__VA_ARGS__, OAR_U16)                                  \
                                      : function(__VA_ARGS__, OAR_U32))

VEC_INLINE int lane_size(const fold *f) { return f->lane == OAR_F32 ? 4 : 8; }
VEC_INLINE int lanes_of(const fold *f) { return VEC_BYTES / lane_size(f); }
VEC_INLINE int element_size(const fold *f, oar_dtype dtype) {
    return dtype == OAR_DTYPE_NONE ? lane_size(f) : oar_dtype_size(dtype);
}

// The number of its lane, in each 32 bits.
VEC_INLINE vi32 lane_numbers(const fold *f) { return v_iota_i32() >> (lane_size(f) / 8); }

// For v_permute_i32 to give each lane the one that `lanes` names.
VEC_INLINE vi32 picks_for(const fold *f, vi32 lanes) {
    return lane_size(f) == 4 ? lanes : 2 * lanes + (v_iota_i32() & 1);
}

VEC_INLINE void permute(const fold *f, vstates s, vi32 picks) {
    for (int field = 0; field < f->fields; field++)
        s[field] = (vu8)v_permute_i32((vi32)s[field], picks);
}

// Empties the lanes in which `kept` is 0. In the others it is all ones.
VEC_INLINE void keep(const fold *f, vstates s, vi32 kept) {
    vstates empty;
    f->start(empty);
    for (int field = 0; field < f->fields; field++)
        s[field] = (s[field] & (vu8)kept) | (empty[field] & ~(vu8)kept);
}

VEC_INLINE void load_states(const fold *f, vstates s, const void *from, int64_t plane) {
    for (int field = 0; field < f->fields; field++)
        s[field] = v_load((const char *)from + field * plane);
}

VEC_INLINE void store_states(const fold *f, const vstates s, void *to, int64_t plane) {
    for (int field = 0; field < f->fields; field++)
        v_store((char *)to + field * plane, s[field]);
}

// Where elements are, or the first plane of states.
typedef struct source {
    const char *first;
    int64_t plane;
} source;

// The states of a vector's worth of elements, `at` bytes into the source.
VEC_INLINE void load(const fold *f, vstates s, source from, int64_t at, oar_dtype dtype) {
    const char *first = from.first + at;
    if (dtype == OAR_DTYPE_NONE)
        load_states(f, s, first, from.plane);
    else if (f->lane == OAR_F32)
        f->lift(s, (vu8)v_load_as_f32(first, dtype, LANES32));
    else if (dtype == OAR_BOOL)
        f->lift(s, (vu8)((v_load_as_i64(first, dtype) == 0) + 1));
    else
        f->lift(s, (vu8)v_load_as_i64(first, dtype));
}

VEC_INLINE void take(const fold *f, vstates s, source from, int64_t at, oar_dtype dtype) {
    vstates t;
    load(f, t, from, at, dtype);
    f->join(s, t);
}

typedef char spare_planes[OAR_MOST_FIELDS][OAR_FOLD_ROW_BYTES];

static __attribute__((noinline, cold)) void copy_rest(source from, uintptr_t end, int planes,
                                                      spare_planes spare) {
    for (int i = 0; i < planes; i++) {
        memset(spare[i], 0, sizeof spare[i]);
        memcpy(spare[i], from.first + i * from.plane, end - (uintptr_t)from.first);
    }
}

// A source from which `bytes` may be loaded: at `first`, or a copy if they run past the end.
VEC_INLINE source within(const fold *f, const oar_fold_sheet *s, const char *first, int bytes,
                         spare_planes spare, oar_dtype dtype) {
    const source from = {first, s->plane};
    if (__builtin_expect((uintptr_t)first <= s->end - bytes, 1))
        return from;
    copy_rest(from, s->end, dtype == OAR_DTYPE_NONE ? f->fields : 1, spare);
    return (source){spare[0], sizeof spare[0]};
}

VEC_INLINE void prefetch(const char *from, int64_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead), 0, 2);
}

VEC_INLINE void across_as(const fold *f, oar_fold_sheet s, char *states, bool joins,
                          oar_dtype dtype) {
    const int lanes = lanes_of(f), plane = oar_fold_plane(f->fields);
    const int size = element_size(f, dtype), whole = s.count == OAR_FOLD_LINES ? s.width : 0;
    spare_planes spare;
    for (int column = 0; column < s.width; column += lanes, states += VEC_BYTES) {
        const char *first = s.first + column * size;
        vstates own;
        if (column + lanes <= whole) {
            const bool fetches = s.ahead != 0 && column * size % 64 == 0;
            for (int line = 0; fetches && line < OAR_FOLD_LINES; line++)
                prefetch(first + line * s.step, s.ahead);
            load(f, own, (source){first, s.plane}, 0, dtype);
#pragma GCC unroll 8
            for (int line = 1; line < OAR_FOLD_LINES; line++)
                take(f, own, (source){first, s.plane}, line * s.step, dtype);
        } else {
            prefetch(first, s.ahead);
            load(f, own, within(f, &s, first, lanes * size, spare, dtype), 0, dtype);
#pragma GCC unroll 1
            for (int line = 1; line < s.count; line++) {
                prefetch(first += s.step, s.ahead);
                take(f, own, within(f, &s, first, lanes * size, spare, dtype), 0, dtype);
            }
        }
        if (joins)
            take(f, own, (source){states, plane}, 0, OAR_DTYPE_NONE);
        store_states(f, own, states, plane);
    }
}

enum { ROW_VECTORS = OAR_FOLD_ROW_BYTES / VEC_BYTES };

// Element i of a line goes to lane i of ROW_VECTORS, round and round. Then the upper half of the
// lanes is joined to the lower until one is left. This stops at one vector, all[0].
VEC_INLINE void scan_line(const fold *f, vstates all[ROW_VECTORS], const char *first,
                          const oar_fold_sheet *s, spare_planes spare, oar_dtype dtype) {
    const int lanes = lanes_of(f), bytes = lanes * element_size(f, dtype);
    const int rounds = s->width / (ROW_VECTORS * lanes), rest = s->width % (ROW_VECTORS * lanes);
    // The last round comes first, so that no vector is held across the rare call for it.
    const char *last = first + rounds * ROW_VECTORS * bytes;
    const source end = within(f, s, last, (rest + lanes - 1) / lanes * bytes, spare, dtype);
#pragma GCC unroll 8
    for (int v = 0; v < ROW_VECTORS; v++) {
        f->start(all[v]);
        if (v * lanes >= rest)
            continue;
        if (v * bytes % 64 == 0)
            prefetch(last + v * bytes, s->ahead);
        load(f, all[v], end, v * bytes, dtype);
        keep(f, all[v], lane_numbers(f) + v * lanes < rest);
    }
    for (int round = 0; round < rounds;) {
        vstates run[ROW_VECTORS];
#pragma GCC unroll 8
        for (int v = 0; v < ROW_VECTORS; v++)
            f->start(run[v]);
        const int stop = (int)oar_min_i64(round + OAR_FOLD_RUN, rounds);
#pragma GCC unroll 1
        for (; round < stop; round++) {
#pragma GCC unroll 8
            for (int v = 0; v < ROW_VECTORS; v++, first += bytes) {
                if (v * bytes % 64 == 0)
                    prefetch(first, s->ahead);
                take(f, run[v], (source){first, s->plane}, 0, dtype);
            }
        }
#pragma GCC unroll 8
        for (int v = 0; v < ROW_VECTORS; v++)
            f->join(all[v], run[v]);
    }
#pragma GCC unroll 8
    for (int v = ROW_VECTORS - 1; v > 0; v--) {
        const int half = 1 << (31 - __builtin_clz(v));
        f->join(all[v - half], all[v]);
    }
}

enum { BATCH = 64, BATCH_PLANE = BATCH * VEC_BYTES }; // vectors whose lanes are joined together

// Joins the halves of `a` and those of `b`, and interleaves the results in `a`.
VEC_INLINE void halve(const fold *f, vstates a, vstates b) {
    for (int i = 0; i < f->fields; i++) {
        if (lane_size(f) == 4)
            v_zip_f32((vf32)a[i], (vf32)b[i], (vf32 *)&a[i], (vf32 *)&b[i]);
        else
            v_zip_f64((vf64)a[i], (vf64)b[i], (vf64 *)&a[i], (vf64 *)&b[i]);
    }
    f->join(a, b);
}

// Lines on their way to one lane each. A group has as many as a vector has lanes, and is loaded
// into `1 << bits` vectors. Lines of half a vector or less share one, with their lanes interleaved.
// Halving the first half of a group's vectors with the second, over and over, leaves one.
typedef struct batch {
    vu8 *vectors; // [field][vector of a group][group]
    int bits, groups;
} batch;

// For lines that fit a vector. The first halving is done as they are loaded.
VEC_INLINE void load_short_lines(const fold *f, oar_fold_sheet s, batch b, oar_dtype dtype) {
    const int lanes = lanes_of(f), size = element_size(f, dtype);
    const int shared_bits = __builtin_ctz(lanes) - b.bits;
    const vi32 element = lane_numbers(f) >> shared_bits;
    const vi32 line = lane_numbers(f) - (element << shared_bits);
    const int32_t pitch = shared_bits ? (int32_t)s.step / size : 0;
    const vi32 picks = picks_for(f, line * pitch + element), inside = element < s.width;
    spare_planes spare;
    for (int v = 0; v < 1 << (b.bits - 1); v++) {
        vu8 *to = b.vectors + v * b.groups;
#pragma GCC unroll 1
        for (int at = v << shared_bits; at < b.groups * lanes; at += lanes) {
            vstates pair[2];
#pragma GCC unroll 2
            for (int i = 0; i < 2; i++) {
                const int own = at + i * lanes / 2;
                const char *first = s.first + (own < s.count ? own : 0) * s.step;
                prefetch(first, s.ahead);
                load(f, pair[i], within(f, &s, first, lanes * size, spare, dtype), 0, dtype);
                permute(f, pair[i], picks);
                keep(f, pair[i], inside);
            }
            halve(f, pair[0], pair[1]);
            store_states(f, pair[0], to++, BATCH_PLANE);
        }
    }
}

VEC_INLINE void load_long_lines(const fold *f, oar_fold_sheet s, batch b, oar_dtype dtype) {
    const int lanes = lanes_of(f);
    spare_planes spare;
#pragma GCC unroll 1
    for (int line = 0; line < b.groups * lanes; line++) {
        vstates all[ROW_VECTORS];
        if (line < s.count && s.width > 0)
            scan_line(f, all, s.first + line * s.step, &s, spare, dtype);
        else
            f->start(all[0]);
        store_states(f, all[0], b.vectors + line % lanes * b.groups + line / lanes, BATCH_PLANE);
    }
}

VEC_INLINE void fold_along(const fold *f, const oar_fold_sheet *sheet, char *states, vu8 *vectors) {
    const int lanes = lanes_of(f), size = element_size(f, sheet->dtype);
    const bool is_short = sheet->width > 0 && sheet->width <= lanes;
    const int64_t room = oar_max_i64(sheet->step, sheet->width * size);
    batch b = {vectors, __builtin_ctz(lanes)};
    while (is_short && sheet->step >= 0 && b.bits > 1 && room <= size << (b.bits - 1))
        b.bits--;
    // The halvings leave the lines that shared a vector `1 << bits` lanes apart.
    const int shared_bits = __builtin_ctz(lanes) - b.bits, most = BATCH << shared_bits;
    const vi32 vector = lane_numbers(f) >> shared_bits;
    const vi32 in_order =
        picks_for(f, ((lane_numbers(f) - (vector << shared_bits)) << b.bits) + vector);
    oar_fold_sheet s = *sheet;
    for (int line = 0; line < sheet->count; line += most) {
        s.first = (const char *)((uintptr_t)sheet->first + (uintptr_t)(line * s.step));
        s.count = (int)oar_min_i64(most, sheet->count - line);
        b.groups = (s.count + lanes - 1) / lanes;
        if (is_short)
            WITH_DTYPE(sheet, f, load_short_lines, f, s, b);
        else
            WITH_DTYPE(sheet, f, load_long_lines, f, s, b);
        vstates a, other;
        for (int half = b.groups << (b.bits - is_short) >> 1; half >= b.groups; half /= 2) {
            for (int v = 0; v < half; v++) {
                load_states(f, a, vectors + v, BATCH_PLANE);
                load_states(f, other, vectors + half + v, BATCH_PLANE);
                halve(f, a, other);
                store_states(f, a, vectors + v, BATCH_PLANE);
            }
        }
        for (int group = 0; group < b.groups; group++, states += VEC_BYTES) {
            load_states(f, a, vectors + group, BATCH_PLANE);
            permute(f, a, in_order);
            store_states(f, a, states, oar_fold_plane(f->fields));
        }
    }
}

VEC_INLINE void fold_join(const fold *f, char *to, const char *from, int count) {
    const int plane = oar_fold_plane(f->fields);
    for (; count > 0; count -= lanes_of(f), to += VEC_BYTES, from += VEC_BYTES) {
        vstates own;
        load_states(f, own, from, plane);
        keep(f, own, lane_numbers(f) < count);
        take(f, own, (source){to, plane}, 0, OAR_DTYPE_NONE);
        store_states(f, own, to, plane);
    }
}

static inline void store_narrow(void *out, oar_dtype dtype, int count, vu64 results) {
    for (int i = 0; i < count; i++) {
        if (dtype <= OAR_U8)
            ((uint8_t *)out)[i] = (uint8_t)(dtype == OAR_BOOL ? results[i] != 0 : results[i]);
        else if (dtype <= OAR_U16)
            ((uint16_t *)out)[i] = (uint16_t)results[i];
        else
            ((uint32_t *)out)[i] = (uint32_t)results[i];
    }
}

VEC_INLINE void fold_finish(const fold *f, const char *states, int count, int64_t n, char *out,
                            oar_dtype dtype) {
    const int lanes = lanes_of(f), size = oar_element_bytes(dtype);
    for (; count > 0; count -= lanes, states += VEC_BYTES, out += lanes * size) {
        vstates own;
        load_states(f, own, states, oar_fold_plane(f->fields));
        const vu8 results = f->finish(own, n);
        const int some = count < lanes ? count : lanes;
        if (f->lane == OAR_F32)
            v_store_from_f32(out, dtype, some, (vf32)results);
        else if (f->lane == OAR_F64 || size == 8)
            some == lanes ? v_store(out, results) : v_store_part(out, some * 8, results);
        else
            store_narrow(out, dtype, some, (vu64)results);
    }
}

// Defines NAME_loops_SUFFIX from the LANE functions v_NAME_start_SUFFIX and so on.
#define OAR_FOLD_LOOPS(name, suffix, dtype, scalar, field_count)                                   \
    VEC_INLINE void name##_start_##suffix(vu8 *s) { v_##name##_start_##suffix((v##suffix *)s); }   \
    VEC_INLINE void name##_lift_##suffix(vu8 *s, vu8 x) {                                          \
        v_##name##_lift_##suffix((v##suffix *)s, (v##suffix)x);                                    \
    }                                                                                              \
    VEC_INLINE void name##_join_##suffix(vu8 *s, const vu8 *t) {                                   \
        v_##name##_join_##suffix((v##suffix *)s, (const v##suffix *)t);                            \
    }                                                                                              \
    VEC_INLINE vu8 name##_finish_##suffix(const vu8 *s, int64_t n) {                               \
        return (vu8)v_##name##_finish_##suffix((const v##suffix *)s, (scalar)n);                   \
    }                                                                                              \
    static const fold name##_##suffix = {name##_start_##suffix,                                    \
                                         name##_lift_##suffix,                                     \
                                         name##_join_##suffix,                                     \
                                         name##_finish_##suffix,                                   \
                                         dtype,                                                    \
                                         field_count};                                             \
    static void name##_along_##suffix(const oar_fold_sheet *sheet, char *states) {                 \
        vu8 vectors[(field_count)*BATCH];                                                          \
        fold_along(&name##_##suffix, sheet, states, vectors);                                      \
    }                                                                                              \
    static void name##_across_##suffix(const oar_fold_sheet *sheet, char *states, bool joins) {    \
        WITH_DTYPE(sheet, &name##_##suffix, across_as, &name##_##suffix, *sheet, states, joins);   \
    }                                                                                              \
    static void name##_joins_##suffix(char *to, const char *from, int count) {                     \
        fold_join(&name##_##suffix, to, from, count);                                              \
    }                                                                                              \
    static void name##_results_##suffix(const char *states, int count, int64_t n, char *out,       \
                                        oar_dtype out_dtype) {                                     \
        fold_finish(&name##_##suffix, states, count, n, out, out_dtype);                           \
    }                                                                                              \
    static const oar_fold_loops name##_loops_##suffix = {                                          \
        name##_along_##suffix,   name##_across_##suffix, name##_joins_##suffix,                    \
        name##_results_##suffix, sizeof(scalar),         field_count};
