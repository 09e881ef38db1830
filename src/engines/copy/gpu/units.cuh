// The direct way to copy: each thread works out where its units lie on both sides.
#pragma once

#include "engines/copy/gpu/copy.cuh"

namespace movement {

__device__ inline chunk mirror(chunk c, int item) {
    if (item == 8)
        return {{c.items[2], c.items[3], c.items[0], c.items[1]}};
    const uint32_t order = item == 1 ? 0x0123 : item == 2 ? 0x1032 : 0x3210;
    return {{__byte_perm(c.items[3], 0, order), __byte_perm(c.items[2], 0, order),
             __byte_perm(c.items[1], 0, order), __byte_perm(c.items[0], 0, order)}};
}

// Copies this thread's `Batch` units, from `first` on.
template <typename Unit, int Batch, typename Copy>
__device__ __forceinline__ void move_units(const Copy &copy, uint32_t first, int mirrored) {
    using offset = std::remove_cv_t<decltype(copy.axes[0].from)>;
    uint32_t rest[Batch];
    offset from[Batch] = {}, to[Batch] = {};
#pragma unroll
    for (int i = 0; i < Batch; i++)
        rest[i] = first + i * block_threads;
#pragma unroll 1
    for (int a = 0; a < copy.rank; a++) {
        const auto axis = copy.axes[a];
#pragma unroll
        for (int i = 0; i < Batch; i++) {
            const uint32_t outer = axis.extent.quotient(rest[i]);
            const offset index = offset(rest[i] - outer * axis.extent.value);
            from[i] += index * axis.from;
            to[i] += index * axis.to;
            rest[i] = outer;
        }
    }
    Unit units[Batch] = {};
#pragma unroll
    for (int i = 0; i < Batch; i++)
        if (first + i * block_threads < copy.count)
            units[i] = *reinterpret_cast<const Unit *>(copy.source + from[i]);
#pragma unroll
    for (int i = 0; i < Batch; i++) {
        if constexpr (std::is_same_v<Unit, chunk>)
            if (mirrored)
                units[i] = mirror(units[i], mirrored);
        if (first + i * block_threads < copy.count)
            *reinterpret_cast<Unit *>(copy.target + to[i]) = units[i];
    }
}

} // namespace movement
