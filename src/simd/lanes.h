// Loads, stores and folds that a LANE template names alike for f32 and f64: lanes_tmpl.h.
#pragma once

#include "simd/vec.h"

// Swaps the lanes of 32 bits that are `apart`, a constant.
#define V_SWAP_4(first, apart)                                                                     \
    (first) ^ (apart), ((first) + 1) ^ (apart), ((first) + 2) ^ (apart), ((first) + 3) ^ (apart)
#if VEC_BYTES == 64
#define V_SWAPPED(apart)                                                                           \
    V_SWAP_4(0, apart), V_SWAP_4(4, apart), V_SWAP_4(8, apart), V_SWAP_4(12, apart)
#elif VEC_BYTES == 32
#define V_SWAPPED(apart) V_SWAP_4(0, apart), V_SWAP_4(4, apart)
#else
#define V_SWAPPED(apart) V_SWAP_4(0, apart)
#endif
#define V_SWAP(v, apart) __builtin_shufflevector((vf32)(v), (vf32)(v), V_SWAPPED((apart) % LANES32))

#define LANE_TEMPLATE "simd/lanes_tmpl.h"
#include "simd/for_vectors.h"
