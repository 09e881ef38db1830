// The loops of a walk. Each returns false at an index that is out of range.
#pragma once

#include "engines/index/cpu/walk.h"
#include "math/half.h"

#define WALK_INLINE static inline __attribute__((always_inline))

enum { WALK_STREAMS_AHEAD = 256 }; // items

// What is done to a pair of items. Its members are constants.
typedef struct walk_action {
    bool puts;
    oar_dtype adds; // the ordered item's dtype, or OAR_DTYPE_NONE to copy it
    int piece;      // the bytes of a picked item
    bool twice;     // which has up to twice as many, and is copied as two pieces that overlap
    int keeps;      // or else of two f32 the greater (1) or the lesser (-1) stays
} walk_action;

WALK_INLINE int walk_ordered_bytes(walk_action action) {
    return action.adds == OAR_DTYPE_NONE ? action.piece : oar_dtype_size(action.adds);
}

// Of a constant power of two. gcc may turn a longer memcpy into a string move.
WALK_INLINE void walk_move(const char *from, char *to, int bytes) {
    for (int at = 0; at < bytes; at += 16)
        memcpy(to + at, from + at, bytes < 16 ? (size_t)bytes : 16);
}

// It goes through a vector, where a choice is no branch.
WALK_INLINE float walk_kept(float held, float given, int keeps) {
    typedef float reals __attribute__((vector_size(16)));
    typedef int32_t bits __attribute__((vector_size(16)));
    const reals a = {held}, b = {given};
    // NOLINTNEXTLINE(misc-redundant-expression): the tests for NaN
    const bits stays = keeps > 0 ? (a >= b) | (a != a) : (a <= b) | (b != b);
    return ((reals)(((bits)a & stays) | ((bits)b & ~stays)))[0];
}

// Halves are added to f32, and f32 may be added to f64. Only a SIMD source, which includes
// simd/vec.h first, can add f16.
WALK_INLINE void walk_combine(char *restrict to, const char *restrict from, walk_action action,
                              int64_t size) {
    if (action.keeps) {
        *(float *)to = walk_kept(*(float *)to, *(const float *)from, action.keeps);
        return;
    }
    switch (action.adds) {
    case OAR_U8: *(uint8_t *)to += *(const uint8_t *)from; break;
    case OAR_U16: *(uint16_t *)to += *(const uint16_t *)from; break;
    case OAR_U32: *(uint32_t *)to += *(const uint32_t *)from; break;
    case OAR_U64: *(uint64_t *)to += *(const uint64_t *)from; break;
#ifdef VEC_BYTES
    case OAR_F16: *(float *)to += v_from_f16((vhalves){*(const uint16_t *)from})[0]; break;
#endif
    case OAR_BF16: *(float *)to += oar_bf16_to_f32(*(const uint16_t *)from); break;
    case OAR_F32:
        if (action.piece == 8)
            *(double *)to += *(const float *)from;
        else
            *(float *)to += *(const float *)from;
        break;
    case OAR_F64: *(double *)to += *(const double *)from; break;
    default:
        walk_move(from, to, action.piece);
        if (action.twice)
            walk_move(from + size - action.piece, to + size - action.piece, action.piece);
    }
}

// A place on a line, and what is the same for all lines.
typedef struct walk_cursor {
    char *picked, *ordered;
    const char *indices;
    oar_walk_axis line;
    uint64_t extent, group_pace, origin, last_fetching;
    int64_t step, size;
    oar_dtype index_dtype;
    bool is_usual; // its strides are constants, so that unrolling saves their additions
} walk_cursor;

WALK_INLINE bool walk_item(walk_cursor *c, walk_action action) {
    uint64_t index = (uint64_t)oar_load_index(c->indices, c->index_dtype, 0);
    if (__builtin_expect(index >= c->extent, 0)) {
        index += c->extent; // it may be negative
        if (index >= c->extent)
            return false;
    }
    char *picked = c->picked + (int64_t)index * c->step;
    action.puts ? walk_combine(picked, c->ordered, action, c->size)
                : walk_combine(c->ordered, picked, action, c->size);
    c->picked += c->line.picked;
    c->ordered += c->line.ordered;
    c->indices += c->line.index;
    return true;
}

WALK_INLINE void walk_fetch(const void *base, uint64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + offset));
}

// Every line that so many bytes touch.
WALK_INLINE void walk_fetch_run(const void *base, uint64_t offset, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += OAR_LINE_BYTES)
        walk_fetch(base, offset + (uint64_t)at);
    walk_fetch(base, offset + (uint64_t)bytes - 1);
}

// Misses at random throw the hardware off the streams of indices and of ordered items too.
WALK_INLINE void walk_fetch_streams(const walk_cursor *c, walk_action action) {
    const int bytes = OAR_WALK_GROUP * action.piece * (action.twice ? 2 : 1);
    walk_fetch(c->indices, WALK_STREAMS_AHEAD * (uint64_t)c->line.index);
    for (int at = 0; at < bytes; at += OAR_LINE_BYTES)
        walk_fetch(c->ordered,
                   (uint64_t)((action.piece > 8 ? WALK_STREAMS_AHEAD / 4 : WALK_STREAMS_AHEAD) *
                                  c->line.ordered +
                              at));
}

WALK_INLINE void walk_fetch_sweep(const walk_cursor *c, uintptr_t sweep, walk_action action) {
    walk_fetch((const void *)sweep, 0);
    if (action.puts)
        walk_fetch((const void *)sweep, c->origin);
}

WALK_INLINE bool walk_group(walk_cursor *c, walk_action action) {
    if (c->is_usual) {
#pragma GCC unroll 8
        for (int i = 0; i < OAR_WALK_GROUP; i++)
            if (!walk_item(c, action))
                return false;
        return true;
    }
#pragma GCC unroll 1
    for (int i = 0; i < OAR_WALK_GROUP; i += 2)
        if (!walk_item(c, action) || !walk_item(c, action)) // NOLINT(misc-redundant-expression)
            return false;
    return true;
}

WALK_INLINE bool walk_line(const oar_walk *walk, walk_cursor c, int64_t count, uintptr_t sweep,
                           walk_action action) {
    for (; count >= OAR_WALK_GROUP; count -= OAR_WALK_GROUP, sweep += c.group_pace) {
        walk_fetch_streams(&c, action);
        walk_fetch_sweep(&c, sweep, action);
        if (__builtin_expect((uintptr_t)c.indices <= c.last_fetching, 0))
            oar_walk_fetch_more(walk, c.picked, c.indices, sweep, action.puts ? c.origin : 0);
        if (!walk_group(&c, action))
            return false;
    }
    if (count > 0) {
        walk_fetch_streams(&c, action);
        walk_fetch_sweep(&c, sweep, action);
    }
#pragma GCC unroll 1
    for (; count > 0; count--)
        if (!walk_item(&c, action))
            return false;
    return true;
}

// Whatever the order of the loops, each axis is walked upwards.
WALK_INLINE bool walk_lines(const oar_walk *walk, const oar_walk_part *part, walk_cursor c,
                            walk_action action) {
    const oar_walk_axis rows = walk->axes[walk->order[1]], slabs = walk->axes[walk->order[2]];
    const int64_t length = part->extents[walk->order[0]], row_count = part->extents[walk->order[1]];
    const int64_t run = walk->turned ? OAR_WALK_TURNED_RUN : length;
    const uintptr_t sweep = part->sweep;
    uint64_t swept = 0; // with its fraction
    for (int64_t first = 0; first < length; first += run) {
        const int64_t count = oar_min_i64(run, length - first);
        const uint64_t line_pace = (uint64_t)count * walk->pace;
        for (int64_t slab = 0; slab < part->extents[walk->order[2]]; slab++) {
            c.picked = part->picked + (first * c.line.picked + slab * slabs.picked);
            c.ordered = part->ordered + (first * c.line.ordered + slab * slabs.ordered);
            c.indices = part->indices + (first * c.line.index + slab * slabs.index);
            for (int64_t left = row_count;; swept += line_pace) {
                if (!walk_line(walk, c, count, sweep + (swept >> OAR_WALK_PACE_BITS), action))
                    return false;
                if (--left == 0)
                    break;
                c.picked += rows.picked;
                c.ordered += rows.ordered;
                c.indices += rows.index;
            }
            swept += line_pace;
        }
    }
    return true;
}

// The usual line, of dense indices into small dense items, has a loop with constant strides, which
// is faster by a third.
WALK_INLINE bool walk_part_by(const oar_walk *walk, const oar_walk_part *part,
                              oar_dtype index_dtype, walk_action action) {
    const int64_t size = action.twice ? walk->size : action.piece;
    const oar_walk_axis line = walk->axes[walk->order[0]],
                        usual = {0, 0, action.twice ? size : walk_ordered_bytes(action),
                                 index_dtype == OAR_I32 ? 4 : 8};
    walk_cursor c = {.line = usual,
                     .extent = (uint64_t)walk->indices->extent,
                     .group_pace = oar_walk_group_pace(walk),
                     .origin = (uint64_t)part->origin,
                     .last_fetching = walk->last_fetching,
                     .step = size,
                     .size = size,
                     .index_dtype = index_dtype,
                     .is_usual = true};
    if (action.piece <= 16 && walk->step == size && line.picked == 0 &&
        line.ordered == usual.ordered && line.index == usual.index)
        return walk_lines(walk, part, c, action);
    c.line = line;
    c.is_usual = false;
    c.step = walk->step;
    return walk_lines(walk, part, c, action);
}

// No extent of the part is 0.
WALK_INLINE bool walk_part(const oar_walk *restrict walk, const oar_walk_part *restrict part,
                           walk_action action) {
    return walk->indices->dtype == OAR_I32 ? walk_part_by(walk, part, OAR_I32, action)
                                           : walk_part_by(walk, part, OAR_I64, action);
}
