// Conversions between lanes of 32 bits and of other widths.
#pragma once

#include "simd/items.h"

// v_truncate_f32 and v_truncate_f64 round toward zero. NaN and all that is out of range give
// INT32_MIN.
//
// v_saturate_to_16 and v_saturate_to_8 clamp the lanes of 2 or 4 vectors into one.
//
// v_widen_i32, v_widen_f32 and v_widen_to_f64 convert the low or the high half of the lanes.
//
// v_load_signed loads LANES32 integers of 1 or 2 bytes.
#if VEC_BYTES == 64

VEC_INLINE vi32 v_truncate_f32(vf32 x) { return (vi32)_mm512_cvttps_epi32(x); }
VEC_INLINE vi32 v_truncate_f64(vf64 low, vf64 high) {
    return (vi32)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvttpd_epi32(low)),
                                    _mm512_cvttpd_epi32(high), 1);
}
VEC_INLINE vu8 v_saturate_to_16(const vi32 v[2], bool is_signed) {
    const __m512i a = (__m512i)v[0], b = (__m512i)v[1];
    return v_order_packed((vu8)(is_signed ? _mm512_packs_epi32(a, b) : _mm512_packus_epi32(a, b)));
}
VEC_INLINE vu8 v_saturate_to_8(const vi32 v[4], bool is_signed) {
    const __m512i a = _mm512_packs_epi32((__m512i)v[0], (__m512i)v[1]),
                  b = _mm512_packs_epi32((__m512i)v[2], (__m512i)v[3]);
    return (vu8)v_permute_i32(
        (vi32)(is_signed ? _mm512_packs_epi16(a, b) : _mm512_packus_epi16(a, b)),
        (v_iota_i32() & 3) * 4 + (v_iota_i32() >> 2));
}
VEC_INLINE vi64 v_widen_i32(vi32 v, bool high) {
    return (vi64)_mm512_cvtepi32_epi64(high ? _mm512_extracti64x4_epi64((__m512i)v, 1)
                                            : _mm512_castsi512_si256((__m512i)v));
}
VEC_INLINE vf64 v_widen_to_f64(vi32 v, bool high) {
    return _mm512_cvtepi32_pd(high ? _mm512_extracti64x4_epi64((__m512i)v, 1)
                                   : _mm512_castsi512_si256((__m512i)v));
}
VEC_INLINE vf64 v_widen_f32(vf32 v, bool high) {
    return _mm512_cvtps_pd(high ? _mm512_extractf32x8_ps(v, 1) : _mm512_castps512_ps256(v));
}
VEC_INLINE vi32 v_load_signed(const void *from, int size) {
    return (vi32)(size == 1 ? _mm512_cvtepi8_epi32(_mm_loadu_si128(from))
                            : _mm512_cvtepi16_epi32(_mm256_loadu_si256(from)));
}

#elif VEC_BYTES == 32

VEC_INLINE vi32 v_truncate_f32(vf32 x) { return (vi32)_mm256_cvttps_epi32(x); }
VEC_INLINE vi32 v_truncate_f64(vf64 low, vf64 high) {
    return (vi32)_mm256_set_m128i(_mm256_cvttpd_epi32(high), _mm256_cvttpd_epi32(low));
}
VEC_INLINE vu8 v_saturate_to_16(const vi32 v[2], bool is_signed) {
    const __m256i a = (__m256i)v[0], b = (__m256i)v[1];
    return v_order_packed((vu8)(is_signed ? _mm256_packs_epi32(a, b) : _mm256_packus_epi32(a, b)));
}
VEC_INLINE vu8 v_saturate_to_8(const vi32 v[4], bool is_signed) {
    const __m256i a = _mm256_packs_epi32((__m256i)v[0], (__m256i)v[1]),
                  b = _mm256_packs_epi32((__m256i)v[2], (__m256i)v[3]);
    return (vu8)v_permute_i32(
        (vi32)(is_signed ? _mm256_packs_epi16(a, b) : _mm256_packus_epi16(a, b)),
        (vi32){0, 4, 1, 5, 2, 6, 3, 7});
}
VEC_INLINE vi64 v_widen_i32(vi32 v, bool high) {
    return (vi64)_mm256_cvtepi32_epi64(high ? _mm256_extracti128_si256((__m256i)v, 1)
                                            : _mm256_castsi256_si128((__m256i)v));
}
VEC_INLINE vf64 v_widen_to_f64(vi32 v, bool high) {
    return _mm256_cvtepi32_pd(high ? _mm256_extracti128_si256((__m256i)v, 1)
                                   : _mm256_castsi256_si128((__m256i)v));
}
VEC_INLINE vf64 v_widen_f32(vf32 v, bool high) {
    return _mm256_cvtps_pd(high ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v));
}
VEC_INLINE vi32 v_load_signed(const void *from, int size) {
    return (vi32)(size == 1 ? _mm256_cvtepi8_epi32(_mm_loadl_epi64(from))
                            : _mm256_cvtepi16_epi32(_mm_loadu_si128(from)));
}

#else

VEC_INLINE vi32 v_truncate_f32(vf32 x) {
    const vf32 least = v_splat_f32(-0x1p31F);
    return __builtin_convertvector(v_select_f32(v_lt_f32(least, x) & v_lt_f32(x, -least), x, least),
                                   vi32);
}
VEC_INLINE vi32 v_truncate_f64(vf64 low, vf64 high) {
    const vf64 least = v_splat_f64(-0x1p31);
    low = v_select_f64(v_lt_f64(least, low) & v_lt_f64(low, -least), low, least);
    high = v_select_f64(v_lt_f64(least, high) & v_lt_f64(high, -least), high, least);
    return (vi32){(int32_t)low[0], (int32_t)low[1], (int32_t)high[0], (int32_t)high[1]};
}
VEC_INLINE vu8 v_clamp_pair(const vi32 v[2], int bits, bool is_signed) {
    const vi32 least = v_splat_i32(is_signed ? -(1 << (bits - 1)) : 0),
               most = least + ((1 << bits) - 1);
    return v_even_items((vu8)v_min_i32(v_max_i32(v[0], least), most),
                        (vu8)v_min_i32(v_max_i32(v[1], least), most), 2);
}
VEC_INLINE vu8 v_saturate_to_16(const vi32 v[2], bool is_signed) {
    return v_clamp_pair(v, 16, is_signed);
}
VEC_INLINE vu8 v_saturate_to_8(const vi32 v[4], bool is_signed) {
    return v_even_items(v_clamp_pair(v, 8, is_signed), v_clamp_pair(v + 2, 8, is_signed), 1);
}
VEC_INLINE vi64 v_widen_i32(vi32 v, bool high) { return (vi64){v[2 * high], v[2 * high + 1]}; }
VEC_INLINE vf64 v_widen_to_f64(vi32 v, bool high) { return (vf64){v[2 * high], v[2 * high + 1]}; }
VEC_INLINE vf64 v_widen_f32(vf32 v, bool high) { return (vf64){v[2 * high], v[2 * high + 1]}; }
VEC_INLINE vi32 v_load_signed(const void *from, int size) {
    const int8_t *bytes = from;
    const int16_t *halves = from;
    return size == 1 ? (vi32){bytes[0], bytes[1], bytes[2], bytes[3]}
                     : (vi32){halves[0], halves[1], halves[2], halves[3]};
}

#endif
