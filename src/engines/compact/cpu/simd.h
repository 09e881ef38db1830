#pragma once

#include "engines/compact/cpu/compact.h"
#include "simd/dispatch.h"

enum {
    OAR_TILE_WORDS = OAR_COMPACT_TILE / 64, // 64, so that one word can tell which of them have bits
    OAR_LISTING_SLACK = 16
};

typedef struct oar_compact_loops {
    // Writes a bit for each of `count` elements, in whole words, and returns how many are set.
    int64_t (*mark)(const char *elements, oar_dtype dtype, int64_t count, uint64_t *bits);
    // The same for the elements that differ from the one before them, in at most a tile. With
    // `opens`, there is none before the first.
    int64_t (*mark_runs)(const char *elements, oar_dtype dtype, int64_t count, bool opens,
                         uint64_t *bits);
    // Lists the `found` bits that are set in a tile. It may write OAR_LISTING_SLACK more.
    void (*list)(const uint64_t *bits, int found, uint32_t *offsets);
} oar_compact_loops;

OAR_SIMD_DECLARE(const oar_compact_loops, oar_compact_simd);
