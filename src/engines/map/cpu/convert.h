// Converting runs of elements between dtypes.
#pragma once

#include "math/cast_plan.h"
#include "simd/dispatch.h"

// Converts `count` dense elements between the plan's dtypes.
typedef void oar_cast_fn(const oar_cast_plan *plan, const char *source, char *target,
                         int64_t count);
OAR_SIMD_DECLARE(oar_cast_fn, oar_cast_elements);

static inline bool oar_cast_has_shortcut(const oar_cast_plan *plan) {
    const oar_dtype from = plan->from, to = plan->to;
    if (from < OAR_I32)
        return to == OAR_U32 || to == OAR_U64 || to == OAR_F64;
    if (from == OAR_I32)
        return to == OAR_F16 || to == OAR_BF16;
    if (from == OAR_I64)
        return to == OAR_F32 || to == OAR_F64;
    return (OAR_DTYPE(from) & OAR_DTYPES_FLOAT) &&
           ((OAR_DTYPE(to) & OAR_DTYPES_INTEGER) || to == OAR_F64);
}

// The same by a shortcut, which holds for the usual values. It returns how many it has converted:
// it stops short of a NaN or a large number, and leaves a short run alone.
typedef int64_t oar_cast_some_fn(const oar_cast_plan *plan, const char *source, char *target,
                                 int64_t count);
OAR_SIMD_DECLARE(oar_cast_some_fn, oar_cast_usual);
