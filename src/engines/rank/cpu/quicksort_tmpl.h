// A quicksort in place that skips the parts without a wanted rank, and so selects as well.
#pragma once

#include "engines/rank/cpu/pivot.h"
#include "engines/rank/cpu/shorts.h"
#include "engines/rank/cpu/word_vec.h"

#include "engines/rank/cpu/network_tmpl.h"

enum { BATCH_VECTORS = 4, BATCH = BATCH_VECTORS * LANES };

// For more words than `whole` vectors hold. A vector that would pass the end is read from further
// back, and its lanes that an earlier vector has too become padding.
VEC_INLINE void sort_in_vectors(word *words, int64_t length, const int count, const int whole) {
    const int64_t last = length - LANES;
    vword v[MOST_VECTORS];
    UNROLLED
    for (int i = 0; i < count; i++) {
        v[i] = load(words + (i < whole ? i * LANES : oar_min_i64(i * LANES, last)));
        if (i >= whole)
            v[i] = choose(less(iota() + (word)last, splat(i * LANES)), splat(WORD_MAX), v[i]);
    }
    sort_vectors(v, count);
    UNROLLED
    for (int i = count - 1; i >= 0; i--) {
        const int64_t at = i < whole ? i * LANES : oar_min_i64(i * LANES, last);
        store(words + at, i < whole ? v[i] : rotate(v[i], i * LANES - at));
    }
}

static __attribute__((noinline)) void sort_by_network(word *words, int64_t length) {
    if (length > LANES) {
        WITH_COUNT(length, sort_in_vectors, words, length);
    } else if (length > 1) {
        const int bytes = (int)length * WORD_SIZE;
        vword v = choose(less(iota(), splat((word)length)), (vword)v_load_part(words, bytes),
                         splat(WORD_MAX));
        sort_vectors(&v, 1);
        v_store_part(words, bytes, (vu8)v);
    }
}

// The gap [left, right) between the words placed so far.
typedef struct opening {
    word *left, *right;
} opening;

VEC_INLINE void place(opening *g, vword v, vword above) {
    const int64_t count = WORD(partition)(less(v, above), v, g->left, g->right);
    g->left += count;
    g->right += count - LANES;
}

static int64_t partition_few(word *words, int64_t count, word pivot) {
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++) {
        const word w = words[i];
        words[i] = words[left];
        words[left] = w;
        left += w <= pivot;
    }
    return left;
}

// A batch from either end waits in registers. That opens gaps, and reading on at the narrower one
// keeps both wide enough for whole vectors.
static int64_t partition(void *opaque, int64_t count, int64_t pivot) {
    word *const words = opaque;
    if (pivot == WORD_MAX)
        return count;
    if (count < 2 * BATCH + LANES)
        return partition_few(words, count, (word)pivot);
    const vword above = splat((word)(pivot + 1));
    vword held[2 * BATCH_VECTORS];
    UNROLLED
    for (int i = 0; i < BATCH_VECTORS; i++) {
        held[i] = load(words + i * LANES);
        held[BATCH_VECTORS + i] = load(words + count - BATCH + i * LANES);
    }
    opening g = {words, words + count};
    const word *next = words + BATCH, *end = words + count - BATCH;

    // First the words beyond a whole number of vectors. The lanes past them count as the least
    // word, so they go left, where they are written over.
    const int64_t odd = count % LANES;
    const vword first = choose(less(iota(), splat((word)odd)), load(next), splat(WORD_MIN));
    place(&g, first, above);
    g.left -= LANES - odd;
    next += odd;

    while ((end - next) % BATCH) {
        const bool from_left = next - g.left < LANES;
        const vword v = load(from_left ? next : end - LANES);
        next += from_left ? LANES : 0;
        end -= from_left ? 0 : LANES;
        place(&g, v, above);
    }
    while (next != end) {
        // A mask of ones or zeros: the side is as unpredictable as the data, so it must not branch.
        const int64_t from_left = -(int64_t)(next - g.left <= BATCH);
        const word *from = end - BATCH + ((next - end + BATCH) & from_left);
        next += BATCH & from_left;
        end -= BATCH & ~from_left;
        // The batch that has waited longest is placed, so that no choice of side waits for a load.
        vword oldest[BATCH_VECTORS];
        UNROLLED
        for (int i = 0; i < BATCH_VECTORS; i++) {
            oldest[i] = held[i];
            held[i] = held[BATCH_VECTORS + i];
            held[BATCH_VECTORS + i] = load(from + i * LANES);
        }
        UNROLLED
        for (int i = 0; i < BATCH_VECTORS; i++)
            place(&g, oldest[i], above);
    }
    UNROLLED
    for (int i = 0; i < 2 * BATCH_VECTORS; i++)
        place(&g, held[i], above);
    return g.left - words;
}

// The median of the medians of three vectors, taken from the thirds of the words.
VEC_INLINE word sample_pivot(const word *words, int64_t count, uint64_t *random) {
    const int64_t third = count / 3;
    vword v[3];
    UNROLLED
    for (int i = 0; i < 3; i++)
        v[i] = load(words + i * third + oar_random_below(random, third - LANES));
    exchange(&v[0], &v[1]);
    vword medians = greater(v[0], lesser(v[1], v[2]));
    sort_vectors(&medians, 1);
    return medians[LANES / 2];
}

// Words within this of each other fit in half the bits.
#define NARROW_RANGE (UINT64_C(1) << WORD_BITS / 2)

enum { LEAST_NARROWED = 4 * LANES }; // fewer words are sorted sooner than narrowed and widened

VEC_INLINE uint64_t range_of(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }

// Finds the part's true bounds if three of its words are equal, or if they would fit narrow words
// while the bounds are too wide for the next four partitions to show that.
VEC_INLINE void tighten(const word *first, int64_t count, oar_part *part) {
    const word a = first[0], b = first[count / 2], c = first[count - 1];
    const uint64_t seen =
        range_of(oar_min_i64(oar_min_i64(a, b), c), oar_max_i64(oar_max_i64(a, b), c));
    if (seen > 0 && (seen >= NARROW_RANGE || range_of(part->low, part->high) < 16 * NARROW_RANGE))
        return;
    vword least = load(first + count - LANES), greatest = least;
    int64_t i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        vword low = load(first + i), high = load(first + i + LANES);
        exchange(&low, &high);
        least = lesser(least, low), greatest = greater(greatest, high);
    }
    const vword odd = load(first + oar_min_i64(i, count - LANES));
    least = lesser(least, odd), greatest = greater(greatest, odd);
    UNROLLED
    for (int step = 0; step < __builtin_ctz(LANES); step++) {
        least = lesser(least, swap_lanes(least, 1 << step));
        greatest = greater(greatest, swap_lanes(greatest, 1 << step));
    }
    part->low = least[0], part->high = greatest[0];
}

// Sorts words within NARROW_RANGE of `least` in half the bits. False if they are too many.
static bool sort_narrowed(word *words, int64_t count, word least, oar_ranks ranks) {
#if WORD_BITS == 32
    if (count > 2 * NETWORK_WORDS)
        return false;
    OAR_SIMD_NAME(oar_sort_as_shorts)(words, count, least);
#else
    // In place: narrowing goes forwards and widening backwards.
    const uint64_t middle = (uint64_t)least + NARROW_RANGE / 2;
    int32_t *narrow = (int32_t *)words;
    const int64_t whole = count - count % LANES32;
    for (int64_t i = 0; i < whole; i += LANES32) {
        vf32 even, odd;
        v_unzip_f32((vf32)load(words + i), (vf32)load(words + i + LANES), &even, &odd);
        v_store(narrow + i, (vu8)((vu32)even - (uint32_t)middle));
    }
    for (int64_t i = whole; i < count; i++)
        narrow[i] = (int32_t)((uint64_t)words[i] - middle);
    OAR_SIMD_NAME(oar_words32).sort(narrow, count, ranks, true);
    for (int64_t i = count - 1; i >= whole; i--)
        words[i] = (word)((uint64_t)narrow[i] + middle);
    for (int64_t i = whole - LANES32; i >= 0; i -= LANES32) {
        vf32 low, high;
        v_zip_f32((vf32)((vu32)v_load(narrow + i) ^ 0x80000000), (vf32){0}, &low, &high);
        store(words + i, (vword)((vuword)low + (uword)least));
        store(words + i + LANES, (vword)((vuword)high + (uword)least));
    }
#endif
    return true;
}

typedef struct goal {
    oar_ranks ranks;
    bool narrows;
} goal;

// The part comes as numbers: a struct would be copied through memory, and stall each call.
static void sort_part(word *words, int64_t begin, int64_t end, int64_t low, int64_t high,
                      const goal *wanted, int samples_left, uint64_t random) {
    const oar_ranks ranks = wanted->ranks;
    oar_part part = {begin, end, low, high};
    while (oar_part_needs_work(&part, ranks)) {
        word *const first = words + part.begin;
        const int64_t count = part.end - part.begin;
        if (count > LEAST_NARROWED && wanted->narrows) {
            tighten(first, count, &part);
            const oar_ranks inside = {ranks.begin - part.begin, ranks.end - part.begin};
            if (part.low == part.high || (range_of(part.low, part.high) < NARROW_RANGE &&
                                          sort_narrowed(first, count, (word)part.low, inside)))
                return;
        }
        if (count <= NETWORK_WORDS) {
            sort_by_network(first, count);
            return;
        }
        // After too many poor samples, halving the range of values ends within WORD_BITS levels.
        const int64_t pivot = samples_left-- > 0
                                  ? oar_part_pivot(&part, sample_pivot(first, count, &random))
                                  : part.low + (int64_t)(range_of(part.low, part.high) / 2);
        const int64_t middle = part.begin + partition(first, count, pivot);
        const oar_part left = {part.begin, middle, part.low, pivot},
                       right = {middle, part.end, pivot + 1, part.high};
        // Recursing into the shorter side keeps the stack shallow.
        const bool left_first = middle - part.begin <= count / 2;
        const oar_part shorter = left_first ? left : right;
        sort_part(words, shorter.begin, shorter.end, shorter.low, shorter.high, wanted,
                  samples_left, ~random);
        part = left_first ? right : left;
    }
}

static void sort(void *words, int64_t count, oar_ranks ranks, bool narrows) {
    if (count <= LEAST_NARROWED)
        sort_by_network(words, count);
    else
        sort_part(words, 0, count, WORD_MIN, WORD_MAX, &(goal){ranks, narrows},
                  2 * oar_bit_width((uint64_t)count), (uint64_t)count);
}
