// How the GPU combines the values that meet in one element, in any order. Each element has a slot
// that starts as zero bytes. Every value's term is combined into it, and it then gives the element.
#pragma once

#include "gpu/totals.cuh"

#include "gpu/key.cuh"
#include "put.h"

namespace put {

// A slot holds the last position along the axis plus 1.
template <typename T>
struct assign {
    using type = T;
    using term = uint32_t;
    using slot = uint32_t;
    static constexpr int slot_bytes = sizeof(slot);
    static constexpr bool adds = false, announces = false;
    slot *slots;

    static __device__ assign in(void *memory, uint32_t) { return {static_cast<slot *>(memory)}; }
    static __device__ term term_of(oar_put_reduce, T, int along) { return uint32_t(along) + 1; }
    template <bool Shared>
    __device__ void combine(size_t element, term own) const {
        atomicMax(slots + element, own);
    }
    __device__ slot read(size_t element) const { return slots[element]; }
    static __device__ uint32_t winner(slot closed) { return closed - 1; }
};

// The least or the greatest f32. A slot holds the best key, above the inverted position along the
// axis, so that the first of equals wins. That value is then compared with the element.
struct extreme {
    using type = float;
    using term = unsigned long long;
    using slot = term;
    static constexpr int slot_bytes = sizeof(slot);
    static constexpr bool adds = false, announces = false;
    slot *slots;

    static __device__ extreme in(void *memory, uint32_t) { return {static_cast<slot *>(memory)}; }
    static __device__ term term_of(oar_put_reduce reduce, float value, int along) {
        const gpu::key_codec codec(OAR_F32, sizeof value, reduce == OAR_PUT_MIN);
        return term(codec.key(oar_f32_bits(value))) << 32 | ~uint32_t(along);
    }
    template <bool Shared>
    __device__ void combine(size_t element, term own) const {
        if (!Shared || own > slots[element]) // there the atomic is a loop of compare-and-swap
            atomicMax(slots + element, own);
    }
    __device__ slot read(size_t element) const { return slots[element]; }
    static __device__ uint32_t winner(slot closed) { return ~uint32_t(closed); }
};

template <typename T>
struct add_integers {
    using type = T;
    using term = std::conditional_t<sizeof(T) == 8, unsigned long long, uint32_t>;
    using slot = term;
    static constexpr int slot_bytes = sizeof(slot);
    static constexpr bool adds = true, announces = false;
    slot *slots;

    static __device__ add_integers in(void *memory, uint32_t) {
        return {static_cast<slot *>(memory)};
    }
    static __device__ term term_of(oar_put_reduce, T value, int) { return value; }
    template <bool Shared>
    __device__ void combine(size_t element, term own) const {
        if constexpr (Shared && sizeof own == 8) {
            // In shared memory only 32-bit additions need no loop of compare-and-swap.
            auto *halves = reinterpret_cast<uint32_t *>(slots + element);
            const auto low = uint32_t(own);
            const uint32_t high = uint32_t(own >> 32) + (atomicAdd(halves, low) > ~low);
            if (high != 0)
                atomicAdd(halves + 1, high);
        } else {
            atomicAdd(slots + element, own);
        }
    }
    __device__ slot read(size_t element) const { return slots[element]; }
    __device__ T added_to(T self, size_t, slot sum) const { return T(self + sum); }
};

// All of a slot's terms are announced before the first is combined. The element itself is added
// last, so that a single value is added to it with one rounding.
template <typename T>
struct add_floats {
    using type = T;
    using term = gpu::wide<T>;
    using slot = int; // the greatest exponent
    using totals = gpu::totals<term>;
    static constexpr int slot_bytes = totals::bytes_each;
    static constexpr bool adds = true, announces = true;
    totals sums;

    static __device__ add_floats in(void *memory, uint32_t count) { return {{memory, int(count)}}; }
    static __device__ term term_of(oar_put_reduce, T value, int) { return gpu::widen(value); }
    __device__ void announce(uint32_t element, term own) const {
        const bool is_neutral = own == 0 && signbit(own); // adding -0 changes nothing, not even -0
        if (!is_neutral && totals::exponent_of(own) > read(element))
            sums.announce(int(element), own);
    }
    template <bool Shared>
    __device__ void combine(uint32_t element, term own) const {
        sums.add(int(element), own);
    }
    __device__ slot read(uint32_t element) const { return sums.exponents[element]; }
    __device__ T added_to(T self, uint32_t element, slot exponent) const {
        return plus(self, exponent, sums.highs[element], sums.lows[element]);
    }
    // `first` is a multiple of four.
    __device__ gpu::pack<T, 4> added_to(gpu::pack<T, 4> selves, uint32_t first) const {
        const auto exponents = totals::four_of(sums.exponents, int(first / 4)),
                   highs = totals::four_of(sums.highs, int(first / 4));
        const auto lows = totals::four_of(sums.lows, int(first / 4));
#pragma unroll
        for (int k = 0; k < 4; k++)
            selves.items[k] =
                plus(selves.items[k], exponents.items[k], highs.items[k], lows.items[k]);
        return selves;
    }
    static __device__ T plus(T self, int exponent, int high, typename totals::word low) {
        return exponent == 0
                   ? self
                   : gpu::narrow<T>(gpu::widen(self) + totals::result(exponent, high, low));
    }
};

template <typename Rule>
constexpr bool compares = std::is_same_v<Rule, extreme>;

template <typename Rule>
constexpr bool reads_values = Rule::adds || compares<Rule>;

template <typename Rule>
constexpr bool sums_in_place = Rule::adds &&Rule::slot_bytes == sizeof(typename Rule::type);

} // namespace put
