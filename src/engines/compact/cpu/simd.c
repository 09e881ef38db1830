#include "engines/compact/cpu/simd.h"

#include "simd/compress.h"
#include "simd/ordered.h"

// Of 64 elements. With `runs`, it tests the bits in which each differs from the one before.
VEC_INLINE uint64_t mark_word(const char *elements, int size, uint64_t magnitude, bool runs) {
    uint64_t word = 0;
    if (size == 16) {
        for (int i = 0; i < 64; i++) {
            uint64_t parts[2];
            memcpy(parts, elements + i * 16, sizeof parts);
            word |= (uint64_t)(((parts[0] | parts[1]) & magnitude) != 0) << i;
        }
        return word;
    }
    // With its top bit turned over, 0 is the least signed integer.
    const oar_dtype type = size == 1 ? OAR_I8 : size == 2 ? OAR_I16 : size == 4 ? OAR_I32 : OAR_I64;
    const uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)); // a 1 in each element
    const vu64 least = (vu64){0} + (ones << (8 * size - 1));
#pragma GCC unroll 8
    for (int at = 0; at < 64 * size; at += VEC_BYTES) {
        const vu64 before = runs ? (vu64)v_load(elements + at - size) : (vu64){0};
        const vu64 turned = (((vu64)v_load(elements + at) ^ before) & magnitude) ^ least;
        word |= v_less_bits((vu8)least, (vu8)turned, type, false) << at / size;
    }
    return word;
}

VEC_INLINE int64_t mark_words(const char *elements, int size, uint64_t magnitude, bool runs,
                              int64_t words, uint64_t *bits) {
    int64_t found = 0;
    for (int64_t w = 0; w < words; w++) {
        const uint64_t word = bits[w] = mark_word(elements + w * 64 * size, size, magnitude, runs);
        found += __builtin_popcountll(word);
    }
    return found;
}

static int64_t mark_whole(const char *elements, oar_dtype dtype, int64_t words, uint64_t *bits) {
    const uint64_t magnitude = oar_magnitude_bits(dtype);
    switch (oar_dtype_size(dtype)) {
    case 1: return mark_words(elements, 1, UINT64_MAX, false, words, bits);
    case 2: return mark_words(elements, 2, magnitude, false, words, bits);
    case 4: return mark_words(elements, 4, magnitude, false, words, bits);
    case 8: return mark_words(elements, 8, magnitude, false, words, bits);
    default: return mark_words(elements, 16, magnitude, false, words, bits);
    }
}

static int64_t mark(const char *elements, oar_dtype dtype, int64_t count, uint64_t *bits) {
    const int64_t words = count / 64, size = oar_element_bytes(dtype);
    const int64_t found = mark_whole(elements, dtype, words, bits);
    if (count % 64 == 0)
        return found;
    char last[64 * 16] = {0};
    memcpy(last, elements + words * 64 * size, (size_t)(count % 64 * size));
    return found + mark_whole(last, dtype, 1, bits + words);
}

#define FLAG_CHANGES(type)                                                                         \
    for (int64_t i = opens; i < count; i++)                                                        \
    changes[i] = OAR_DIFFER(((const type *)elements)[i], ((const type *)elements)[i - 1],          \
                            (type)magnitude, (type)greatest)

static int64_t mark_runs(const char *elements, oar_dtype dtype, int64_t count, bool opens,
                         uint64_t *bits) {
    const uint64_t magnitude = oar_magnitude_bits(dtype), greatest = oar_greatest_distinct(dtype);
    // Labels are mostly int64, which need no more than a comparison.
    if (dtype == OAR_I64 && !opens && count % 64 == 0)
        return mark_words(elements, 8, UINT64_MAX, true, count / 64, bits);
    _Alignas(64) char changes[64 * OAR_TILE_WORDS];
    changes[0] = 1;
    switch (oar_dtype_size(dtype)) {
    case 1: FLAG_CHANGES(uint8_t); break;
    case 2: FLAG_CHANGES(uint16_t); break;
    case 4: FLAG_CHANGES(uint32_t); break;
    default: FLAG_CHANGES(uint64_t); break;
    }
    return mark(changes, OAR_BOOL, count, bits);
}

// Visits only the words that have bits. It writes `group` offsets at a time, needed or not, so that
// its branch is seldom a surprise.
VEC_INLINE void list_by_bits(const uint64_t *bits, uint32_t *offsets, int group) {
    for (uint64_t left = mark_word((const char *)bits, 8, UINT64_MAX, false); left;
         left &= left - 1) {
        const int w = __builtin_ctzll(left);
        uint64_t word = bits[w];
        uint32_t *next = offsets;
        offsets += __builtin_popcountll(word);
        do {
#pragma GCC unroll 8
            for (int i = 0; i < group; i++, word &= word - 1)
                *next++ = (uint32_t)(64 * w + (word ? __builtin_ctzll(word) : 64));
        } while (word);
    }
}

static void list_by_vectors(const uint64_t *bits, uint32_t *offsets) {
    vi32 positions = v_iota_i32();
    for (int w = 0; w < OAR_TILE_WORDS; w++) {
        uint64_t word = bits[w];
#pragma GCC unroll 8
        for (int i = 0; i < 64; i += LANES32, word >>= LANES32, positions += LANES32) {
            const uint32_t lanes = word & ((1 << LANES32) - 1);
            v_store(offsets, (vu8)v_compress_f32((vf32)positions, lanes));
            offsets += __builtin_popcount(lanes);
        }
    }
}

static void list(const uint64_t *bits, int found, uint32_t *offsets) {
    // The set bits in a word from which vectors are quicker. 16-byte ones never are.
    enum { DENSE = VEC_BYTES == 64 ? 2 : VEC_BYTES == 32 ? 4 : 65 };
    if (found >= DENSE * OAR_TILE_WORDS)
        list_by_vectors(bits, offsets);
    else if (found > 2 * OAR_TILE_WORDS)
        list_by_bits(bits, offsets, 8);
    else
        list_by_bits(bits, offsets, 4);
}

const oar_compact_loops OAR_SIMD_NAME(oar_compact_simd) = {mark, mark_runs, list};
