// Storing the result of a comparison between vectors.
#pragma once

#include "simd/items.h"

// `truth` has lanes of `size` bytes, a constant, with all bits set or none. Each becomes a byte of
// 1 or 0.
VEC_INLINE void v_store_bools(void *to, vu8 truth, int size) {
    if (size == 1)
        return v_store(to, truth & 1);
#if VEC_BYTES == 64
    const __m512i lanes = (__m512i)truth;
    const __m256i bytes = _mm256_maskz_set1_epi8(size == 2   ? _mm512_movepi16_mask(lanes)
                                                 : size == 4 ? _mm512_movepi32_mask(lanes)
                                                             : _mm512_movepi64_mask(lanes),
                                                 1);
#elif VEC_BYTES == 32
    const __m128i low = _mm256_castsi256_si128((__m256i)truth),
                  high = _mm256_extracti128_si256((__m256i)truth, 1);
    __m128i bytes = _mm_packs_epi16(low, high);
    for (int width = size / 2; width > 1; width /= 2)
        bytes = _mm_packs_epi16(bytes, bytes);
    bytes = _mm_abs_epi8(bytes);
#else
    vu8 bytes = truth & 1;
    for (int width = size; width > 1; width /= 2)
        bytes = v_even_items(bytes, bytes, 1);
#endif
    memcpy(to, &bytes, VEC_BYTES / (size_t)size);
}
