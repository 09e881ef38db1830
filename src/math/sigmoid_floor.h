// A threshold on scores, as one on their logits.
#pragma once

#include <math.h>

// A value below this is less than `threshold` after the sigmoid, with room for rounding.
static inline float oar_sigmoid_floor(float threshold) {
    const float lower = threshold * (1 - 1e-4F);
    return lower < 1e-30F ? -INFINITY : lower >= 1 ? INFINITY : logf(lower / (1 - lower)) - 1e-4F;
}
