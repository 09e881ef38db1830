// Rounding a double to f32's precision.
#pragma once

#include "math/shared.h"

OAR_SHARED double oar_round_to_f32(double value) {
#if defined(__clang__) || defined(__CUDA_ARCH__)
    return (float)value;
#else
    // gcc 12 drops two neighbouring round trips through float when it makes a vector of them.
    const volatile float narrow = (float)value;
    return narrow;
#endif
}
