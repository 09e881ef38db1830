// What functions_tmpl.h leaves to the C library: rare arguments, and gelu in f64.
#pragma once

#include <math.h>

#include "math/shared.h"

// Python's % and //.
OAR_SHARED double oar_slow_remainder(double x, double y) {
    const double rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}
OAR_SHARED double oar_slow_floor_divide(double x, double y) {
    const double rest = fmod(x, y);
    return y == 0 ? x / y : rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
}

// Far out, erfc(t) falls by 2 * t times what rounding has taken from t.
OAR_SHARED double oar_slow_gelu(double x, double unused) {
    const double size = fabs(x) > 40 ? 40 : fabs(x), t = size * 0x1.6a09e667f3bcdp-1;
    const double lost = fma(size, 0x1.6a09e667f3bcdp-1, -t) - size * 0x1.bdd3413b26456p-55;
    const double tail = size / 2 * erfc(t);
    return (x < 0 ? 0 : x) - fma(tail, -2 * t * lost, tail);
}
