// The inner loops of the CPU's ordering engine, for words of 32 and of 64 bits.
//
// The engine sorts signed words and nothing else. To sort values, a word is the element's key. To
// rank, it packs the leading bits of the key above the element's index, which makes any sort
// stable; where that drops bits of the key, `settle` then puts the few words that tie in order.
#pragma once

#include "engines/copy/cpu/simd.h"
#include "math/key.h"
#include "simd/dispatch.h"

typedef struct oar_row {
    const char *data;
    int64_t length, stride; // in elements
    oar_dtype dtype;
    bool descending;
} oar_row;

// What a pass has seen of some keys. It may err on the wide side.
typedef struct oar_key_bounds {
    int64_t least, greatest;
    uint64_t bits; // those in which keys may differ are set
    bool lossy;    // a -0 or a NaN, whose bits its key does not give back
} oar_key_bounds;

#define OAR_NO_KEYS ((oar_key_bounds){INT64_MAX, INT64_MIN, 0, false})

// A word is (key - least) << shift, with the index in place of the lowest `index_bits`.
typedef struct oar_packing {
    int64_t least;
    int shift, index_bits;
    bool exact; // no two keys are merged
} oar_packing;

// The ranks [begin, end).
typedef struct oar_ranks {
    int64_t begin, end;
} oar_ranks;

// `rows` short rows, `step` elements apart, and where their results go.
typedef struct oar_tile {
    oar_row row; // the first
    int64_t rows, step;
    oar_ranks ranks;
    char *values;     // may be NULL
    int64_t *indices; // may be NULL
    int64_t out_step, out_stride;
    bool pours;       // the one output is written in whole vectors, where its bits allow
    bool checks_ties; // a second network tells ties of equal keys from those that packing made
} oar_tile;

// The search for the `k` least of a dense row, which begins with `blocks` blocks of `block`
// elements, a multiple of 64. `minima` has a vector for each, and at least 2k words in all.
typedef struct oar_shortlist {
    int64_t k, block, blocks;
    void *minima;
    int64_t *indices, capacity;
} oar_shortlist;

enum {
    OAR_TILE_LENGTH = 256,   // the longest row of a tile
    OAR_SHORTLIST_MOST = 512 // the greatest k of a shortlist
};

// A trend has a bit for each kind of step from one key of a row to the next.
enum { OAR_RISES = 1, OAR_FALLS = 2, OAR_REPEATS = 4 };

// 32-bit words serve dtypes of up to 4 bytes, and 64-bit words those of 8. Where a function takes
// `elements`, they are dense, and `row` gives only their dtype and direction.
typedef struct oar_word_kernels {
    int word_size, lanes;
    int network; // the most words that are sorted without a partition
    const oar_copy_loops *copies;

    // Widens `bounds` by the keys that it writes.
    void (*encode)(const oar_row *row, const char *elements, int64_t count, void *keys,
                   oar_key_bounds *bounds);
    // `elements` may be `keys`.
    void (*decode)(const oar_row *row, const void *keys, int64_t count, char *elements);
    // Turns keys into words in place. The first has the index `first`.
    void (*pack)(void *keys, int64_t count, int64_t first, const oar_packing *packing);
    // The same from 32-bit keys to 64-bit words, with each key as the upper half.
    void (*pack_wide)(const int32_t *keys, int64_t count, int64_t first, int index_bits,
                      int64_t *words);
    // `indices` may be `words` of 64 bits.
    void (*unpack)(const void *words, int64_t count, int index_bits, int64_t *indices);

    // The trend of `count` steps, or of enough to show disorder. Sets bit i if step i repeats a
    // key.
    int (*steps)(const oar_row *row, const char *elements, int64_t count, uint64_t *repeats);
    void (*count_from)(int64_t first, int64_t step, int64_t count, int64_t *indices);

    // Puts the words of `ranks` in their places, with lesser ones before and greater ones after.
    // With `narrows`, parts whose words lie close together are sorted in half the bits.
    void (*sort)(void *words, int64_t count, oar_ranks ranks, bool narrows);
    // Brings the words that are at most `pivot` to the front, and returns their number.
    int64_t (*partition)(void *words, int64_t count, int64_t pivot);
    // Corrects `ranks` for the bits that packing dropped. They, and one more on either side, must
    // be in place.
    void (*settle)(const oar_row *row, void *words, int64_t count, oar_ranks ranks, int index_bits);

    // For each block of [begin, end) in a dense row, the least key in each lane.
    void (*fold)(const oar_row *row, int64_t block, int64_t begin, int64_t end, void *minima);
    // Lists in rising order a few more indices than the k wanted, reading only the blocks that may
    // have them. Returns their number, or -1 if there is no room.
    int64_t (*shortlist)(const oar_row *row, const oar_shortlist *list);
    // Sets bit i where low <= key i <= high, and returns the number of keys below `low`.
    int64_t (*mark)(const oar_row *row, const char *elements, int64_t count, int64_t low,
                    int64_t high, uint64_t *marks, int64_t *marked);
    // Lists the `marked` set bits, at least one, among `count` whose indices begin at `first`.
    void (*sift)(const uint64_t *marks, int64_t first, int64_t marked, int64_t count,
                 int64_t *indices);
    void (*take)(const oar_row *row, const int64_t *indices, int64_t count, char *elements);

    // The indices of `ranks` in a dense row of at most 2 * `lanes`.
    void (*rank_few)(const oar_row *row, oar_ranks ranks, int64_t *indices);
    // Ranks up to `lanes` rows, one in each lane. Returns a bit for each row that is still to be
    // ranked, as where packing merged its keys.
    uint32_t (*rank_tile)(const oar_tile *tile);
} oar_word_kernels;

OAR_SIMD_DECLARE(const oar_word_kernels, oar_words32);
OAR_SIMD_DECLARE(const oar_word_kernels, oar_words64);

static inline int oar_bit_width(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

static inline bool oar_is_float(oar_dtype dtype) { return OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT; }

static inline uint64_t oar_element_bits(const char *data, int size, int64_t i) {
    switch (size) {
    case 1: return ((const uint8_t *)data)[i];
    case 2: return ((const uint16_t *)data)[i];
    case 4: return ((const uint32_t *)data)[i];
    default: return ((const uint64_t *)data)[i];
    }
}

static inline void oar_set_element(char *data, int size, int64_t i, uint64_t bits) {
    switch (size) {
    case 1: ((uint8_t *)data)[i] = (uint8_t)bits; break;
    case 2: ((uint16_t *)data)[i] = (uint16_t)bits; break;
    case 4: ((uint32_t *)data)[i] = (uint32_t)bits; break;
    default: ((uint64_t *)data)[i] = bits; break;
    }
}

// The key of key.h as the engine holds it: inverted to descend, and signed.
static inline int64_t oar_row_key(const oar_row *row, uint64_t bits) {
    const uint64_t invert = row->descending ? UINT64_MAX : 0;
    if (oar_dtype_size(row->dtype) == 8)
        return (int64_t)(oar_key64(bits, row->dtype) ^ invert) ^ INT64_MIN;
    return (int32_t)(oar_key32((uint32_t)bits, row->dtype) ^ invert) ^ INT32_MIN;
}

static inline int64_t oar_row_key_at(const oar_row *row, int64_t i) {
    return oar_row_key(row,
                       oar_element_bits(row->data, oar_dtype_size(row->dtype), i * row->stride));
}

// Keeps as many bits as fit of those in which the keys differ. That is all of them if the index
// covers only bits that the shift vacates, or low bits that are the same in every key.
static inline oar_packing oar_packing_for(const oar_key_bounds *bounds, int word_bits,
                                          int index_bits) {
    const uint64_t range = (uint64_t)bounds->greatest - (uint64_t)bounds->least;
    const int shift = word_bits - oar_bit_width(range | 1);
    const int constant_bits = __builtin_ctzll(bounds->bits | UINT64_C(1) << 63);
    return (oar_packing){bounds->least, shift, index_bits, shift + constant_bits >= index_bits};
}

// Elements in lines, `step` from one line to the next and `stride` along each.
typedef struct oar_lines {
    const char *data;
    int64_t step, stride;
} oar_lines;

// Copies `lines` runs of `count` elements of `size` bytes.
static inline void oar_copy_lines(const oar_copy_loops *loops, int size, int64_t lines,
                                  int64_t count, oar_lines from, oar_lines to) {
    const oar_copy_axis along = {count, from.stride * size, to.stride * size};
    const oar_copy_axis across = {lines, from.step * size, to.step * size};
    const oar_copy_block block = {from.data, (char *)to.data, to.step == 1 ? across : along,
                                  to.step == 1 ? along : across};
    if (block.inner.to == size && block.outer.from == size &&
        block.inner.extent * size >= loops->vector_bytes &&
        block.outer.extent * size >= OAR_TILE_ROW_BYTES)
        loops->transpose(&block, size);
    else
        loops->move(&(oar_copy_block){from.data, (char *)to.data, along, across}, size);
}
