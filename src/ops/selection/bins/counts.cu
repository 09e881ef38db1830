// Counts elements by their bins.
#include "ops/selection/bins/job.cuh"

#include "gpu/arrival.cuh"

namespace gpu::bins {
namespace {

// By one block.
__device__ void write_counts(const job &j, const results &r) {
    count_t *counts = static_cast<count_t *>(j.table);
    const count_t top = *j.top;
    const bool refused = r.refuses(j, top, threadIdx.x == 0);
    for (uint32_t bin = threadIdx.x; bin < j.bins; bin += block_threads) {
        if (!refused || r.created.spans[0].data)
            static_cast<int64_t *>(r.out)[bin] = refused ? -1 : int64_t(counts[bin]);
        counts[bin] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0 && refused && r.created.spans[1].data)
        *r.length = -1;
    *j.top = 0;
}

template <typename Carrier>
__global__ void __launch_bounds__(block_threads)
    count_bins(const __grid_constant__ job j, const __grid_constant__ results r) {
    uint32_t *own = cleared_shared(j, sizeof *own);
    count_t *counts = static_cast<count_t *>(j.table);
    for_slots<Carrier>(j, [&](const tile &, const uint32_t(&slots)[thread_items]) {
#pragma unroll
        for (const uint32_t slot : slots) {
            if (slot < j.bins && j.in_shared)
                atomicAdd(&own[slot], 1U);
            else if (slot < j.bins)
                atomicAdd(&counts[slot], count_t(1));
        }
    });
    for (uint32_t bin = threadIdx.x; j.in_shared && bin < j.bins; bin += block_threads)
        if (own[bin])
            atomicAdd(&counts[bin], count_t(own[bin]));
    if (r.dtype == OAR_I64 && arrives_last(reinterpret_cast<uint32_t *>(j.top + 1), gridDim.x))
        write_counts(j, r);
}

} // namespace

oar_status count(const oar_call *call, const job &j, const grid &blocks, const results *finished) {
    return for_carrier(j, [&](auto carrier) {
        return launch(call, count_bins<decltype(carrier)>, blocks, j,
                      finished ? *finished : results{});
    });
}

} // namespace gpu::bins
