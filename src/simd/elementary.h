// The elementary functions on vectors. Their last bits differ between instruction sets, so they are
// not for what decides an index. math/elementary.cuh has the same for a GPU.
#pragma once

#include <float.h>

#include "simd/floats.h"
#include "simd/log.h"
#include "simd/widths.h"

#define LANE_TEMPLATE "math/polynomial_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "simd/elementary_tmpl.h"
#include "simd/for_vectors.h"

// In f64 these three are the C library's.
static inline double oar_erf_of_first(double x, double y) { return erf(x); }
VEC_INLINE vf64 v_erf_f64(vf64 x) { return v_replace_f64(0, x, oar_erf_of_first, x, x); }
VEC_INLINE vf64 v_atan2_f64(vf64 y, vf64 x) { return v_replace_f64(0, x, atan2, y, x); }
VEC_INLINE vf64 v_pow_f64(vf64 x, vf64 y) { return v_replace_f64(0, x, pow, x, y); }

// The polynomial fits -log(erfc(a)) / a - 1.
VEC_INLINE vf32 v_erf_f32(vf32 x) {
    const double terms[] = {-9.388222e-06, 0.00011886361,  -0.0006373708,
                            0.0016756874,  -0.00016951175, -0.01914782,
                            0.102776304,   0.63661957,     0.12837917};
    const vf32 a = v_min_f32(v_splat_f32(4), v_abs_f32(x));
    return v_copysign_f32(v_bounded_expm1_f32(-v_fma_f32(a, v_polynomial_f32(a, terms, 9), a)), x);
}

VEC_INLINE vf32 v_atan2_f32(vf32 y, vf32 x) {
    const double terms[] = {0.0029203598, -0.01636652, 0.043209426, -0.075519934,
                            0.10665893,   -0.14211024, 0.19993769,  -0.33333153};
    const vf32 across = v_abs_f32(x), up = v_abs_f32(y);
    const m32 steep = v_lt_f32(across, up);
    const vf32 longer = v_select_f32(steep, up, across);
    const vf32 t = v_select_f32(steep, across, up) /
                   v_select_f32(v_eq_f32(longer, (vf32){0}), v_splat_f32(1), longer);
    vf32 angle = v_fma_f32(t * t * t, v_polynomial_f32(t * t, terms, 8), t);
    angle = v_select_f32(steep, (float)M_PI_2 - angle, angle);
    angle = v_select_f32(v_lt_i32((vi32)x, (vi32){0}), (float)M_PI - angle, angle);
    return v_or_else_f32(v_eq_f32(angle, angle), v_copysign_f32(angle, y), atan2, y, x);
}

// 2^(y * log2 |x|), whose exponent needs f64. The C library settles all that gives NaN so.
VEC_INLINE vf32 v_pow_f32(vf32 x, vf32 y) {
    const double terms[] = {0.3407139976906581, 0.41167366555365853, 0.5770835675908139,
                            0.9617966734437802, 2.8853900817899927};
    vf32 n;
    const vf32 size = v_abs_f32(x), f = v_split_for_log_f32(size, &n);
    n = v_log_at_edges_f32(size, n);
    vf64 whole[2], rest[2];
    for (int high = 0; high < 2; high++) {
        const vf64 wide = v_widen_f32(f, high), s = wide / (wide + 2);
        const vf64 log2_x = v_fma_f64(s, v_polynomial_f64(s * s, terms, 5), v_widen_f32(n, high));
        const vf64 exponent = v_between_f64(log2_x * v_widen_f32(y, high), -160, 160);
        whole[high] = v_rint_f64(exponent);
        rest[high] = (exponent - whole[high]) * M_LN2;
    }
    vf32 power = v_times_power_of_2_f32(v_small_exp_f32(v_narrow_f64(rest[0], rest[1])),
                                        v_narrow_f64(whole[0], whole[1]) + V_EXPONENT_ROUNDER_F32);
    const m32 is_whole = v_eq_f32(v_rint_f32(y), y);
    const m32 is_odd = is_whole & v_not_m32(v_eq_f32(v_rint_f32(y / 2), y / 2));
    const m32 usual = v_eq_f32(power, power) & v_lt_f32(size, v_splat_f32(INFINITY));
    power = v_select_f32(is_odd, v_copysign_f32(power, x), power);
    power = v_select_f32(is_whole | v_le_f32((vf32){0}, x), power, v_splat_f32(NAN));
    return v_or_else_f32(usual, power, pow, x, y);
}
