// AVX2 with FMA, BMI2 and F16C. baseline.h has the contracts.
#pragma once

#include <immintrin.h>

#include "simd/lane_masks.h"

VEC_INLINE uint32_t v_bits_m32(m32 m) { return (uint32_t)_mm256_movemask_ps((__m256)m); }
VEC_INLINE uint32_t v_bits_m64(m64 m) { return (uint32_t)_mm256_movemask_pd((__m256d)m); }

VEC_INLINE vi32 v_select_i32(m32 m, vi32 yes, vi32 no) {
    return (vi32)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)m);
}
VEC_INLINE vi64 v_select_i64(m64 m, vi64 yes, vi64 no) {
    return (vi64)_mm256_blendv_pd((__m256d)no, (__m256d)yes, (__m256d)m);
}

VEC_INLINE vf32 v_min_f32(vf32 a, vf32 b) { return _mm256_min_ps(a, b); }
VEC_INLINE vf32 v_max_f32(vf32 a, vf32 b) { return _mm256_max_ps(a, b); }
VEC_INLINE vf64 v_min_f64(vf64 a, vf64 b) { return _mm256_min_pd(a, b); }
VEC_INLINE vf64 v_max_f64(vf64 a, vf64 b) { return _mm256_max_pd(a, b); }
VEC_INLINE vi32 v_min_i32(vi32 a, vi32 b) { return (vi32)_mm256_min_epi32((__m256i)a, (__m256i)b); }
VEC_INLINE vi32 v_max_i32(vi32 a, vi32 b) { return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b); }
VEC_INLINE vi64 v_min_i64(vi64 a, vi64 b) { return v_select_i64(v_lt_i64(a, b), a, b); }
VEC_INLINE vi64 v_max_i64(vi64 a, vi64 b) { return v_select_i64(v_lt_i64(b, a), a, b); }

VEC_INLINE vf32 v_fma_f32(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
VEC_INLINE vf64 v_fma_f64(vf64 a, vf64 b, vf64 c) { return _mm256_fmadd_pd(a, b, c); }

VEC_INLINE vu8 v_load_part(const void *from, int bytes) {
    const vi32 whole =
        (vi32)_mm256_maskload_epi32(from, (__m256i)(v_iota_i32() < (int32_t)(bytes >> 2)));
    if (bytes % 4 == 0)
        return (vu8)whole;
    const uint8_t *rest = (const uint8_t *)from + (bytes & ~3);
    const int last = (bytes & 3) - 1;
    const int32_t odd = rest[0] | rest[last / 2] << last / 2 * 8 | rest[last] << last * 8;
    return (vu8)(whole | ((v_iota_i32() == (int32_t)(bytes >> 2)) & odd));
}
// Masked stores are microcoded on AMD processors, and slower than two moves that overlap.
VEC_INLINE void v_store_part(void *to, int bytes, vu8 v) {
#pragma GCC unroll 5
    for (int size = 16; size > 0; size /= 2) {
        if (bytes >= size) {
            memcpy(to, &v, (size_t)size);
            memcpy((char *)to + bytes - size, (const char *)&v + bytes - size, (size_t)size);
            return;
        }
    }
}

VEC_INLINE void v_interleave(vu8 a, vu8 b, int size, vu8 *low, vu8 *high) {
    const __m256i x = (__m256i)a, y = (__m256i)b;
    *low = (vu8)(size == 1   ? _mm256_unpacklo_epi8(x, y)
                 : size == 2 ? _mm256_unpacklo_epi16(x, y)
                 : size == 4 ? _mm256_unpacklo_epi32(x, y)
                             : _mm256_unpacklo_epi64(x, y));
    *high = (vu8)(size == 1   ? _mm256_unpackhi_epi8(x, y)
                  : size == 2 ? _mm256_unpackhi_epi16(x, y)
                  : size == 4 ? _mm256_unpackhi_epi32(x, y)
                              : _mm256_unpackhi_epi64(x, y));
}

enum { WINDOW_BYTES = 16, WINDOW_IS_FAST = 1 };
VEC_INLINE vu8 v_load_window(const void *from) {
    return (vu8)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
}
VEC_INLINE vu8 v_pick_bytes(vu8 window, vu8 picks, bool pairs) {
    return (vu8)_mm256_shuffle_epi8((__m256i)window, (__m256i)picks);
}

VEC_INLINE void v_stream(void *to, vu8 v) { _mm256_stream_si256(to, (__m256i)v); }
VEC_INLINE void v_stream_fence(void) { _mm_sfence(); }

VEC_INLINE vi32 v_permute_i32(vi32 v, vi32 lanes) {
    return (vi32)_mm256_permutevar8x32_epi32((__m256i)v, (__m256i)lanes);
}

VEC_INLINE vu32 v_widen_halves(vhalves h) { return (vu32)_mm256_cvtepu16_epi32((__m128i)h); }
VEC_INLINE vhalves v_narrow_halves(vu32 v) {
    return (vhalves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)v),
                                     _mm256_extracti128_si256((__m256i)v, 1));
}

VEC_INLINE vf32 v_from_f16(vhalves h) { return _mm256_cvtph_ps((__m128i)h); }
VEC_INLINE vhalves v_to_f16(vf32 x) {
    return (vhalves)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
}

VEC_INLINE vi32 v_lookup_i32(vi32 low, vi32 high, vi32 lanes) {
    return v_select_i32(lanes << 28, v_permute_i32(high, lanes), v_permute_i32(low, lanes));
}
VEC_INLINE vi64 v_lookup_i64(vi64 low, vi64 high, vi64 lanes) {
    const vi32 twice = (vi32)_mm256_shuffle_epi32((__m256i)(lanes + lanes), 0xA0);
    return (vi64)v_lookup_i32((vi32)low, (vi32)high, twice + (v_iota_i32() & 1));
}

VEC_INLINE vu32 v_load_u8_as_u32(const uint8_t *from) {
    return (vu32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
}
