// Values and their order, for references. They owe nothing to the keys that kernels use.
#pragma once

#include <float.h>

#include "math/scalar.h"

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold every 64-bit integer");

static inline long double oar_load_exact(const void *data, oar_dtype dtype, int64_t i) {
    if (dtype == OAR_BOOL)
        return ((const uint8_t *)data)[i] != 0;
    if (dtype == OAR_I64)
        return (long double)((const int64_t *)data)[i];
    if (dtype == OAR_U64)
        return (long double)((const uint64_t *)data)[i];
    return oar_load_f64(data, dtype, i);
}

// NaN is the greatest value.
static inline bool oar_is_below(long double a, long double b) {
    return a < b || (a == a && b != b);
}
