// How a value goes from one dtype to another, on every device.
#pragma once

#include <oarlock/tensor.h>

#include "math/shared.h"

// The range of an integer dtype, in numbers that the carrier holds: `most` may fall short of the
// dtype's greatest value, and `past` is one more than that value.
typedef struct oar_cast_range {
    double least, most, past;
} oar_cast_range;

// A cast between two dtypes, not both complex. Each value passes through the carrier, which
// holds it exactly: so a kernel needs a load and a store for each dtype, not code for each pair.
typedef struct oar_cast_plan {
    oar_dtype from, to, carrier;
    oar_cast_range range; // of `to`, where floats saturate
} oar_cast_plan;

static inline oar_dtype oar_cast_carrier(oar_dtype from, oar_dtype to) {
    switch (from) {
    case OAR_F16:
    case OAR_BF16:
    case OAR_C64: return OAR_F32;
    case OAR_C128: return OAR_F64;
    case OAR_U32: return OAR_I64;
    default: return oar_dtype_size(from) >= 4 ? from : to >= OAR_F16 ? OAR_F32 : OAR_I32;
    }
}

static inline oar_cast_range oar_cast_range_of(oar_dtype to, oar_dtype carrier) {
    const bool is_signed = to == OAR_I8 || to == OAR_I16 || to == OAR_I32 || to == OAR_I64;
    const double past =
        oar_f64_from_bits((uint64_t)(1023 + 8 * oar_dtype_size(to) - is_signed) << 52);
    const double step = past * (carrier == OAR_F32 ? 0x1p-24 : 0x1p-53);
    const oar_cast_range range = {is_signed ? -past : 0, past - (step > 1 ? step : 1), past};
    return range;
}

// The dtypes that a plan stores from each kind of carrier.
#define OAR_CAST_FLOAT_TARGETS (OAR_DTYPES_ALL & ~(OAR_DTYPE(OAR_I8) | OAR_DTYPE(OAR_I16)))
#define OAR_CAST_INTEGER_TARGETS (OAR_CAST_FLOAT_TARGETS & ~OAR_DTYPES_INDEX)

static inline oar_cast_plan oar_cast_plan_of(oar_dtype from, oar_dtype to) {
    oar_cast_plan plan = {from, to, oar_cast_carrier(from, to), {0, 0, 0}};
    if (OAR_DTYPE(plan.to) & OAR_DTYPES_INTEGER) {
        plan.range = oar_cast_range_of(plan.to, plan.carrier);
        // Only a float that passes the range of int32 needs to know the sign of its target.
        const int size = oar_dtype_size(plan.to);
        if (size < 4 || plan.carrier < OAR_F16)
            plan.to = size == 1 ? OAR_U8 : size == 2 ? OAR_U16 : size == 4 ? OAR_U32 : OAR_U64;
    }
    return plan;
}

// Whether the cast keeps every bit: to the same dtype, or between integers of one size.
static inline bool oar_cast_is_copy(oar_dtype from, oar_dtype to) {
    return from == to ||
           ((OAR_DTYPE(from) & OAR_DTYPES_INTEGER) && (OAR_DTYPE(to) & OAR_DTYPES_INTEGER) &&
            oar_dtype_size(from) == oar_dtype_size(to));
}
