// Short rows, one in each lane: vector j holds element j of every row, and no network needs a
// shuffle or a branch.
#pragma once

#include "core/pad.h"
#include "engines/rank/cpu/keys_tmpl.h"

#include "engines/rank/cpu/network_tmpl.h"

enum {
    BLOCK = VEC_BYTES == 64 ? 16 : 8, // half of the vector registers
    LEAST_KEPT = 4,                   // keeping fewer is no faster, even for the best 2 of 8
    TILE_VECTORS = OAR_TILE_LENGTH + LANES
};

typedef struct tile_memory {
    vword keys[TILE_VECTORS], words[TILE_VECTORS], sorted_keys[TILE_VECTORS];
} tile_memory;

// to[i * to_pitch + j] = from[j * from_pitch + i] for i < `width` and j < `height`, each of which
// is raised to LANES. Short lines are stored in rising order, so their surplus is written over.
static void transpose(const word *from, int64_t from_pitch, int64_t width, int64_t height, word *to,
                      int64_t to_pitch) {
    const int64_t last_x = oar_max_i64(width - LANES, 0), last_y = oar_max_i64(height - LANES, 0);
    for (int64_t j = 0; j < height; j += LANES) {
        for (int64_t i = 0; i < width; i += LANES) {
            const int64_t y = oar_min_i64(j, last_y), x = oar_min_i64(i, last_x);
            vword v[LANES];
            UNROLLED
            for (int line = 0; line < LANES; line++)
                v[line] = load(from + (y + line) * from_pitch + x);
            transpose_lanes(v);
            UNROLLED
            for (int line = 0; line < LANES; line++)
                store(to + (x + line) * to_pitch + y, v[line]);
        }
    }
}

// Fills `keys`, using `spare`. Lanes without a row are 0, and vectors past the length arbitrary.
static void load_tile(const oar_tile *tile, vword *keys, vword *spare, oar_key_bounds *bounds) {
    const oar_row *row = &tile->row;
    const int64_t length = row->length;
    if (tile->rows < LANES)
        memset(row->stride == 1 ? spare : keys, 0, (size_t)length * VEC_BYTES);
    if (row->stride == 1) {
        encode_lines(row, row->data, &(layout){tile->rows, length, tile->step, length},
                     (word *)spare, bounds);
        transpose((word *)spare, length, length, LANES, (word *)keys, LANES);
        return;
    }

    if (tile->step == 1) {
        encode_lines(row, row->data, &(layout){length, tile->rows, row->stride, LANES},
                     (word *)keys, bounds);
    } else {
        oar_copy_lines(&OAR_SIMD_NAME(oar_copy_loops), oar_dtype_size(row->dtype), tile->rows,
                       length, (oar_lines){row->data, tile->step, row->stride},
                       (oar_lines){(char *)spare, 1, tile->rows});
        encode_lines(row, (const char *)spare, &(layout){length, tile->rows, tile->rows, LANES},
                     (word *)keys, bounds);
    }
}

#define KEYS_ALONE ((oar_packing){WORD_MIN, .exact = true})

// Where the words of a tile come from.
typedef struct source {
    const vword *keys;
    int64_t length;
    oar_packing packing;
    word index_step; // 0 to sort the keys alone
    // Memory waits while a network runs, unless it is asked for the next tile.
    uintptr_t ahead;
    int64_t ahead_step;
} source;

// Sorted words [first, first + count), padded.
VEC_INLINE void sorted_block(const source *s, int64_t first, vword *v, const int count) {
    vword index = splat((word)first * s->index_step);
    UNROLLED
    for (int i = 0; i < count; i++, index += s->index_step) {
        __builtin_prefetch((const void *)(s->ahead + (uintptr_t)((first + i) * s->ahead_step)), 0,
                           2);
        v[i] = first + i < s->length ? pack_vector(s->keys[first + i], index, s->packing)
                                     : splat(WORD_MAX);
    }
    sort_columns(v, count);
}

// The lesser of each pair from two sorted runs, one of them reversed, are the best of both.
VEC_INLINE void keep_best(const source *given, vword *words, const int count) {
    const source s = *given;
    vword best[BLOCK], v[BLOCK];
    sorted_block(&s, 0, best, count);
    for (int64_t first = count; first < s.length; first += count) {
        sorted_block(&s, first, v, count);
        UNROLLED
        for (int i = 0; i < count; i++)
            best[i] = lesser(best[i], v[count - 1 - i]);
        merge_columns(best, count);
    }
    UNROLLED
    for (int i = 0; i < count; i++)
        words[i] = best[i];
}

// Finishes a bitonic merge whose exchanges over more than `gap` are done. `count` is a multiple of
// BLOCK, and vectors past it count as the greatest.
static void merge_blocks(vword *words, int64_t count, int64_t gap) {
    for (; gap >= BLOCK; gap /= 2)
        for (int64_t i = 0; i + gap < count; i = (i + 1 + gap) & ~gap) // each i without that bit
            exchange(&words[i], &words[i + gap]);
    for (int64_t first = 0; first < count; first += BLOCK) {
        vword v[BLOCK];
        UNROLLED
        for (int i = 0; i < BLOCK; i++)
            v[i] = words[first + i];
        merge_columns(v, BLOCK);
        UNROLLED
        for (int i = 0; i < BLOCK; i++)
            words[first + i] = v[i];
    }
}

// The same as keep_best, for `kept` above BLOCK.
static void keep_many(const source *given, vword *words, int64_t kept) {
    const source s = *given;
    const int64_t padded = oar_round_up(s.length, BLOCK);
    for (int64_t first = 0; first < padded; first += BLOCK) {
        vword v[BLOCK];
        sorted_block(&s, first, v, BLOCK);
        UNROLLED
        for (int i = 0; i < BLOCK; i++)
            words[first + i] = v[i];
    }
    for (int64_t run = BLOCK; run < kept; run *= 2) {
        for (int64_t first = 0; first + run < padded; first += 2 * run) {
            vword *pair = words + first;
            const int64_t count = oar_min_i64(2 * run, padded - first);
            for (int64_t i = run; i < count; i++)
                exchange(&pair[2 * run - 1 - i], &pair[i]);
            merge_blocks(pair, count, run / 2);
        }
    }
    for (int64_t first = kept; first < padded; first += kept) {
        for (int64_t i = 0; i < kept && first + i < padded; i++)
            words[kept - 1 - i] = lesser(words[kept - 1 - i], words[first + i]);
        merge_blocks(words, kept, kept / 2);
    }
}

// Sorts the least `kept` words to the front: a power of two, at least LEAST_KEPT.
static void run_network(const source *s, vword *words, int64_t kept) {
    if (kept > BLOCK)
        keep_many(s, words, kept);
    else if (kept == LEAST_KEPT)
        keep_best(s, words, LEAST_KEPT);
    else if (kept == BLOCK)
        keep_best(s, words, BLOCK);
    else if (BLOCK > 8)
        keep_best(s, words, 8);
}

// The lanes in which two different keys pack to words that tie with `w`.
static uint32_t mixed_tie(const source *s, vword w) {
    const oar_packing packing = s->packing;
    const vword leading = w & ~low_bits(packing.index_bits);
    vword least = splat(WORD_MAX), greatest = splat(WORD_MIN);
    for (int64_t j = 0; j < s->length; j++) {
        const vword key = s->keys[j];
        const vmask ties = equal(pack_vector(key, splat(0), packing), leading);
        least = choose(ties, lesser(least, key), least);
        greatest = choose(ties, greater(greatest, key), greatest);
    }
    return MASK_BITS(less(least, greatest));
}

// The lanes in which words of `ranks` tie, though by a sort of the keys alone their keys differ.
static __attribute__((noinline)) uint32_t false_ties(const source *s, tile_memory *memory,
                                                     oar_ranks ranks, int64_t kept) {
    const word mask = low_bits(s->packing.index_bits);
    vword *words = memory->words, *keys = memory->sorted_keys;
    run_network(&(source){s->keys, s->length, KEYS_ALONE}, keys, kept);
    uint32_t lanes = 0;
    for (int64_t j = ranks.begin; j + 1 < ranks.end; j++)
        lanes |=
            MASK_BITS(equal(words[j] | mask, words[j + 1] | mask) & less(keys[j], keys[j + 1]));
    return lanes;
}

// The lanes whose `ranks` may be out of order. The first `kept` words are sorted.
static uint32_t find_doubts(const oar_tile *tile, const source *s, tile_memory *memory,
                            int64_t kept) {
    const oar_ranks ranks = tile->ranks;
    const vword *words = memory->words;
    const word mask = low_bits(s->packing.index_bits);
    uint32_t doubts = 0;
    for (int64_t j = ranks.begin; j + 1 < ranks.end; j++)
        doubts |= MASK_BITS(equal(words[j] | mask, words[j + 1] | mask));
    // A few long rows are sooner ranked again, one by one.
    if (doubts && tile->checks_ties && (s->length <= 32 || __builtin_popcount(doubts) > LANES / 4))
        doubts = false_ties(s, memory, ranks, kept);
    // A tie across either end of the ranks may reach words that are not sorted.
    const vword first = words[ranks.begin], last = words[ranks.end - 1];
    if (ranks.begin > 0 && MASK_BITS(equal(words[ranks.begin - 1] | mask, first | mask)))
        doubts |= mixed_tie(s, first);
    if (ranks.end < s->length &&
        (ranks.end == kept || MASK_BITS(equal(words[ranks.end] | mask, last | mask))))
        doubts |= mixed_tie(s, last);
    return doubts;
}

// Writes one element at a time, with the bits that it has in the row.
VEC_INLINE void pick_as(const oar_tile *tile, const word *words, word mask, int size) {
    const oar_tile t = *tile;
    const bool in_lines = t.out_step == 1 || t.out_stride == 1;
    for (int64_t j = 0; j < t.ranks.end - t.ranks.begin; j++) {
        // Small stores that miss the cache would hold up all others.
        const int64_t later =
            4 * LANES * t.out_step + j * (t.out_stride == 1 ? LANES : t.out_stride);
        if (t.values && in_lines)
            __builtin_prefetch((const void *)((uintptr_t)t.values + (uintptr_t)(later * size)), 1);
        for (int line = 0; t.indices && in_lines && line < LANES; line += 8)
            __builtin_prefetch(
                (const void *)((uintptr_t)t.indices + (uintptr_t)((later + line) * 8)), 1);

        for (int64_t lane = 0; lane < t.rows; lane++) {
            const int64_t index = words[j * LANES + lane] & mask,
                          to = lane * t.out_step + j * t.out_stride;
            if (t.indices)
                t.indices[to] = index;
            if (t.values)
                oar_set_element(
                    t.values, size, to,
                    oar_element_bits(t.row.data, size, lane * t.step + index * t.row.stride));
        }
    }
}

static void pick(const oar_tile *tile, const word *words, word mask) {
    WITH_SIZE(tile->row.dtype, pick_as, tile, words, mask);
}

// Writes whole vectors of the one output, decoded or unpacked.
static void pour(const oar_tile *tile, const word *words, int index_bits, word *spare) {
    const int64_t count = tile->ranks.end - tile->ranks.begin;
    layout lines = {count, tile->rows, tile->out_stride, LANES};
    if (tile->out_step != 1 && tile->out_stride != 1) {
        decode(&tile->row, words, count * LANES, (char *)spare);
        oar_copy_lines(&OAR_SIMD_NAME(oar_copy_loops), oar_dtype_size(tile->row.dtype), tile->rows,
                       count, (oar_lines){(const char *)spare, 1, LANES},
                       (oar_lines){tile->values, tile->out_step, tile->out_stride});
        return;
    }
    if (tile->out_step != 1) {
        transpose(words, LANES, LANES, count, spare, count);
        lines = (layout){tile->rows, count, tile->out_step, count};
        words = spare;
    }
    if (tile->values)
        decode_lines(&tile->row, words, &lines, tile->values);
    else
        unpack_lines(words, joined(lines), index_bits, tile->indices);
}

static uint32_t rank_tile(const oar_tile *tile) {
    const uint32_t rows = (1U << tile->rows) - 1;
    OAR_ON_PAD(tile_memory, memory);
    if (!memory)
        return rows;
    vword *keys = memory->keys, *words = memory->words;
    oar_key_bounds bounds = OAR_NO_KEYS;
    load_tile(tile, keys, words, &bounds);

    const oar_row *row = &tile->row;
    const oar_ranks ranks = tile->ranks;
    const int64_t size = oar_dtype_size(row->dtype);
    const bool pours = tile->pours && (tile->values ? !bounds.lossy
                                                    : tile->out_step == 1 || tile->out_stride == 1);
    source s = {keys,
                row->length,
                KEYS_ALONE,
                0,
                (uintptr_t)row->data + (uintptr_t)(LANES * tile->step * size),
                row->stride == 1 ? LANES * size : row->stride * size};
    if (tile->indices || !pours) {
        s.packing = oar_packing_for(&bounds, WORD_BITS, oar_bit_width((uint64_t)row->length - 1));
        s.index_step = 1;
    }
    const int64_t kept = INT64_C(1) << oar_bit_width((uint64_t)(ranks.end - 1) | (LEAST_KEPT - 1));
    run_network(&s, words, kept);
    const uint32_t doubts = s.packing.exact ? 0 : find_doubts(tile, &s, memory, kept);

    if (pours)
        pour(tile, (const word *)(words + ranks.begin), s.packing.index_bits, (word *)keys);
    else
        pick(tile, (const word *)(words + ranks.begin), low_bits(s.packing.index_bits));
    return doubts & rows;
}
