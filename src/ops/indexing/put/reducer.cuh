// Combines values in a given order. The reduction is a branch that all threads take alike, so that
// one kernel serves them all.
#pragma once

#include "gpu/kernel.cuh"

#include "put.h"

namespace put {

// For packs of `Width` stored values of type T.
template <typename T, int Width>
struct reducer {
    using lane = gpu::wide<T>;
    using stored = gpu::pack<T, Width>;
    using lanes = gpu::pack<lane, Width>;

    oar_put_reduce reduce;
    lane neutral;

    explicit reducer(const oar_put &p) : reduce(p.reduce) {
        const oar_element blank = oar_put_blank(reduce, oar_put_lanes(p.dtype));
        memcpy(&neutral, &blank, sizeof neutral);
        if (reduce == OAR_PUT_ADD)
            neutral = lane(-0.0F); // which changes no term, not even -0
    }

    template <typename Pack, typename Item>
    static __device__ Pack each(Item item) {
        Pack result;
#pragma unroll
        for (int k = 0; k < Width; k++)
            result.items[k] = item(k);
        return result;
    }

    static __device__ lanes widened(const stored &x) {
        return each<lanes>([&](int k) { return gpu::widen(x.items[k]); });
    }
    static __device__ stored narrowed(const lanes &x) {
        return each<stored>([&](int k) { return gpu::narrow<T>(x.items[k]); });
    }
    __device__ lanes nothing() const {
        return each<lanes>([&](int) { return neutral; });
    }

    __device__ lanes operator()(const lanes &earlier, const lanes &later) const {
        using wrapping = std::conditional_t<std::is_integral_v<lane>, uint64_t, lane>;
        const lane *a = earlier.items, *b = later.items;
        // Halves come here only to be added, and integers never to be.
        if (!std::is_same_v<T, lane> || (!std::is_integral_v<lane> && reduce == OAR_PUT_ADD))
            return each<lanes>([&](int k) { return a[k] + b[k]; });
        if (reduce == OAR_PUT_MUL)
            return each<lanes>([&](int k) { return lane(wrapping(a[k]) * wrapping(b[k])); });
        if (reduce == OAR_PUT_MIN)
            return each<lanes>([&](int k) { return OAR_PUT_LESSER(a[k], b[k]); });
        return each<lanes>([&](int k) { return OAR_PUT_GREATER(a[k], b[k]); });
    }
};

} // namespace put
