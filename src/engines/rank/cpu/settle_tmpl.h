// Ordering the words that tie because packing dropped bits of their keys.
#pragma once

#include "engines/rank/cpu/keys_tmpl.h"
#include "engines/rank/cpu/quicksort_tmpl.h"

enum { INSERTION_WORDS = 12 };

VEC_INLINE bool tied(word a, word b, word mask) { return (a | mask) == (b | mask); }

// The first i in [begin, end - 1) at which words i and i + 1 tie though their elements differ.
VEC_INLINE int64_t find_conflict_as(const oar_row *row, const word *words, int64_t begin,
                                    int64_t end, word mask, int size) {
    const char *data = row->data;
    const int64_t stride = row->stride;
    int64_t i = begin;
    for (; i + LANES < end; i += LANES) {
        uint32_t ties = MASK_BITS(equal(load(words + i) | mask, load(words + i + 1) | mask));
        for (; ties; ties &= ties - 1) {
            const word *pair = words + i + __builtin_ctz(ties);
            if (oar_element_bits(data, size, (pair[0] & mask) * stride) !=
                oar_element_bits(data, size, (pair[1] & mask) * stride))
                return pair - words;
        }
    }
    for (; i + 1 < end; i++)
        if (tied(words[i], words[i + 1], mask) &&
            oar_element_bits(data, size, (words[i] & mask) * stride) !=
                oar_element_bits(data, size, (words[i + 1] & mask) * stride))
            return i;
    return end;
}

static int64_t find_conflict(const oar_row *row, const word *words, int64_t begin, int64_t end,
                             word mask) {
    const int size = oar_dtype_size(row->dtype);
    return size == WORD_SIZE ? find_conflict_as(row, words, begin, end, mask, WORD_SIZE)
                             : find_conflict_as(row, words, begin, end, mask, size);
}

static void insert_by_keys(const oar_row *row, word *words, int64_t count, word mask) {
    int64_t keys[INSERTION_WORDS];
    for (int64_t i = 0; i < count; i++) {
        const word w = words[i];
        const int64_t key = oar_row_key_at(row, w & mask);
        int64_t at = i;
        for (; at > 0 && (keys[at - 1] > key || (keys[at - 1] == key && words[at - 1] > w)); at--) {
            keys[at] = keys[at - 1];
            words[at] = words[at - 1];
        }
        keys[at] = key;
        words[at] = w;
    }
}

static void settle_packed(const oar_row *row, word *words, int64_t count, oar_ranks ranks,
                          int index_bits, int shift);

// Packs words that all tie anew, with the bits in which their keys differ, and sorts those. They
// were last packed with `shift`.
static void sort_tie(const oar_row *row, word *words, int64_t count, oar_ranks ranks,
                     int index_bits, int shift) {
    const word mask = low_bits(index_bits);
    if (count <= INSERTION_WORDS) {
        insert_by_keys(row, words, count, mask);
        return;
    }
    oar_key_bounds bounds = {INT64_MAX, INT64_MIN, .bits = 1};
    for (int64_t i = 0; i < count; i++) {
        const int64_t key = oar_row_key_at(row, words[i] & mask);
        bounds.least = oar_min_i64(bounds.least, key);
        bounds.greatest = oar_max_i64(bounds.greatest, key);
    }
    if (bounds.least == bounds.greatest) // zeros of both signs, or NaNs
        return;
    const oar_packing packing = oar_packing_for(&bounds, WORD_BITS, index_bits);
    if (packing.shift <= shift) // the keys have changed, and might never narrow
        return;
    for (int64_t i = 0; i < count; i++) {
        const word index = words[i] & mask;
        words[i] = pack_vector(splat((word)oar_row_key_at(row, index)), splat(index), packing)[0];
    }
    sort(words, count, (oar_ranks){ranks.begin - 1, ranks.end + 1}, true);
    if (!packing.exact)
        settle_packed(row, words, count, ranks, index_bits, packing.shift);
}

static void settle_packed(const oar_row *row, word *words, int64_t count, oar_ranks ranks,
                          int index_bits, int shift) {
    const word mask = low_bits(index_bits);
    // A tie across either end of the ranks brings in all its words.
    int64_t begin = ranks.begin, end = ranks.end;
    if (begin > 0 && tied(words[begin - 1], words[begin], mask)) {
        const word least = words[begin] & ~mask;
        begin = least == WORD_MIN ? 0 : partition(words, begin, least - 1);
    }
    if (end < count && tied(words[end - 1], words[end], mask))
        end += partition(words + end, count - end, words[end] | mask);

    for (int64_t at; (at = find_conflict(row, words, begin, end, mask)) < end;) {
        int64_t first = at, last = at + 2;
        while (first > begin && tied(words[first - 1], words[at], mask))
            first--;
        while (last < end && tied(words[last], words[at], mask))
            last++;
        const oar_ranks inside = {oar_max_i64(ranks.begin, first) - first,
                                  oar_min_i64(ranks.end, last) - first};
        sort_tie(row, words + first, last - first, inside, index_bits, shift);
        begin = last;
    }
}

static void settle(const oar_row *row, void *words, int64_t count, oar_ranks ranks,
                   int index_bits) {
    settle_packed(row, words, count, ranks, index_bits, -1);
}
