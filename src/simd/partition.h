// Splitting a vector by a mask, as the step of a quicksort.
//
// v_partition_* stores the lanes of `mask` in their order from `left` on, and the others so that
// they end at `right`. It may spoil the rest of the vector that begins at `left` and of the one
// that ends at `right`; these two must be the same or lie apart. It returns the number of the
// former.
#pragma once

#include "simd/partition_table.h"
#include "simd/vec.h"

#if VEC_BYTES == 64

VEC_INLINE int v_partition_i32(m32 mask, vi32 v, int32_t *left, int32_t *right) {
    // Compressing straight to memory is microcoded on Zen 4.
    const int count = __builtin_popcount(mask);
    v_store(left, (vu8)_mm512_mask_compress_epi32((__m512i)v, mask, (__m512i)v));
    _mm512_mask_storeu_epi32(right - LANES32 + count, (m32)(0xFFFFU >> count),
                             _mm512_mask_compress_epi32((__m512i)v, v_not_m32(mask), (__m512i)v));
    return count;
}

VEC_INLINE int v_partition_i64(m64 mask, vi64 v, int64_t *left, int64_t *right) {
    const vi64 order = (vi64)v_splat_i32((int32_t)v_partition_orders[mask]);
    const vu8 split =
        (vu8)_mm512_permutexvar_epi64((__m512i)((vu64)order >> (vu64)v_iota_i64() * 4), (__m512i)v);
    v_store(left, split);
    v_store(right - LANES64, split);
    return __builtin_popcount(mask);
}

#elif VEC_BYTES == 32 || defined(VEC_NEON)

VEC_INLINE int v_partition_i32(m32 mask, vi32 v, int32_t *left, int32_t *right) {
    const uint32_t bits = v_bits_m32(mask);
    const vi32 order = v_splat_i32((int32_t)v_partition_orders[bits]);
    const vu8 split = (vu8)v_permute_i32(v, order >> v_iota_i32() * 4);
    v_store(left, split);
    v_store(right - LANES32, split);
    return __builtin_popcount(bits);
}

VEC_INLINE int v_partition_i64(m64 mask, vi64 v, int64_t *left, int64_t *right) {
#if VEC_BYTES == 32
    static const vi32 orders[16] = {
        {0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3, 4, 5, 6, 7}, {2, 3, 0, 1, 4, 5, 6, 7},
        {0, 1, 2, 3, 4, 5, 6, 7}, {4, 5, 0, 1, 2, 3, 6, 7}, {0, 1, 4, 5, 2, 3, 6, 7},
        {2, 3, 4, 5, 0, 1, 6, 7}, {0, 1, 2, 3, 4, 5, 6, 7}, {6, 7, 0, 1, 2, 3, 4, 5},
        {0, 1, 6, 7, 2, 3, 4, 5}, {2, 3, 6, 7, 0, 1, 4, 5}, {0, 1, 2, 3, 6, 7, 4, 5},
        {4, 5, 6, 7, 0, 1, 2, 3}, {0, 1, 4, 5, 6, 7, 2, 3}, {2, 3, 4, 5, 6, 7, 0, 1},
        {0, 1, 2, 3, 4, 5, 6, 7}};
    const uint32_t bits = v_bits_m64(mask);
    const vu8 split = (vu8)v_permute_i32((vi32)v, orders[bits]);
    v_store(left, split);
    v_store(right - LANES64, split);
    return __builtin_popcount(bits);
#else
    return v_partition_i32((m32)mask, (vi32)v, (int32_t *)left, (int32_t *)right) >> 1;
#endif
}

#else

VEC_INLINE int v_partition_i32(m32 mask, vi32 v, int32_t *left, int32_t *right) {
    int64_t count = 0;
    for (int lane = 0; lane < LANES32; lane++) {
        left[count] = right[count - lane - 1] = v[lane];
        count -= mask[lane];
    }
    return (int)count;
}

VEC_INLINE int v_partition_i64(m64 mask, vi64 v, int64_t *left, int64_t *right) {
    int64_t count = 0;
    for (int lane = 0; lane < LANES64; lane++) {
        left[count] = right[count - lane - 1] = v[lane];
        count -= mask[lane];
    }
    return (int)count;
}

#endif
