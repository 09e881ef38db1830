// The base of formulas that every backend compiles, in the common subset of C11 and CUDA C++.
// No build fuses a * b + c, so such a formula gives the same bits on every device.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// A GPU port has defined this already, to make the functions callable on the device too.
#ifndef OAR_SHARED
#define OAR_SHARED static inline
#endif

OAR_SHARED int64_t oar_min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
OAR_SHARED int64_t oar_max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
OAR_SHARED int64_t oar_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
OAR_SHARED int64_t oar_round_up(int64_t a, int64_t step) { return oar_ceil_div(a, step) * step; }

// For numbers up to 2^31, n / by is (n + the high word of n * multiplier) >> shift.
static inline uint32_t oar_division_multiplier(int64_t by, uint32_t *shift) {
    *shift = by > 1 ? 64 - __builtin_clzll((uint64_t)by - 1) : 0;
    return (uint32_t)(((((uint64_t)1 << *shift) - by) << 32) / by + 1);
}

OAR_SHARED uint32_t oar_f32_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

OAR_SHARED float oar_f32_from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

OAR_SHARED uint64_t oar_f64_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

OAR_SHARED double oar_f64_from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
