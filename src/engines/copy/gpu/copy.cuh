// What the GPU's copies share.
#pragma once

#include "gpu/kernel.cuh"

#include "engines/copy/plan.h"

namespace movement {

constexpr int block_threads = 256;

// The widest load or store.
using chunk = gpu::pack<uint32_t, 4>;

// The largest power of two, up to a chunk, that divides all the numbers or-ed into `bits`.
inline int unit_dividing(uint64_t bits) { return 1 << __builtin_ctzll(bits | sizeof(chunk)); }

// Or-ed together: both addresses, and all strides.
inline uint64_t placement_bits(const oar_copy_plan &plan) {
    uint64_t bits = uintptr_t(plan.source) | uintptr_t(plan.target);
    for (int i = 0; i < plan.rank; i++)
        bits |= uint64_t(plan.axes[i].from | plan.axes[i].to);
    return bits;
}

struct walked_axis {
    gpu::divisor<uint32_t> extent;
    int64_t from, to;
};

// Transposes, unless the layout is no transpose or another way is faster: then `done` is left
// alone. That way is copy_staged, or the direct kernel if this is the `last_resort`.
oar_status copy_transposed(const oar_call *call, oar_copy_plan plan, bool last_resort, bool *done);

// Copies through tiles in shared memory, unless the layout has no such tiles: then `done` is left
// alone.
oar_status copy_staged(const oar_call *call, oar_copy_plan plan, bool *done);

} // namespace movement
