// Vectors whose blocks of 16 bytes lie apart in memory: block i at base + offsets[i * step].
#pragma once

#include "simd/vec.h"

// Transposes the square of items that each block of 16 / `size` vectors holds.
VEC_INLINE void v_transpose_within_blocks(vu8 *rows, int size) {
    const int side = 16 / size;
    vu8 mixed[16];
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
#pragma GCC unroll 8
        for (int i = 0; i < side / 2; i++)
            v_interleave(rows[i], rows[i + side / 2], size, &mixed[2 * i], &mixed[2 * i + 1]);
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            rows[i] = mixed[i];
    }
}

#if VEC_BYTES == 64

VEC_INLINE vu8 v_load_blocks(const char *base, const int64_t *offsets, int step) {
    __m512i v = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(base + offsets[0])));
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const void *)(base + offsets[step])), 1);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const void *)(base + offsets[2 * step])), 2);
    return (vu8)_mm512_inserti32x4(v, _mm_loadu_si128((const void *)(base + offsets[3 * step])), 3);
}
VEC_INLINE void v_store_blocks(char *base, const int64_t *offsets, int step, vu8 v) {
    _mm_storeu_si128((void *)(base + offsets[0]), _mm512_castsi512_si128((__m512i)v));
    _mm_storeu_si128((void *)(base + offsets[step]), _mm512_extracti32x4_epi32((__m512i)v, 1));
    _mm_storeu_si128((void *)(base + offsets[2 * step]), _mm512_extracti32x4_epi32((__m512i)v, 2));
    _mm_storeu_si128((void *)(base + offsets[3 * step]), _mm512_extracti32x4_epi32((__m512i)v, 3));
}

// Transposes the blocks of a square of vectors as it loads them from base + offsets[i * step]. Half
// vectors cross fewer lines, and joining them takes the place of a round of shuffles.
VEC_INLINE void v_load_transposed_blocks(const char *base, const int64_t *offsets, int step,
                                         vu8 *v) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m512i pairs[2];
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++) {
            const char *from = base + 32 * half;
            pairs[i] = _mm512_inserti64x4(
                _mm512_castsi256_si512(
                    _mm256_loadu_si256((const void *)(from + offsets[2 * i * step]))),
                _mm256_loadu_si256((const void *)(from + offsets[(2 * i + 1) * step])), 1);
        }
        v[2 * half] = (vu8)_mm512_shuffle_i64x2(pairs[0], pairs[1], 0x88);
        v[2 * half + 1] = (vu8)_mm512_shuffle_i64x2(pairs[0], pairs[1], 0xDD);
    }
}

#elif VEC_BYTES == 32

VEC_INLINE vu8 v_load_blocks(const char *base, const int64_t *offsets, int step) {
    return (vu8)_mm256_loadu2_m128i((const void *)(base + offsets[step]),
                                    (const void *)(base + offsets[0]));
}
VEC_INLINE void v_store_blocks(char *base, const int64_t *offsets, int step, vu8 v) {
    _mm256_storeu2_m128i((void *)(base + offsets[step]), (void *)(base + offsets[0]), (__m256i)v);
}
VEC_INLINE void v_load_transposed_blocks(const char *base, const int64_t *offsets, int step,
                                         vu8 *v) {
    v[0] = v_load_blocks(base, offsets, step);
    v[1] = v_load_blocks(base + 16, offsets, step);
}

#else

VEC_INLINE vu8 v_load_blocks(const char *base, const int64_t *offsets, int step) {
    return v_load(base + offsets[0]);
}
VEC_INLINE void v_store_blocks(char *base, const int64_t *offsets, int step, vu8 v) {
    v_store(base + offsets[0], v);
}
VEC_INLINE void v_load_transposed_blocks(const char *base, const int64_t *offsets, int step,
                                         vu8 *v) {
    v[0] = v_load_blocks(base, offsets, step);
}

#endif
