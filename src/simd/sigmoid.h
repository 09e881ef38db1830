// A fast sigmoid, whose last bits differ between instruction sets: not for what decides an index.
#pragma once

#include "simd/vec.h"

VEC_INLINE vf32 v_horner_f32(vf32 sum, vf32 x, float coefficient) {
    return v_fma_f32(sum, x, v_splat_f32(coefficient));
}

// Within 3 units in the last place of f32 or, when `coarse`, a quarter of one of f16. Results below
// the normal range may be 0.
VEC_INLINE vf32 v_fast_sigmoid_f32(vf32 t, bool coarse) {
    // exp(-t) is 2^n * exp(-r). The clamp stops n at 128, where 2^n has the bits of infinity.
    t = v_min_f32(v_splat_f32(32), v_max_f32(v_splat_f32(-88.7F), t));
    const float rounder = 0x1.8p23F + 127;
    const vf32 rounded = v_horner_f32(t, v_splat_f32(-1.44269504F), rounder);
    const vf32 n = rounded - rounder;
    vf32 r, series; // minimax fits of exp(-r) for |r| <= ln(2) / 2
    if (coarse) {
        r = v_fma_f32(n, v_splat_f32(0.693147181F), t);
        series = v_horner_f32(v_splat_f32(-0.165179759F), r, 0.504130418F);
        series = v_horner_f32(series, r, -1.00019584F);
    } else {
        r = v_fma_f32(n, v_splat_f32(1.4286068e-6F), v_fma_f32(n, v_splat_f32(0x1.62e4p-1F), t));
        series = v_horner_f32(v_splat_f32(-0.00829031482F), r, 0.0418979307F);
        series = v_horner_f32(series, r, -0.166676362F);
        series = v_horner_f32(series, r, 0.499991495F);
        series = v_horner_f32(series, r, -0.999999707F);
    }
    return 1 / v_horner_f32(v_horner_f32(series, r, 1), (vf32)((vu32)rounded << 23), 1);
}

// The same in f64, by Taylor's series.
VEC_INLINE vf64 v_fast_sigmoid_f64(vf64 t) {
    static const double terms[] = {1.0 / 479001600,
                                   -1.0 / 39916800,
                                   1.0 / 3628800,
                                   -1.0 / 362880,
                                   1.0 / 40320,
                                   -1.0 / 5040,
                                   1.0 / 720,
                                   -1.0 / 120,
                                   1.0 / 24,
                                   -1.0 / 6,
                                   1.0 / 2,
                                   -1,
                                   1};
    t = v_min_f64(v_splat_f64(64), v_max_f64(v_splat_f64(-709.7), t));
    const vf64 rounder = v_splat_f64(0x1.8p52 + 1023);
    const vf64 rounded = v_fma_f64(t, v_splat_f64(-1.4426950408889634), rounder);
    const vf64 n = rounded - rounder;
    const vf64 r = v_fma_f64(n, v_splat_f64(1.9082149292705877e-10),
                             v_fma_f64(n, v_splat_f64(0x1.62e42feep-1), t));
    vf64 series = v_splat_f64(terms[0]);
#pragma GCC unroll 12
    for (int i = 1; i <= 12; i++)
        series = v_fma_f64(series, r, v_splat_f64(terms[i]));
    return 1 / v_fma_f64(series, (vf64)((vu64)rounded << 52), v_splat_f64(1));
}
