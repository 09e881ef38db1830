#pragma once

#include "simd/dispatch.h"

// Whether any of `count` dense floats is NaN.
typedef bool oar_has_nan_fn(const void *elements, oar_dtype dtype, int64_t count);
OAR_SIMD_DECLARE(oar_has_nan_fn, oar_has_nan);
