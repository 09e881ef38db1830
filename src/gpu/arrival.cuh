// Lets the last block to finish carry on, which saves a launch.
#pragma once

#include "gpu/runtime.cuh"

namespace gpu {

// Counters for one launch. They are zero, and the kernel must leave them so. The first streams to
// ask keep a few for good. Otherwise, and in a graph, they are workspace that must be cleared.
oar_status arrival_counters(const oar_call *call, int64_t count, uint32_t **counters);

// Every thread of `blocks` blocks calls this. The block that is told true sees what the others
// wrote before, unless it reads through the read-only cache.
__device__ inline bool arrives_last(uint32_t *counter, uint32_t blocks) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicAdd(counter, 1U) == blocks - 1;
        if (last) {
            *counter = 0;
            __threadfence();
        }
    }
    return __syncthreads_or(last);
}

} // namespace gpu
