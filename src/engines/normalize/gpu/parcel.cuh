// Elements that move in one instruction, with halves paired in words. The compiler takes a pack of
// halves apart: it stores them one by one, and waits for each load before it issues the next.
#pragma once

#include "gpu/kernel.cuh"

#if defined(__NVCC__) && __CUDA_ARCH__ >= 800
#define OAR_NARROWS_PAIRS
#include <cuda_bf16.h>
#endif

namespace gpu::normalize {

template <typename T>
__device__ uint32_t narrow_pair(float low, float high) {
#ifdef OAR_NARROWS_PAIRS // in one instruction instead of 17 for bf16
    uint32_t word;
    if constexpr (std::is_same_v<T, bf16>) {
        const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    } else {
        const __half2_raw pair = __floats2half2_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    }
    return word;
#else
    return narrow<T>(low).bits | uint32_t(narrow<T>(high).bits) << 16;
#endif
}

template <typename T, int Count>
struct parcel {
    static constexpr bool is_paired = sizeof(T) == 2 && Count > 1;
    using words = std::conditional_t<is_paired, pack<uint32_t, (Count + 1) / 2>, pack<T, Count>>;
    words stored;

    __device__ static parcel at(const T *from) { return {*reinterpret_cast<const words *>(from)}; }

    __device__ wide<T> operator[](int i) const {
        if constexpr (!is_paired)
            return widen(stored.items[i]);
        else if constexpr (std::is_same_v<T, bf16>)
            return oar_f32_from_bits(i % 2 ? stored.items[i / 2] & 0xFFFF0000
                                           : stored.items[i / 2] << 16);
        else
            return widen(T{uint16_t(stored.items[i / 2] >> i % 2 * 16)});
    }

    // More than one element must go to global memory.
    __device__ static void store(T *to, const wide<T> (&values)[Count]) {
        words narrowed;
        for (int i = 0; i < Count; i += 1 + is_paired) {
            if constexpr (is_paired)
                narrowed.items[i / 2] = narrow_pair<T>(values[i], values[i + 1]);
            else if constexpr (sizeof(T) == 2)
                narrowed.items[i] = {uint16_t(narrow_pair<T>(values[i], 0))};
            else
                narrowed.items[i] = values[i];
        }
#ifdef __NVCC__ // which splits a plain store into words after a branch
        if constexpr (Count > 1) {
            std::conditional_t<sizeof(words) == 16, uint4, uint2> whole;
            memcpy(&whole, &narrowed, sizeof whole);
            __stwb(reinterpret_cast<decltype(whole) *>(to), whole);
            return;
        }
#endif
        *reinterpret_cast<words *>(to) = narrowed;
    }
};

} // namespace gpu::normalize
