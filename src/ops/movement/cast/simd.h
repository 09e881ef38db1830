#pragma once

#include "args.h"
#include "simd/dispatch.h"

// Converts `count` dense elements between the plan's dtypes.
typedef void oar_cast_fn(const oar_cast_plan *plan, const char *source, char *target,
                         int64_t count);
OAR_SIMD_DECLARE(oar_cast_fn, oar_cast_elements);

// The same from a float to an integer. It stops short of a value that is NaN or beyond int32, and
// returns how many it has converted.
typedef int64_t oar_truncate_fn(const oar_cast_plan *plan, const char *source, char *target,
                                int64_t count);
OAR_SIMD_DECLARE(oar_truncate_fn, oar_cast_truncate);
