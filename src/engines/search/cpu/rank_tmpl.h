// The stages of a search. Each counts, for many bounds at once, the keys below them in one part of
// a tree.
#pragma once

#include "engines/search/cpu/row_tmpl.h"

enum {
    NODE = OAR_SEARCH_LINE / sizeof(key),
    PERMUTES = VEC_BYTES == 64, // narrower vectors compare with every key of the top instead
    TOP = PERMUTES ? 4 * LANES : 2 * NODE,
    INTERLEAVE = 4, // vectors searched at once, to hide the latency of a permute
    PADDED = BLOCK + INTERLEAVE * LANES
};

VEC_INLINE vkey look_up(const vkey *top, int vectors, vkey at) {
    const vkey low = v_lookup(top[0], top[1], at);
    if (vectors == 2)
        return low;
    return v_select(v_lt(at, v_splat(2 * LANES)), low, v_lookup(top[2], top[3], at));
}

// Ranks `ways` vectors of bounds. With `vectors` of the top in registers that is a binary search in
// every lane; with none, a comparison with each key, which has a shorter chain of dependencies.
VEC_INLINE void rank_vectors(const key *top, int vectors, int keys, int ways, const key *bounds,
                             int64_t *places) {
    vkey held[4], bound[INTERLEAVE], rank[INTERLEAVE];
    for (int v = 0; v < vectors; v++)
        held[v] = (vkey)v_load(top + v * LANES);
    for (int w = 0; w < ways; w++)
        bound[w] = (vkey)v_load(bounds + w * LANES), rank[w] = v_splat(0);
    for (int first = 0; vectors == 0 && first < keys; first += 4)
        for (int k = first; k < first + 4; k++)
            for (int w = 0; w < ways; w++)
                rank[w] = v_increment(v_lt(v_splat(top[k]), bound[w]), rank[w]);
    if (vectors > 0) {
        // Halving steps tell 2^n places apart, so 2^n keys need one more step of 1.
        const bool full = (keys & (keys - 1)) == 0;
        for (int step = 1 << (31 - __builtin_clz((unsigned)keys) - full); step > 0; step /= 2) {
            for (int w = 0; w < ways; w++) {
                const vkey probe = look_up(held, vectors, rank[w] + (step - 1));
                rank[w] = v_select(v_lt(probe, bound[w]), rank[w] + step, rank[w]);
            }
        }
        for (int w = 0; full && w < ways; w++)
            rank[w] = v_increment(v_lt(look_up(held, vectors, rank[w]), bound[w]), rank[w]);
    }
    for (int w = 0; w < ways; w++) {
        const vkey ranks = rank[w];
        for (int lane = 0; lane < LANES; lane++)
            places[w * LANES + lane] = ranks[lane];
    }
}

VEC_INLINE void rank_run(const key *top, int vectors, int keys, int count, const key *bounds,
                         int64_t *places) {
    int q = 0;
    for (; q + 2 * LANES < count; q += INTERLEAVE * LANES)
        rank_vectors(top, vectors, keys, INTERLEAVE, bounds + q, places + q);
    for (; q < count; q += LANES)
        rank_vectors(top, vectors, keys, 1, bounds + q, places + q);
}

// Counts the `keys` keys of `top` below each bound. It overruns `count` by up to the padding.
static void rank_in_top(const key *top, int keys, int count, const key *bounds, int64_t *places) {
    if (!PERMUTES || keys <= (count > 2 * LANES ? 4 : 16))
        rank_run(top, 0, keys, count, bounds, places);
    else if (keys <= 2 * LANES)
        rank_run(top, 2, keys, count, bounds, places);
    else
        rank_run(top, 4, keys, count, bounds, places);
}

// Counts the elements below `bound` among those of a cache line's worth that `wanted` has a bit
// for.
VEC_INLINE int64_t rank_in_line(const char *line, oar_dtype dtype, uint64_t wanted, key bound) {
    const int size = oar_dtype_size(dtype);
    uint64_t below = 0;
    for (int i = 0; i < OAR_SEARCH_LINE / size; i += LANES)
        below |= (uint64_t)v_bits(v_lt(v_load_keys(line + i * size, dtype), v_splat(bound))) << i;
    below &= wanted;
#ifdef __POPCNT__
    return __builtin_popcountll(below);
#else
    // The bits of a sorted row are the lowest ones, so the first zero counts them.
    return ~below ? __builtin_ctzll(~below) : 64;
#endif
}

// Goes down one level, and asks for the line that each query needs next.
static void descend(const key *level, uintptr_t next, int64_t next_step, int count,
                    const key *bounds, int64_t *places) {
#pragma GCC unroll 4
    for (int q = 0; q < count; q++) {
        const int64_t node = places[q] * NODE;
        places[q] =
            node + rank_in_line((const char *)(level + node), KEY_DTYPE, UINT64_MAX, bounds[q]);
        __builtin_prefetch((const void *)(next + (uintptr_t)(places[q] * next_step)));
    }
}

VEC_INLINE void rank_in_leaves(const char *elements, oar_dtype dtype, const row_offsets *offsets,
                               int64_t window, int count, const key *bounds, int64_t *places) {
    const int size = oar_dtype_size(dtype);
    if (offsets) {
        for (int q = 0; q < count; q++)
            places[q] += rank_in_line(elements + offsets->bytes[q] + places[q] * size, dtype,
                                      UINT64_MAX >> (64 - window), bounds[q]);
    } else {
#pragma GCC unroll 2
        for (int q = 0; q < count; q++)
            places[q] += rank_in_line(elements + places[q] * size, dtype, UINT64_MAX, bounds[q]);
    }
}

// Each answer is at most `window` past its place, and that window lies inside the row.
static void search_windows(const row_view *row, const row_offsets *offsets, int64_t window,
                           int count, const key *restrict bounds, int64_t *restrict places) {
    const int64_t line = OAR_SEARCH_LINE / row->size;
    const int64_t leaf =
        is_contiguous(row) && (window >= line || (offsets && offsets->padded)) ? line : 0;
    while (window > leaf) {
        // Whole leaves to either side keep the last probe's window inside the row, and aligned.
        const int64_t half =
            leaf ? oar_min_i64(oar_round_up(window / 2, leaf), window - leaf) : (window + 1) / 2;
        key probes[BLOCK];
        fetch(row, offsets, places, half - 1, count, probes);
        const int64_t rest = leaf ? oar_max_i64(half, window - half) : window - half;
        const int64_t advance = window - rest;
        for (int q = 0; q < count; q++)
            places[q] += advance & -(int64_t)(probes[q] < bounds[q]); // ?: would branch
        window = rest;
    }
    if (leaf)
        WITH_DTYPE(row->dtype, constant,
                   rank_in_leaves(row->elements, constant, offsets, window, count, bounds, places))
}
