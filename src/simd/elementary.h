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

VEC_INLINE vf64 v_rsqrt_f64(vf64 x) { return 1 / v_sqrt_f64(x); }

// Refining an estimate takes half the time of a root and a quotient.
VEC_INLINE vf32 v_rsqrt_f32(vf32 x) {
#if VEC_BYTES == 16
    return 1 / v_sqrt_f32(x);
#else
    const vf32 rough = v_rough_rsqrt_f32(x), miss = v_fma_f32(-(x * rough), rough, v_splat_f32(1));
    const vf32 fine =
        v_fma_f32(rough * miss, v_fma_f32(miss, v_splat_f32(0.375F), v_splat_f32(0.5F)), rough);
    if (v_is_plain_f32(x))
        return fine;
    const m32 is_normal = v_le_f32(v_splat_f32(FLT_MIN), x) & v_lt_f32(x, v_splat_f32(INFINITY));
    return v_select_f32(is_normal, fine, 1 / v_sqrt_f32(x));
#endif
}

// 2^(y * log2 |x|), whose exponent needs f64.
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
    const vf32 power =
        v_times_power_of_2_f32(v_small_exp_f32(v_narrow_f64(rest[0], rest[1])),
                               v_narrow_f64(whole[0], whole[1]) + V_EXPONENT_ROUNDER_F32);
    return v_signed_power_f32(x, y, power);
}

// `larger` + `smaller`, whose rounding error is added to `lost`.
VEC_INLINE vf64 v_sum_keeping(vf64 larger, vf64 smaller, vf64 *lost) {
    const vf64 sum = larger + smaller;
    *lost += larger - sum + smaller;
    return sum;
}

// log(x) in two parts, of which `lost` is the lesser. It is n * ln 2 + 2 * s + 2/3 * s^3 + ..., and
// these first terms need their rounding errors too.
VEC_INLINE vf64 v_long_log(vf64 x, vf64 *lost) {
    const double terms[] = {0.13199654378987458, 0.1325646757394776, 0.15386772002385324,
                            0.1818178405694926,  0.2222222252336947, 0.2857142857008082,
                            0.40000000000002295};
    const vf64 two_thirds = v_splat_f64(2.0 / 3);
    vf64 n;
    const vf64 f = v_split_for_log_f64(x, &n), sum = f + 2, inverse = 1 / sum;
    const vf64 s = f * inverse, square = s * s, cube = square * s, term = cube * two_thirds;
    const vf64 s_lost = (v_fused_f64(-s, sum, f) - s * (f - (sum - 2))) * inverse;
    const vf64 cube_lost = v_fused_f64(square, s, -cube) + v_fused_f64(s, s, -square) * s;
    vf64 rest = v_fused_f64(cube, two_thirds, -term) + (cube_lost + cube * 0x1p-54) * two_thirds;
    rest += 2 * s_lost * v_fma_f64(square + 1, square, v_splat_f64(1)) + n * 1.9082149292705877e-10;
    rest = v_fma_f64(cube * square, v_polynomial_f64(square, terms, 7), rest);
    const vf64 most = v_sum_keeping(v_sum_keeping(n * 0x1.62e42feep-1, 2 * s, &rest), term, &rest);
    *lost = v_splat_f64(0);
    return v_log_at_edges_f64(x, v_sum_keeping(most, rest, lost));
}

VEC_INLINE vf64 v_pow_f64(vf64 x, vf64 y) {
#if VEC_BYTES == 16 && !defined(VEC_NEON) // where a fused product is a call itself
    return v_replace_f64(0, x, pow, x, y);
#else
    vf64 lost, biased;
    const vf64 log_x = v_long_log(v_abs_f64(x), &lost), exponent = y * log_x;
    lost = v_select_f64(v_lt_f64(v_abs_f64(exponent), v_splat_f64(746)),
                        v_fma_f64(y, lost, v_fused_f64(y, log_x, -exponent)), v_splat_f64(0));
    const vf64 r = v_split_for_exp_f64(v_between_f64(exponent, -746, 710), &biased) + lost;
    return v_signed_power_f64(x, y, v_times_power_of_2_f64(v_small_exp_f64(r), biased));
#endif
}
