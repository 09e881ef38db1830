// Finding the elements whose keys lie in a band.
#pragma once

#include "engines/rank/cpu/keys_tmpl.h"
#include "engines/rank/cpu/quicksort_tmpl.h"

enum { MARK_BITS = 64, PREFETCH_BYTES = 4096, STRIP = 4 * LANES };

VEC_INLINE void prefetch_ahead(const char *elements, int bytes) {
    UNROLLED
    for (int line = 0; line < bytes; line += 64)
        __builtin_prefetch((const void *)((uintptr_t)elements + PREFETCH_BYTES + line));
}

// A bit for each element whose key is below a band, and for each above it.
typedef struct sides {
    uint64_t below, above;
} sides;

VEC_INLINE void add_sides(sides *s, int at, vword key, vword low, vword high) {
    s->below |= (uint64_t)MASK_BITS(less(key, low)) << at;
    s->above |= (uint64_t)MASK_BITS(less(high, key)) << at;
}

// Of `count` elements, at most MARK_BITS. Missing ones count as above.
VEC_INLINE sides sides_of(const char *elements, int64_t count, word flip, vword low, vword high,
                          oar_dtype kind) {
    const int size = oar_dtype_size(kind);
    sides s = {0};
    if (count >= MARK_BITS) {
        ROLLED
        for (int strip = 0; strip < MARK_BITS; strip += STRIP) {
            UNROLLED
            for (int i = 0; i < STRIP; i += LANES)
                add_sides(&s, strip + i, load_keys(elements + (strip + i) * size, flip, kind), low,
                          high);
        }
        return s;
    }
    int at = 0;
    ROLLED
    for (; at + LANES <= count; at += LANES)
        add_sides(&s, at, load_keys(elements + at * size, flip, kind), low, high);
    if (at < count)
        add_sides(&s, at,
                  kind_key(load_few_elements(elements + at * size, count - at, kind), kind) ^ flip,
                  low, high);
    return (sides){s.below & ~(UINT64_MAX << count), s.above | UINT64_MAX << count};
}

VEC_INLINE int64_t mark_as(const oar_row *row, const char *elements, int64_t count, vword low,
                           vword high, uint64_t *marks, int64_t *marked, oar_dtype kind) {
    const int size = oar_dtype_size(kind);
    const word flip = key_flip(row, kind);
    int64_t below = 0, inside = 0;
    for (int64_t at = 0; at < count; at += MARK_BITS, marks++) {
        prefetch_ahead(elements + at * size, MARK_BITS * size);
        const sides s = sides_of(elements + at * size, count - at, flip, low, high, kind);
        *marks = ~(s.below | s.above);
        below += __builtin_popcountll(s.below);
        inside += __builtin_popcountll(*marks);
    }
    *marked = inside;
    return below;
}

static int64_t mark(const oar_row *row, const char *elements, int64_t count, int64_t low,
                    int64_t high, uint64_t *marks, int64_t *marked) {
    return WITH_KIND(row->dtype, mark_as, row, elements, count, splat((word)low), splat((word)high),
                     marks, marked);
}

// Lists the set bits, counted from `first`, and returns how many there are. It writes at least
// `least` entries and up to `at_once` too many, which leaves few branches to mispredict.
// Volatile keeps gcc from assembling vectors of them, which is slower.
VEC_INLINE int64_t list_bits(uint64_t bits, int64_t first, volatile int64_t *list, int64_t least,
                             const int at_once) {
    const int64_t count = __builtin_popcountll(bits);
    const volatile int64_t *end = list + oar_max_i64(count, least);
    do {
        UNROLLED
        for (int i = 0; i < at_once; i++, bits &= bits - 1)
            *list++ = first + __builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (list < end);
    return count;
}

VEC_INLINE void take_as(oar_row row, const int64_t *indices, int64_t count, char *elements,
                        int size) {
    for (int64_t i = 0; i < count; i++)
        oar_set_element(elements, size, i,
                        oar_element_bits(row.data, size, indices[i] * row.stride));
}

static void take(const oar_row *row, const int64_t *indices, int64_t count, char *elements) {
    WITH_SIZE(row->dtype, take_as, *row, indices, count, elements);
}

static void sift(const uint64_t *marks, int64_t first, int64_t marked, int64_t count,
                 int64_t *indices) {
    enum { AT_ONCE = 4 };
    // A quarter more than the mean of a word of marks, so that most words take the same branches.
    const int64_t usual = marked * (MARK_BITS + MARK_BITS / 4) / count;
    int64_t found = 0;
    for (; found + oar_max_i64(__builtin_popcountll(*marks), usual) + AT_ONCE <= marked;
         first += MARK_BITS)
        found += list_bits(*marks++, first, indices + found, usual, AT_ONCE);
    // What follows the last index belongs to another thread.
    for (uint64_t bits = *marks; found < marked; bits &= bits - 1) {
        for (; !bits; first += MARK_BITS)
            bits = *++marks;
        indices[found++] = first + __builtin_ctzll(bits);
    }
}

VEC_INLINE void fold_as(const oar_row *row, int64_t block, int64_t begin, int64_t end,
                        vword *minima, oar_dtype kind) {
    const int size = oar_dtype_size(kind);
    const word flip = key_flip(row, kind);
    const char *elements = row->data + begin * block * size;
    for (int64_t b = begin; b < end; b++) {
        vword least = splat(WORD_MAX);
        for (int64_t i = 0; i < block; i += STRIP, elements += STRIP * size) {
            prefetch_ahead(elements, STRIP * size);
            vword v[4];
            UNROLLED
            for (int j = 0; j < 4; j++)
                v[j] = load_keys(elements + j * LANES * size, flip, kind);
            least = lesser(least, lesser(lesser(v[0], v[1]), lesser(v[2], v[3])));
        }
        minima[b] = least;
    }
}

static void fold(const oar_row *row, int64_t block, int64_t begin, int64_t end, void *minima) {
    WITH_KIND(row->dtype, fold_as, row, block, begin, end, minima);
}

// A key that at least `k` elements do not exceed: the k-th least among some 2k of the minima.
static word find_ceiling(const vword *minima, int64_t blocks, int64_t k) {
    vword groups[2 * OAR_SHORTLIST_MOST / LANES];
    const int64_t count = oar_ceil_div(2 * k, LANES);
    for (int64_t g = 0; g < count; g++) {
        vword least = minima[g];
        for (int64_t b = g + count; b < blocks; b += count)
            least = lesser(least, minima[b]);
        groups[g] = least;
    }
    sort(groups, count * LANES, (oar_ranks){k - 1, k}, true);
    return ((const word *)groups)[k - 1];
}

// A bit for each of up to 64 blocks that has a key of at most `ceiling`.
VEC_INLINE uint64_t promising_blocks(const vword *minima, int64_t count, word ceiling) {
    uint64_t bits = 0;
    for (int64_t b = count - 1; b >= 0; b--)
        bits = 2 * bits + (MASK_BITS(less(splat(ceiling), minima[b])) != (1U << LANES) - 1);
    return bits;
}

VEC_INLINE int64_t shortlist_as(const oar_row *row, const oar_shortlist *list, word ceiling,
                                oar_dtype kind) {
    enum { AT_ONCE = 2 };
    const word flip = key_flip(row, kind);
    const oar_shortlist s = *list;
    const int64_t length = row->length, usual = s.k * 2 * MARK_BITS / length;
    int64_t found = 0;
    word high = ceiling;
    for (int64_t first = 0; first <= s.blocks; first += 64) {
        const int64_t count = oar_min_i64(s.blocks - first, 64);
        uint64_t blocks = promising_blocks((const vword *)s.minima + first, count, high);
        blocks |= count < 64 ? UINT64_C(1) << count : 0; // the rest of the row has no minima
        for (; blocks; blocks &= blocks - 1) {
            const int64_t begin = (first + __builtin_ctzll(blocks)) * s.block;
            for (int64_t at = begin, end = oar_min_i64(begin + s.block, length); at < end;
                 at += MARK_BITS) {
                const uint64_t bits = ~sides_of(row->data + at * oar_dtype_size(kind), end - at,
                                                flip, splat(WORD_MIN), splat(high), kind)
                                           .above;
                if (found + __builtin_popcountll(bits) + usual + AT_ONCE > s.capacity)
                    return -1;
                found += list_bits(bits, at, s.indices + found, usual, AT_ONCE);
            }
            // With k in hand, a later element that only ties with the ceiling cannot win.
            if (ceiling == WORD_MIN && found >= s.k)
                return found;
            high = ceiling - (found >= s.k);
        }
    }
    return found;
}

static int64_t shortlist(const oar_row *row, const oar_shortlist *list) {
    return WITH_KIND(row->dtype, shortlist_as, row, list,
                     find_ceiling(list->minima, list->blocks, list->k));
}
