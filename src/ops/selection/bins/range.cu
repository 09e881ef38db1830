// The range of a histogram that is given none.
#include "ops/selection/bins/job.cuh"

#include "gpu/arrival.cuh"
#include "math/key.h"

namespace gpu::bins {
namespace {

// Maxima, which start and end as zeros.
struct findings {
    count_t inverted_low, high; // keys
    uint32_t arrivals;
};

__device__ double real_of(count_t key) {
    const count_t sign = count_t(1) << 63;
    return oar_f64_from_bits(key >= sign ? key - sign : sign | (sign - key));
}

template <typename Real>
__global__ void __launch_bounds__(block_threads)
    find_range(const __grid_constant__ job j, findings *found) {
    Real low = INFINITY, high = -INFINITY;
    for_tiles(j, [&](const tile &t) {
        Real items[thread_items];
        t.load_elements(j, items);
#pragma unroll
        for (const Real x : items) {
            low = x < low && x > -INFINITY ? x : low;
            high = x > high && x < INFINITY ? x : high;
        }
    });
    raise_to(&found->inverted_low, ~oar_key64(oar_f64_bits(low), OAR_F64));
    raise_to(&found->high, oar_key64(oar_f64_bits(high), OAR_F64));
    if (!arrives_last(&found->arrivals, gridDim.x) || threadIdx.x > 0)
        return;
    *j.found_edges =
        oar_edges_of(real_of(~found->inverted_low), real_of(found->high), j.bins, j.carrier);
    *found = {};
}

} // namespace

oar_status find_edges(const oar_call *call, job &j) {
    uint32_t *zeros;
    OAR_TRY(arrival_counters(call, sizeof(findings) / sizeof *zeros, &zeros));
    OAR_WORKSPACE(call, j.found_edges, 1);
    const int64_t tiles = oar_max_i64(oar_ceil_div(j.count, tile_elements), 1);
    return launch(call, j.carrier == OAR_F32 ? find_range<float> : find_range<double>,
                  {oar_min_i64(tiles, processor_blocks * limits(call).processors), block_threads},
                  j, reinterpret_cast<findings *>(zeros));
}

} // namespace gpu::bins
