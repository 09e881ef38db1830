// Reordering the items of whole vectors. An item has 1, 2, 4, 8 or 16 bytes, which is a constant.
#pragma once

#include "simd/zip.h"

VEC_INLINE vu8 v_reverse_items(vu8 v, int size) {
    const int dwords = size < 4 ? 1 : size / 4;
#if VEC_BYTES == 16
    const vu32 d = (vu32)v;
    vu32 turned = dwords == 1   ? __builtin_shufflevector(d, d, 3, 2, 1, 0)
                  : dwords == 2 ? __builtin_shufflevector(d, d, 2, 3, 0, 1)
                                : d;
    if (size < 4)
        turned = turned << 16 | turned >> 16;
    return size == 1 ? (vu8)((vu16)turned << 8 | (vu16)turned >> 8) : (vu8)turned;
#else
    const vi32 turned = v_permute_i32((vi32)v, v_iota_i32() ^ (LANES32 - dwords));
    if (size >= 4)
        return (vu8)turned;
    const vi32 picks = (v_iota_i32() & 3) * 0x04040404 + (size == 1 ? 0x00010203 : 0x01000302);
#if VEC_BYTES == 64
    return (vu8)_mm512_shuffle_epi8((__m512i)turned, (__m512i)picks);
#else
    return (vu8)_mm256_shuffle_epi8((__m256i)turned, (__m256i)picks);
#endif
#endif
}

#if VEC_BYTES > 16
// x86 packs two vectors within each block of 16 bytes. This puts the halves of those in order.
VEC_INLINE vu8 v_order_packed(vu8 v) {
#if VEC_BYTES == 64
    return (vu8)__builtin_shufflevector((vu64)v, (vu64)v, 0, 2, 4, 6, 1, 3, 5, 7);
#else
    return (vu8)__builtin_shufflevector((vu64)v, (vu64)v, 0, 2, 1, 3);
#endif
}
#endif

// Items 0, 2, 4, ... of `low` followed by `high`.
VEC_INLINE vu8 v_even_items(vu8 low, vu8 high, int size) {
    if (size == 4)
        return (vu8)__builtin_shufflevector((vf32)low, (vf32)high, V_OF_32(V_EVEN));
    if (size == 8)
        return (vu8)__builtin_shufflevector((vf64)low, (vf64)high, V_OF_64(V_EVEN));
#if VEC_BYTES == 16
    return size == 1   ? __builtin_shufflevector(low, high, V_EVEN_16)
           : size == 2 ? (vu8)__builtin_shufflevector((vu16)low, (vu16)high, V_EVEN_8)
                       : low;
#else
    const vu32 mask = (vu32)v_splat_i32(size == 1 ? 0x00FF00FF : 0xFFFF);
#if VEC_BYTES == 64
    if (size == 16)
        return (vu8)__builtin_shufflevector((vu64)low, (vu64)high, 0, 1, 4, 5, 8, 9, 12, 13);
    const __m512i a = (__m512i)((vu32)low & mask), b = (__m512i)((vu32)high & mask);
    return v_order_packed((vu8)(size == 1 ? _mm512_packus_epi16(a, b) : _mm512_packus_epi32(a, b)));
#else
    if (size == 16)
        return (vu8)__builtin_shufflevector((vu64)low, (vu64)high, 0, 1, 4, 5);
    const __m256i a = (__m256i)((vu32)low & mask), b = (__m256i)((vu32)high & mask);
    return v_order_packed((vu8)(size == 1 ? _mm256_packus_epi16(a, b) : _mm256_packus_epi32(a, b)));
#endif
#endif
}
