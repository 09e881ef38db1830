// The scan that keeps the greatest element so far, and its position. In the library's one order NaN
// is the greatest and -0 equals +0. Among equals the latest is kept.
#pragma once

#include "core/kernel.h"

// Dense tensors of shape [slabs, length, width], to scan along the middle axis.
typedef struct oar_running_max {
    const char *x;
    char *values, *positions;
    int64_t slabs, length, width;
    oar_dtype dtype, position_dtype;
} oar_running_max;
