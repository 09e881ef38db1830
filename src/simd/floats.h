// Operations on floats that the compiler's vector types lack. Unless it says otherwise, each is
// exact or rounded once.
#pragma once

#include <math.h>

#include "simd/vec.h"

// The bits of a vector of floats.
typedef vu32 v_words_f32;
typedef vu64 v_words_f64;

VEC_INLINE vf32 v_abs_f32(vf32 x) { return (vf32)((vu32)x & INT32_MAX); }
VEC_INLINE vf64 v_abs_f64(vf64 x) { return (vf64)((vu64)x & INT64_MAX); }
VEC_INLINE vf32 v_copysign_f32(vf32 x, vf32 sign) {
    return (vf32)((vu32)v_abs_f32(x) | ((vu32)sign & 1U << 31));
}
VEC_INLINE vf64 v_copysign_f64(vf64 x, vf64 sign) {
    return (vf64)((vu64)v_abs_f64(x) | ((vu64)sign & (uint64_t)1 << 63));
}

// v_rough_rsqrt_f32 is good to 11 bits, for a normal number. v_rint rounds to nearest even.
// v_narrow_f64 undoes v_widen_f32 of widths.h.
#if VEC_BYTES == 64

VEC_INLINE vf32 v_sqrt_f32(vf32 x) { return _mm512_sqrt_ps(x); }
VEC_INLINE vf64 v_sqrt_f64(vf64 x) { return _mm512_sqrt_pd(x); }
VEC_INLINE vf32 v_rough_rsqrt_f32(vf32 x) { return _mm512_rsqrt14_ps(x); }
VEC_INLINE vf32 v_rint_f32(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_NINT); }
VEC_INLINE vf64 v_rint_f64(vf64 x) { return _mm512_roundscale_pd(x, _MM_FROUND_NINT); }
VEC_INLINE vf32 v_floor_f32(vf32 x) { return _mm512_floor_ps(x); }
VEC_INLINE vf64 v_floor_f64(vf64 x) { return _mm512_floor_pd(x); }
VEC_INLINE vf32 v_narrow_f64(vf64 low, vf64 high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high),
                              1);
}

#elif VEC_BYTES == 32

VEC_INLINE vf32 v_sqrt_f32(vf32 x) { return _mm256_sqrt_ps(x); }
VEC_INLINE vf64 v_sqrt_f64(vf64 x) { return _mm256_sqrt_pd(x); }
VEC_INLINE vf32 v_rough_rsqrt_f32(vf32 x) { return _mm256_rsqrt_ps(x); }
VEC_INLINE vf32 v_rint_f32(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_NINT); }
VEC_INLINE vf64 v_rint_f64(vf64 x) { return _mm256_round_pd(x, _MM_FROUND_NINT); }
VEC_INLINE vf32 v_floor_f32(vf32 x) { return _mm256_floor_ps(x); }
VEC_INLINE vf64 v_floor_f64(vf64 x) { return _mm256_floor_pd(x); }
VEC_INLINE vf32 v_narrow_f64(vf64 low, vf64 high) {
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

#else

VEC_INLINE vf32 v_sqrt_f32(vf32 x) {
    return (vf32){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}
VEC_INLINE vf64 v_sqrt_f64(vf64 x) { return (vf64){sqrt(x[0]), sqrt(x[1])}; }
// From 2^23 or 2^52 on, floats are whole.
VEC_INLINE vf32 v_rint_f32(vf32 x) {
    const vf32 size = v_abs_f32(x), whole = v_splat_f32(0x1p23F);
    return v_select_f32(v_lt_f32(size, whole), v_copysign_f32(size + whole - whole, x), x);
}
VEC_INLINE vf64 v_rint_f64(vf64 x) {
    const vf64 size = v_abs_f64(x), whole = v_splat_f64(0x1p52);
    return v_select_f64(v_lt_f64(size, whole), v_copysign_f64(size + whole - whole, x), x);
}
VEC_INLINE vf32 v_floor_f32(vf32 x) {
    const vf32 near = v_rint_f32(x);
    return v_select_f32(v_lt_f32(x, near), near - 1, near);
}
VEC_INLINE vf64 v_floor_f64(vf64 x) {
    const vf64 near = v_rint_f64(x);
    return v_select_f64(v_lt_f64(x, near), near - 1, near);
}
VEC_INLINE vf32 v_narrow_f64(vf64 low, vf64 high) {
    return (vf32){(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
}

#endif

// a * b + c with an exact product. Unlike v_fma it is so on every processor, if slowly on some.
#if VEC_BYTES > 16 || defined(VEC_NEON)
VEC_INLINE vf32 v_fused_f32(vf32 a, vf32 b, vf32 c) { return v_fma_f32(a, b, c); }
VEC_INLINE vf64 v_fused_f64(vf64 a, vf64 b, vf64 c) { return v_fma_f64(a, b, c); }
#else
VEC_INLINE vf32 v_fused_f32(vf32 a, vf32 b, vf32 c) {
    typedef double wide __attribute__((vector_size(2 * VEC_BYTES)));
    return __builtin_convertvector(__builtin_convertvector(a, wide) *
                                           __builtin_convertvector(b, wide) +
                                       __builtin_convertvector(c, wide),
                                   vf32);
}
VEC_INLINE vf64 v_fused_f64(vf64 a, vf64 b, vf64 c) {
    return (vf64){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
}
#endif

// x * 2^n for a whole n, which may reach twice as far as a normal number's exponent. `biased` is
// n + V_EXPONENT_ROUNDER, whose low bits are n + twice the exponent's bias.
#define V_EXPONENT_ROUNDER_F32 (0x1.8p23F + 254)
#define V_EXPONENT_ROUNDER_F64 (0x1.8p52 + 2046)
VEC_INLINE vf32 v_times_power_of_2_f32(vf32 x, vf32 biased) {
#if VEC_BYTES == 64
    return _mm512_scalef_ps(x, biased - V_EXPONENT_ROUNDER_F32);
#else
    const vu32 half = (vu32)biased >> 1;
    return x * (vf32)(half << 23) * (vf32)(((vu32)biased - half) << 23);
#endif
}
VEC_INLINE vf64 v_times_power_of_2_f64(vf64 x, vf64 biased) {
#if VEC_BYTES == 64
    return _mm512_scalef_pd(x, biased - V_EXPONENT_ROUNDER_F64);
#else
    const vu64 half = (vu64)biased >> 1;
    return x * (vf64)(half << 52) * (vf64)(((vu64)biased - half) << 52);
#endif
}
