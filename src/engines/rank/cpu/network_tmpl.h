// Sorting networks in registers, built from the includer's `exchange`. Every `count` is a constant,
// at most MOST_VECTORS: a power of two, or three times an even one.
#pragma once

#include "engines/rank/cpu/shuffles_tmpl.h"

enum { NETWORK_WORDS = MOST_VECTORS * LANES };

// Calls `function` with the least count that holds `length` words, and the next lower one.
#define WITH_COUNT(length, function, ...)                                                          \
    ((length) > MOST_VECTORS * 3 / 4 * LANES                                                       \
         ? function(__VA_ARGS__, MOST_VECTORS, MOST_VECTORS * 3 / 4)                               \
     : (length) > MOST_VECTORS / 2 * LANES                                                         \
         ? function(__VA_ARGS__, MOST_VECTORS * 3 / 4, MOST_VECTORS / 2)                           \
     : MOST_VECTORS > 16 && (length) > 12 * LANES ? function(__VA_ARGS__, MOST_VECTORS / 2, 12)    \
     : MOST_VECTORS > 16 && (length) > 8 * LANES  ? function(__VA_ARGS__, MOST_VECTORS * 3 / 8, 8) \
     : (length) > 4 * LANES                       ? function(__VA_ARGS__, 8, 4)                    \
     : (length) > 2 * LANES                       ? function(__VA_ARGS__, 4, 2)                    \
                                                  : function(__VA_ARGS__, 2, 1))

// Sorts each lane down the vectors, by Batcher's odd-even merges.
VEC_INLINE void sort_columns(vword *v, const int count) {
    UNROLLED
    for (int merge = 0; 1 << merge < count; merge++) {
        UNROLLED
        for (int step = 0; step < 5; step++) {
            const int run = 1 << merge, gap = run >> step;
            UNROLLED
            for (int i = 0; i < count; i++) {
                // The first step pairs the two runs. Later ones pair each odd group of `gap` with
                // the next, within the same two runs.
                const bool odd = i & gap, within = (i ^ (i + gap)) < 2 * run;
                if (i + gap < count && (step == 0 ? !odd : odd && within))
                    exchange(&v[i], &v[i + gap]);
            }
        }
    }
}

// The same where each lane is bitonic.
VEC_INLINE void merge_columns(vword *v, const int count) {
    UNROLLED
    for (int step = 1; step <= __builtin_ctz(count); step++) {
        const int gap = count >> step;
        UNROLLED
        for (int i = 0; i < count; i++)
            if (gap > 0 && i / gap % 2 == 0)
                exchange(&v[i], &v[i + gap]);
    }
    if (count % 3 != 0)
        return;
    UNROLLED
    for (int i = 0; i < count; i += 3) {
        exchange(&v[i], &v[i + 2]);
        exchange(&v[i], &v[i + 1]);
        exchange(&v[i + 1], &v[i + 2]);
    }
}

// Orders lanes i and i ^ `mask`, whose highest bit is `bit`.
VEC_INLINE vword exchange_lanes(vword v, int mask, int bit) {
    vword other = swap_lanes(v, mask);
    exchange(&v, &other);
    return blend(v, other, bit);
}

// Finishes a bitonic merge across `run` lanes.
VEC_INLINE vword merge_across(vword v, const int run) {
    UNROLLED
    for (int step = 1; step < 5; step++)
        if (run >> step)
            v = exchange_lanes(v, run >> step, run >> step);
    return v;
}

// The part of a merge of runs of `run` columns that stays within two vectors opposite each other.
VEC_INLINE void merge_opposites(vword *upper, vword *lower, const int run) {
    const int mirror = 2 * run - 1;
    vword low = *upper, high = swap_lanes(*lower, mirror);
    exchange(&low, &high);
    *upper = merge_across(blend(low, high, run), run);
    *lower = merge_across(swap_lanes(blend(high, low, run), mirror), run);
}

// Merges neighbouring sorted runs of `run` columns. Each vector goes as far as it can before the
// next is touched, as there may be more of them than registers.
VEC_INLINE void merge_lanes(vword *v, const int count, const int run) {
    const int half = count / 2;
    if (count == 1) {
        v[0] = merge_across(exchange_lanes(v[0], 2 * run - 1, run), run);
        return;
    }
    UNROLLED
    for (int i = 0; i < (half + 1) / 2; i++) {
        const int j = half - 1 - i;
        merge_opposites(&v[i], &v[half + j], run);
        if (i != j) {
            merge_opposites(&v[j], &v[half + i], run);
            exchange(&v[j], &v[half + j]);
        }
        exchange(&v[i], &v[half + i]);
    }
    merge_columns(v, half);
    merge_columns(v + half, half);
}

// The sequence runs down the columns until the end, which keeps most exchanges between vectors.
VEC_INLINE void sort_vectors(vword *v, const int count) {
    sort_columns(v, count);
    // Written out, as a loop is too large for clang to unroll.
    merge_lanes(v, count, 1);
    if (LANES > 2)
        merge_lanes(v, count, 2);
    if (LANES > 4)
        merge_lanes(v, count, 4);
    if (LANES > 8)
        merge_lanes(v, count, 8);
    if (LANES > 16)
        merge_lanes(v, count, 16);
    interleave(v, count);
}
