// How the GPU combines the values that meet in one element. The element's slot is opened, each
// value's `term` is combined into it, and closing the slot gives the element.
#pragma once

#include "gpu/kernel.cuh"

namespace put {

// The slot holds the last position along the axis plus 1, or 0, whichever thread comes first.
template <typename T>
struct assign {
    using type = T;
    using slot = uint32_t;
    static constexpr bool adds = false;

    static __device__ slot term(T, int along) { return uint32_t(along) + 1; }
    static __device__ void combine(slot *to, slot own) { atomicMax(to, own); }
    static __device__ void combine_shared(slot *to, slot own) { combine(to, own); }
};

template <typename T, typename Sum>
struct add {
    using type = T;
    using slot = Sum;
    static constexpr bool adds = true;

    static __device__ slot term(T value, int) { return gpu::widen(value); }
    static __device__ void combine(slot *to, slot own) { atomicAdd(to, own); }
    static __device__ void combine_shared(slot *to, slot own) {
        if constexpr (std::is_same_v<slot, unsigned long long>) {
            // In shared memory only 32-bit additions need no loop of compare-and-swap.
            auto *halves = reinterpret_cast<uint32_t *>(to);
            const auto low = uint32_t(own);
            const uint32_t high = uint32_t(own >> 32) + (atomicAdd(halves, low) > ~low);
            if (high != 0)
                atomicAdd(halves + 1, high);
        } else {
            combine(to, own);
        }
    }
    static __device__ T result(slot sum) { return gpu::narrow<T>(gpu::wide<T>(sum)); }
};

template <typename T>
using add_floats = add<T, gpu::wide<T>>;
template <typename T>
using add_integers = add<T, std::conditional_t<sizeof(T) == 8, unsigned long long, uint32_t>>;

template <typename Rule>
constexpr bool sums_in_place = Rule::adds &&
                               sizeof(typename Rule::slot) == sizeof(typename Rule::type);

// Four neighbours that share an index, where the sums are floats in device memory.
template <typename T>
struct add_fours {
    using type = gpu::pack<T, 4>;
    using slot = gpu::pack<float, 4>;
    static constexpr bool adds = true;

    static __device__ slot term(type values, int) {
        return {{gpu::widen(values.items[0]), gpu::widen(values.items[1]),
                 gpu::widen(values.items[2]), gpu::widen(values.items[3])}};
    }
    static __device__ void combine(slot *to, slot own) {
        port::atomic_add_four(to->items, own.items);
    }
};

} // namespace put
