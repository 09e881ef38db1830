// The logarithm on vectors, equal in every bit to the scalar one of math/log.h.
#pragma once

#include "math/log.h"
#include "simd/vec.h"

VEC_INLINE vf32 v_exponent_f32(vf32 x) {
    return __builtin_convertvector((vi32)((vu32)x >> 23), vf32);
}
// Only AVX-512 converts 64-bit integers, so the exponent becomes the last places of 2^52.
VEC_INLINE vf64 v_exponent_f64(vf64 x) {
    return (vf64)((vu64)x >> 52 | oar_f64_bits(0x1p52)) - 0x1p52;
}
VEC_INLINE vf32 v_significand_f32(vf32 x) { return (vf32)((vu32)x << 9 >> 9 | oar_f32_bits(1)); }
VEC_INLINE vf64 v_significand_f64(vf64 x) { return (vf64)((vu64)x << 12 >> 12 | oar_f64_bits(1)); }

#define LANE_TEMPLATE "math/log_tmpl.h"
#include "simd/for_vectors.h"
