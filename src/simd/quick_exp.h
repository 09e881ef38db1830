// exp for the terms of a sum whose greatest is near 1, in half the instructions of simd/exp.h.
#pragma once

#include "simd/vec.h"

// The error is 2 + |x| units in the last place, and the bits depend on the instruction set. Results
// below the normal range may be 0.
VEC_INLINE vf32 v_quick_exp_f32(vf32 x) {
    // The polynomial with the least relative error for 2^f, where |f| is at most a half.
    const float terms[] = {
        1, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151299F, 0.00132647273F};
    // Adding this rounds to a whole number, whose low bits are then the exponent of its power of 2.
    // At the clamps that power is 0 or infinity.
    const float rounder = 0x1.8p23F + 127;
    const vf32 power = v_min_f32(v_splat_f32(128), v_max_f32(v_splat_f32(-127), x * 1.44269504F));
    const vf32 rounded = power + rounder, f = power - (rounded - rounder);
    vf32 sum = v_splat_f32(terms[5]);
    for (int i = 4; i >= 0; i--)
        sum = v_fma_f32(sum, f, v_splat_f32(terms[i]));
    return sum * (vf32)((vu32)rounded << 23);
}
