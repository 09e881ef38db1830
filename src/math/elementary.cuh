// The elementary functions on a GPU, which are its own library's. simd/elementary.h has the same
// for vectors.
#pragma once

#include <math.h>

#include "math/lane.h"

// A quotient within 2 units in the last place, for a divisor between 2^-126 and 2^126.
OAR_SHARED double oar_ratio_f64(double x, double y) { return x / y; }
#ifdef __CUDA_ARCH__
OAR_SHARED float oar_ratio_f32(float x, float y) { return __fdividef(x, y); }
OAR_SHARED float oar_rsqrt_f32(float x) { return rsqrtf(x); }
#else
OAR_SHARED float oar_ratio_f32(float x, float y) { return x / y; }
OAR_SHARED float oar_rsqrt_f32(float x) { return 1 / sqrtf(x); }
#endif
OAR_SHARED double oar_rsqrt_f64(double x) { return 1 / sqrt(x); }

#define OAR_FROM_LIBRARY(name, function)                                                           \
    template <typename... Reals>                                                                   \
    OAR_SHARED float oar_##name##_f32(Reals... x) {                                                \
        return function##f(x...);                                                                  \
    }                                                                                              \
    template <typename... Reals>                                                                   \
    OAR_SHARED double oar_##name##_f64(Reals... x) {                                               \
        return function(x...);                                                                     \
    }
OAR_FROM_LIBRARY(abs, fabs)
OAR_FROM_LIBRARY(copysign, copysign)
OAR_FROM_LIBRARY(rint, rint)
OAR_FROM_LIBRARY(floor, floor)
OAR_FROM_LIBRARY(sqrt, sqrt)
OAR_FROM_LIBRARY(fma, fma)
OAR_FROM_LIBRARY(fused, fma)
OAR_FROM_LIBRARY(fast_exp, exp)
OAR_FROM_LIBRARY(expm1, expm1)
OAR_FROM_LIBRARY(log, log)
OAR_FROM_LIBRARY(log1p, log1p)
OAR_FROM_LIBRARY(tanh, tanh)
OAR_FROM_LIBRARY(erf, erf)
OAR_FROM_LIBRARY(atan2, atan2)
OAR_FROM_LIBRARY(pow, pow)
#undef OAR_FROM_LIBRARY

// In f64, CUDA's library misses at some powers of 2.
OAR_SHARED float oar_log2_f32(float x) { return log2f(x); }
OAR_SHARED double oar_log2_f64(double x) {
    int exponent;
    return frexp(x, &exponent) == 0.5 ? exponent - 1 : log2(x);
}

// CUDA's library reduces an f32 from this size on in a long loop. A thread has many elements, so
// that is kept out of line.
#define OAR_TRIGONOMETRIC(name)                                                                    \
    static __device__ __host__ __attribute__((noinline, unused)) float oar_far_##name(float x) {   \
        return name##f(x);                                                                         \
    }                                                                                              \
    OAR_SHARED float oar_##name##_f32(float x) {                                                   \
        return fabsf(x) >= 105615 ? oar_far_##name(x) : name##f(x);                                \
    }                                                                                              \
    OAR_SHARED double oar_##name##_f64(double x) { return name(x); }
OAR_TRIGONOMETRIC(sin)
OAR_TRIGONOMETRIC(cos)
#undef OAR_TRIGONOMETRIC

// `fast` where `usual`, and otherwise `slow` of x and y.
OAR_SHARED double oar_or_else_f64(int usual, double fast, double (*slow)(double, double), double x,
                                  double y) {
    return usual ? fast : slow(x, y);
}
OAR_SHARED float oar_or_else_f32(int usual, float fast, double (*slow)(double, double), float x,
                                 float y) {
    return usual ? fast : (float)slow(x, y);
}

#define LANE_TEMPLATE "math/polynomial_tmpl.h"
#include "math/for_scalars.h"
