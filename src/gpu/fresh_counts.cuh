// Counts that one kernel raises from zero and later kernels read.
#pragma once

#include "gpu/arrival.cuh"

namespace gpu {

// Clearing them takes the host as long as a launch. So a small grid counts in the stream's own
// counters, and its last block moves the totals out. In a large grid every block would pay for
// that.
struct fresh_counts {
    uint32_t *running; // what the kernel adds to
    uint32_t *totals;
    int64_t count;

    // For a kernel of `blocks` blocks, of which a processor holds `resident`.
    oar_status start(const oar_call *call, void *workspace, int64_t words, int64_t blocks,
                     int resident) {
        const bool one_wave = blocks <= int64_t(resident) * limits(call).processors;
        running = totals = static_cast<uint32_t *>(workspace);
        count = words;
        return blocks > 0 && oar_route(call, "counts.moved", one_wave)
                   ? arrival_counters(call, count + 1, &running)
                   : fill_bytes(call, totals, 0, size_t(count) * sizeof *totals);
    }

    // Every thread of the kernel ends with this.
    __device__ void finish() const {
        if (running != totals && arrives_last(running + count, gridDim.x))
            for (int64_t i = threadIdx.x; i < count; i += blockDim.x)
                totals[i] = atomicExch(&running[i], 0U);
    }
};

} // namespace gpu
