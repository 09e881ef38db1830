// All that a GPU kernel's source needs. Include it before any header of shared formulas.
#pragma once

#include <type_traits>

#include "gpu/fault.cuh"
#include "gpu/runtime.cuh"
#include "gpu/warp.cuh"
#include "math/half.h"

namespace gpu {

template <typename Args>
const Args &args(const oar_call *call) {
    return *reinterpret_cast<const Args *>(call->args);
}

// NULL for an absent tensor.
template <typename T>
T *data(const oar_tensor *tensor) {
    return tensor ? static_cast<T *>(oar_tensor_data(tensor)) : nullptr;
}

template <typename... Pointers>
bool aligned(size_t bytes, Pointers... pointers) {
    return ((reinterpret_cast<uintptr_t>(pointers) % bytes == 0) && ...);
}

__device__ inline int64_t grid_thread() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline int64_t grid_threads() { return int64_t(gridDim.x) * blockDim.x; }

// Elements that move in one instruction.
template <typename T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) pack {
    T items[Count];
};

struct f16 {
    uint16_t bits;
};
struct bf16 {
    uint16_t bits;
};

// The type in which a stored type is computed.
template <typename T>
using wide = std::conditional_t<std::is_same_v<T, f16> || std::is_same_v<T, bf16>, float, T>;

template <typename T>
__device__ wide<T> widen(T stored) {
    if constexpr (std::is_same_v<T, f16>)
        return port::f16_to_float(stored.bits);
    else if constexpr (std::is_same_v<T, bf16>)
        return oar_bf16_to_f32(stored.bits);
    else
        return stored;
}

template <typename T>
__device__ T narrow(wide<T> value) {
    if constexpr (std::is_same_v<T, f16>)
        return {port::float_to_f16(value)};
    else if constexpr (std::is_same_v<T, bf16>)
        return {oar_f32_to_bf16(value)};
    else
        return value;
}

// Calls `body` with a value of the float dtype's stored type.
template <typename Body>
oar_status for_float(oar_dtype dtype, Body body) {
    switch (dtype) {
    case OAR_F16: return body(f16{});
    case OAR_BF16: return body(bf16{});
    case OAR_F32: return body(float{});
    default: return body(double{});
    }
}

// Division by a number known at launch. With uint32_t it is a multiplication and a shift, and the
// divisor and every dividend must be at most 2^31.
template <typename Index>
struct divisor {
    Index value;
    uint32_t multiplier, shift;

    divisor() = default;
    explicit divisor(int64_t by) : value(Index(by)), multiplier(0), shift(0) {
        if constexpr (sizeof(Index) == 4)
            multiplier = oar_division_multiplier(by, &shift);
    }

    __device__ Index quotient(Index n) const {
        if constexpr (sizeof(Index) == 4)
            return (__umulhi(n, multiplier) + n) >> shift;
        else
            return n / value;
    }
    __device__ Index remainder(Index n) const { return n - quotient(n) * value; }
};

} // namespace gpu
