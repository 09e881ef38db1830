#pragma once

#include "args.h"
#include "simd/dispatch.h"

// Converts `count` dense elements between the plan's dtypes.
typedef void oar_cast_fn(const oar_cast_plan *plan, const char *source, char *target,
                         int64_t count);
OAR_SIMD_DECLARE(oar_cast_fn, oar_cast_elements);

static inline bool oar_cast_suits_int32(const oar_cast_plan *plan) {
    if (plan->from < OAR_I32)
        return plan->to == OAR_U32 || plan->to == OAR_U64 || plan->to == OAR_F64;
    if (plan->from == OAR_I64)
        return plan->to == OAR_F32 || plan->to == OAR_F64;
    return (OAR_DTYPE(plan->from) & OAR_DTYPES_FLOAT) && (OAR_DTYPE(plan->to) & OAR_DTYPES_INTEGER);
}

// The same for a plan that suits int32. It returns how many it has converted: it stops short of a
// value that is NaN or out of that range, and leaves a short run alone.
typedef int64_t oar_cast_some_fn(const oar_cast_plan *plan, const char *source, char *target,
                                 int64_t count);
OAR_SIMD_DECLARE(oar_cast_some_fn, oar_cast_through_int32);
