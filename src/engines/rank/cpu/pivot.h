// The state of one range of a quicksort, which the serial and the threaded form share.
#pragma once

#include "engines/rank/cpu/kernels.h"

// The words [begin, end), all of which lie in [low, high].
typedef struct oar_part {
    int64_t begin, end, low, high;
} oar_part;

static inline bool oar_part_needs_work(const oar_part *part, oar_ranks ranks) {
    return part->low < part->high && part->end - part->begin > 1 && part->begin < ranks.end &&
           part->end > ranks.begin;
}

// Words up to the pivot go left. A word that is known to be the greatest goes right instead, so a
// much repeated word is set aside after two partitions.
static inline int64_t oar_part_pivot(const oar_part *part, int64_t sample) {
    return sample < part->high ? sample : part->high - 1;
}

static inline uint64_t oar_next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 32;
}

// Evenly in [0, count), or over its first 2^32.
static inline int64_t oar_random_below(uint64_t *state, int64_t count) {
    return (int64_t)(oar_next_random(state) * (uint64_t)oar_min_i64(count, UINT32_MAX) >> 32);
}
