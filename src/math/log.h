// A logarithm with the same bits on every device: LANE(log_abs) of log_tmpl.h, for scalars.
#pragma once

#include "math/shared.h"

// Of a positive normal number: its biased exponent, and its significand in [1, 2).
OAR_SHARED float oar_exponent_f32(float x) { return (float)(oar_f32_bits(x) >> 23); }
OAR_SHARED double oar_exponent_f64(double x) { return (double)(oar_f64_bits(x) >> 52); }
OAR_SHARED float oar_significand_f32(float x) {
    return oar_f32_from_bits((oar_f32_bits(x) & 0x7FFFFF) | oar_f32_bits(1));
}
OAR_SHARED double oar_significand_f64(double x) {
    return oar_f64_from_bits((oar_f64_bits(x) & 0xFFFFFFFFFFFFF) | oar_f64_bits(1));
}

#define LANE_TEMPLATE "math/log_tmpl.h"
#include "math/for_scalars.h"
