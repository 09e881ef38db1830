// The dtype in which a comparison or a logical operator sees the exact values of both operands.
#pragma once

#include <math.h>

#include "math/cast_plan.h"
#include "ops/elementwise/args.h"

// OAR_DTYPE_NONE if no dtype holds both.
static inline oar_dtype oar_holder_of(oar_dtype x, oar_dtype y) {
    const uint32_t both = OAR_DTYPE(x) | OAR_DTYPE(y);
    const uint32_t past_f64 = OAR_DTYPE(OAR_I64) | OAR_DTYPE(OAR_U64);
    const uint32_t past_f32 =
        past_f64 | OAR_DTYPE(OAR_I32) | OAR_DTYPE(OAR_U32) | OAR_DTYPE(OAR_F64);
    if (x == y || x == OAR_BOOL || y == OAR_BOOL)
        return x == OAR_BOOL ? y : x;
    if (!(both & past_f64))
        return both & past_f32 ? OAR_F64 : OAR_F32;
    return both & (OAR_DTYPES_FLOAT | OAR_DTYPE(OAR_U64)) ? OAR_DTYPE_NONE : OAR_I64;
}

// A dtype that holds `number`: if possible `beside`, the tensor's. With `rounds`, a float is first
// rounded to a float tensor's dtype, so that a tensor filled with 0.1 equals 0.1.
static inline oar_dtype oar_number_dtype(oar_arg *number, oar_dtype beside, bool rounds) {
    const double value = oar_number_value(number);
    const bool is_float = number->kind == OAR_ARG_FLOAT;
    if (beside >= OAR_F16) {
        const uint64_t bits = oar_map_number_bits(number, beside);
        const double near = oar_load_f64(&bits, beside, 0);
        if (near == value ? !is_float && fabs(value) >= 0x1p53
                          : !is_float || !rounds || isinf(near))
            return is_float ? OAR_F64 : OAR_I64;
        *number = oar_arg_float(near);
        return beside;
    }
    const oar_cast_range range = oar_cast_range_of(beside, OAR_F64);
    if (value >= range.least && value < fmin(range.past, 0x1p63) && value == floor(value)) {
        *number = is_float ? oar_arg_int((int64_t)value) : *number;
        return beside;
    }
    return !is_float ? OAR_I64 : (float)value == value ? OAR_F32 : OAR_F64;
}

// Gives the dtype of each of two operands, at most one of which is a number.
static inline void oar_compared_dtypes(oar_arg *operands, bool rounds, oar_dtype *dtypes) {
    for (int i = 0; i < 2; i++)
        dtypes[i] = operands[i].kind == OAR_ARG_TENSOR
                        ? operands[i].tensor->dtype
                        : oar_number_dtype(&operands[i], operands[1 - i].tensor->dtype, rounds);
}
