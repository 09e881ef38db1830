// The parts of CUDA C++ that the kit's kernels use. One thread runs at a time, so atomics are
// plain. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): CUDA's own names
#pragma once

#include <math.h>
#include <type_traits>

#include "block.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

inline void __syncthreads() { sim::block_barrier(false); }
inline int __syncthreads_count(int vote) { return sim::block_barrier(vote != 0); }
inline int __syncthreads_or(int vote) { return sim::block_barrier(vote != 0) != 0; }
inline void __threadfence() {}
inline void __threadfence_system() {}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t(a) * b >> 32); }
inline float __fdividef(float a, float b) { return a / b; }
#define __expf expf // the C library declares a function of this name, and does not export it

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return unsigned((uint64_t(high) << 32 | low) >> (shift & 31));
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned((uint64_t(high) << 32 | low) >> (selectors >> 4 * i & 7) * 8 & 0xFF)
                  << 8 * i;
    return result;
}

template <typename T>
T min(T a, T b) {
    return b < a ? b : a;
}
template <typename T>
T max(T a, T b) {
    return a < b ? b : a;
}
template <typename T>
T __ldg(const T *from) {
    return *from;
}
template <typename T>
T __ldcg(const T *from) {
    return *from;
}

template <typename T>
T atomicExch(T *place, std::common_type_t<T> value) {
    const T before = *place;
    *place = value;
    return before;
}
template <typename T>
T atomicAdd(T *place, std::common_type_t<T> value) {
    static_assert(std::is_integral_v<T>, "a sum of floats would depend on timing: gpu/totals.cuh");
    return atomicExch(place, *place + value);
}
template <typename T>
T atomicSub(T *place, std::common_type_t<T> value) {
    return atomicExch(place, *place - value);
}
template <typename T>
T atomicMin(T *place, std::common_type_t<T> value) {
    return atomicExch(place, min(*place, value));
}
template <typename T>
T atomicMax(T *place, std::common_type_t<T> value) {
    return atomicExch(place, max(*place, value));
}
template <typename T>
T atomicOr(T *place, std::common_type_t<T> value) {
    return atomicExch(place, *place | value);
}
template <typename T>
T atomicAnd(T *place, std::common_type_t<T> value) {
    return atomicExch(place, *place & value);
}
template <typename T>
T atomicCAS(T *place, std::common_type_t<T> expected, std::common_type_t<T> value) {
    return atomicExch(place, *place == expected ? value : *place);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
