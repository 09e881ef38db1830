// The formulas of cast, for every device: for each carrier, oar_cast_load_<carrier>,
// oar_cast_store_<carrier> and oar_cast_for_half_<carrier>. They are free of branches once their
// dtype is a constant, so that compilers vectorise loops over them.
#pragma once

#include <math.h>

#include "math/cast_plan.h"
#include "math/half.h"

#define OAR_CAST_INLINE OAR_SHARED __attribute__((always_inline))

// A GPU defines these first, as its own instructions.
#ifndef OAR_CAST_FROM_F16
#define OAR_CAST_FROM_F16 oar_f16_to_f32
#define OAR_CAST_TO_F16 oar_f32_to_f16
#endif

// Processors differ in what they keep of a NaN. This one narrows to 0x7FFF on all.
OAR_CAST_INLINE float oar_one_nan_f32(float x) { return x == x ? x : oar_f32_from_bits(INT32_MAX); }
OAR_CAST_INLINE double oar_one_nan_f64(double x) {
    return x == x ? x : oar_f64_from_bits(INT64_MAX);
}

OAR_CAST_INLINE uint64_t oar_odd_at_bit(uint64_t bits, int bit) {
    const uint64_t below = (UINT64_C(1) << bit) - 1;
    return (bits | ((bits & below) + below)) & ~below;
}

// A float that narrows to f16 or bf16 as `x` itself would.
OAR_CAST_INLINE float oar_cast_for_half_f32(float x) { return oar_one_nan_f32(x); }
OAR_CAST_INLINE float oar_cast_for_half_f64(double x) {
    // 14 significant bits are enough for either, and so few that a float holds them down to far
    // below the least bf16.
    return oar_one_nan_f32((float)oar_f64_from_bits(oar_odd_at_bit(oar_f64_bits(x), 39)));
}
OAR_CAST_INLINE float oar_cast_for_half_i32(int32_t x) {
    const bool exact = ((uint32_t)x + (1U << 24)) >> 25 == 0;
    return (float)(exact ? x : (x | ((x & 0xFF) + 0xFF)) & ~0xFF); // rounded to odd at bit 8
}
// Rounded to odd at bit 11, any 64-bit integer fits a double.
OAR_CAST_INLINE float oar_cast_for_half_i64(int64_t x) {
    const bool exact = ((uint64_t)x + (UINT64_C(1) << 53)) >> 54 == 0;
    return oar_f64_to_odd_f32((double)(exact ? x : (int64_t)oar_odd_at_bit((uint64_t)x, 11)));
}
OAR_CAST_INLINE float oar_cast_for_half_u64(uint64_t x) {
    return oar_f64_to_odd_f32((double)(x >> 53 == 0 ? x : oar_odd_at_bit(x, 11)));
}

#define CAST_CARRIER float
#define CAST_NAME(name) name##_f32
#define CAST_ABS fabsf
#include "math/cast_tmpl.h"

#define CAST_CARRIER double
#define CAST_NAME(name) name##_f64
#define CAST_ABS fabs
#include "math/cast_tmpl.h"

#define CAST_CARRIER int32_t
#define CAST_NAME(name) name##_i32
#include "math/cast_tmpl.h"

#define CAST_CARRIER int64_t
#define CAST_NAME(name) name##_i64
#include "math/cast_tmpl.h"

#define CAST_CARRIER uint64_t
#define CAST_NAME(name) name##_u64
#include "math/cast_tmpl.h"
