// exp on vectors, equal in every bit to the scalar one of math/exp.h.
#pragma once

#include "simd/vec.h"

#define EXP_DECLARE VEC_INLINE vf32 v_exp_f32
#define EXP_WIDTH 32
#define EXP_REAL vf32
#define EXP_UINT vu32
#define EXP_CLAMP(x, low, high) v_min_f32(v_splat_f32(high), v_max_f32(v_splat_f32(low), x))
#define EXP_BITS(x) ((vu32)(x))
#define EXP_FROM_BITS(x) ((vf32)(x))
#include "math/exp_tmpl.h"

#define EXP_DECLARE VEC_INLINE vf64 v_exp_f64
#define EXP_WIDTH 64
#define EXP_REAL vf64
#define EXP_UINT vu64
#define EXP_CLAMP(x, low, high) v_min_f64(v_splat_f64(high), v_max_f64(v_splat_f64(low), x))
#define EXP_BITS(x) ((vu64)(x))
#define EXP_FROM_BITS(x) ((vf64)(x))
#include "math/exp_tmpl.h"
