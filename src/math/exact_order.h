// The order of two values of int64, uint64 or f64, where neither dtype holds the other's values.
#pragma once

#include <oarlock/tensor.h>

#include "math/shared.h"

enum { OAR_BELOW = 1, OAR_SAME = 2, OAR_ABOVE = 4, OAR_UNORDERED = 8 };

// The nearest double, and in `rest` what that lacks.
OAR_SHARED double oar_nearest_f64(uint64_t bits, oar_dtype dtype, double *rest) {
    *rest = 0;
    if (dtype == OAR_F64)
        return oar_f64_from_bits(bits);
    const double high = 0x1p32 * (dtype == OAR_I64 ? (double)(int32_t)(bits >> 32)
                                                   : (double)(uint32_t)(bits >> 32));
    const double low = (uint32_t)bits, sum = high + low;
    *rest = low - (sum - high);
    return sum;
}

// `dtypes` is that of x, plus OAR_DTYPE_COUNT times that of y.
OAR_SHARED uint32_t oar_exact_order(uint64_t x, uint64_t y, uint64_t dtypes) {
    double x_rest, y_rest;
    double a = oar_nearest_f64(x, (oar_dtype)(dtypes % OAR_DTYPE_COUNT), &x_rest);
    double b = oar_nearest_f64(y, (oar_dtype)(dtypes / OAR_DTYPE_COUNT), &y_rest);
    if (a == b)
        a = x_rest, b = y_rest;
    return a < b ? OAR_BELOW : a == b ? OAR_SAME : a > b ? OAR_ABOVE : OAR_UNORDERED;
}
