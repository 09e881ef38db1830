// Copies by a whole block, in and between device and shared memory.
#pragma once

#include "gpu/kernel.cuh"

namespace gpu {

// The widest load or store.
using piece = pack<uint32_t, 4>;

// The elements by which `at` lies past a piece.
template <typename T>
__device__ uint32_t skew_of(const T *at) {
    return uint32_t(reinterpret_cast<uintptr_t>(at) % sizeof(piece) / sizeof(T));
}

// `from` and `to` have the same skew.
template <typename T>
__device__ void copy_stretch(const T *from, T *to, uint32_t count) {
    constexpr uint32_t width = sizeof(piece) / sizeof(T), together = 4;
    const uint32_t head = min((width - skew_of(from)) % width, count),
                   pieces = (count - head) / width;
    const uint32_t tail = head + pieces * width;
    const uint32_t loose = threadIdx.x < head ? threadIdx.x : threadIdx.x - head + tail;
    const T held = loose < count ? from[loose] : T{};
    for (uint32_t i = threadIdx.x; i < pieces; i += together * blockDim.x) {
        piece loaded[together] = {};
#pragma unroll
        for (uint32_t k = 0; k < together; k++)
            if (i + k * blockDim.x < pieces)
                loaded[k] = reinterpret_cast<const piece *>(from + head)[i + k * blockDim.x];
#pragma unroll
        for (uint32_t k = 0; k < together; k++)
            if (i + k * blockDim.x < pieces)
                reinterpret_cast<piece *>(to + head)[i + k * blockDim.x] = loaded[k];
    }
    if (loose < count)
        to[loose] = held;
}

} // namespace gpu
