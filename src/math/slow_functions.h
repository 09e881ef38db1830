// What functions_tmpl.h leaves to the C library: rare arguments.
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
