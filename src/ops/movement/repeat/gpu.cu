// The GPU kernels of tile and repeat_interleave. One launch sums the repeats a tile at a time. In
// the next, each position of the result searches those sums for its slice.
#include "gpu/kernel.cuh"

#include OAR_PORT_CUB(block, block_scan)

#include "gpu/arrival.cuh"
#include "args.h"

namespace {

constexpr int block_threads = 256, per_thread = 4, tile = block_threads * per_thread;

struct running_sums {
    int64_t *ends;   // of each slice's repeats, within its tile
    int64_t *starts; // of each tile, and then the sum of all
    int64_t tiles;

    // The first slice that ends after `position`, given that it is in [first, last]; else `last`.
    __device__ int64_t slice_at(int64_t position, int64_t first, int64_t last) const {
        while (first < last) {
            const int64_t middle = (first + last) >> 1;
            if (starts[uint64_t(middle) / tile] + ends[middle] > position)
                last = middle;
            else
                first = middle + 1;
        }
        return first;
    }
};

__global__ void __launch_bounds__(block_threads)
    sum_repeats(oar_repeats r, running_sums sums, uint32_t *arrivals, gpu::fault_site fault) {
    using scan = port::cub::BlockScan<int64_t, block_threads, port::cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ scan::TempStorage storage;
    const auto add = [](int64_t a, int64_t b) { return oar_repeats_add(a, b); };
    const int64_t first = gpu::grid_thread() * per_thread;
    int64_t ends[per_thread], own = 0, before, total;
#pragma unroll
    for (int k = 0; k < per_thread; k++)
        ends[k] = first + k < r.count ? oar_repeats_at(&r, first + k) : 0;
#pragma unroll
    for (int k = 0; k < per_thread; k++) {
        if (uint64_t(ends[k]) > uint64_t(r.capacity)) {
            fault.report(first + k, ends[k], r.capacity);
            ends[k] = r.capacity + 1; // which spoils the sum too
        }
        ends[k] = own += ends[k];
    }
    scan(storage).ExclusiveScan(own, before, int64_t(0), add, total);
#pragma unroll
    for (int k = 0; k < per_thread; k++)
        if (first + k < r.count)
            sums.ends[first + k] = before + ends[k];
    if (threadIdx.x == 0)
        sums.starts[blockIdx.x] = total;
    if (!gpu::arrives_last(arrivals, gridDim.x))
        return;

    const int64_t share = oar_ceil_div(sums.tiles, block_threads), begin = threadIdx.x * share,
                  end = oar_min_i64(begin + share, sums.tiles);
    own = 0;
    for (int64_t t = begin; t < end; t++)
        own = add(own, __ldcg(sums.starts + t));
    scan(storage).ExclusiveScan(own, before, int64_t(0), add, total);
    for (int64_t t = begin; t < end; t++) {
        const int64_t in_tile = __ldcg(sums.starts + t);
        sums.starts[t] = before;
        before = add(before, in_tile);
    }
    if (threadIdx.x == 0)
        sums.starts[sums.tiles] = total;
}

// After a fault it writes `spoilt` everywhere, unless the output is one that the caller gave.
__global__ void __launch_bounds__(block_threads)
    find_slices(oar_repeats r, running_sums sums, gpu::fault_site fault, int64_t spoilt,
                bool given) {
    __shared__ int64_t bounds[2]; // the slices of the block's first and last positions
    const int64_t first = int64_t(blockIdx.x) * tile, total = sums.starts[sums.tiles];
    const bool fits = oar_repeats_sum_fits(&r, total);
    if (!fits && gpu::grid_thread() == 0)
        fault.report(total, r.capacity);
    if (!fits && given)
        return;
    if (threadIdx.x < 2)
        bounds[threadIdx.x] = sums.slice_at(first + threadIdx.x * (tile - 1), 0, r.count - 1);
    __syncthreads();
    for (int64_t at = first + threadIdx.x; at < oar_min_i64(first + tile, r.capacity);
         at += block_threads)
        oar_store_index(
            r.indices, r.index_dtype, at,
            fits ? oar_repeats_label(&r, r.index_dtype, sums.slice_at(at, bounds[0], bounds[1]))
                 : spoilt);
}

oar_status spell_out(const oar_call *call, const oar_repeats *r) {
    running_sums sums = {nullptr, nullptr, oar_ceil_div(r->count, tile)};
    OAR_WORKSPACE(call, sums.ends, r->count + sums.tiles + 1);
    sums.starts = sums.ends + r->count;
    uint32_t *arrivals;
    OAR_TRY(gpu::arrival_counters(call, 1, &arrivals));
    OAR_TRY(gpu::launch(call, sum_repeats, {sums.tiles, block_threads}, *r, sums, arrivals,
                        gpu::fault_site_for(call, OAR_BAD_VALUE, OAR_BAD_REPEAT)));
    // An index that is out of range leaves it to the take to deal with a fault.
    const int64_t spoilt = r->labels ? int8_t(oar_undefined_byte(call->dtype)) : r->count;
    return gpu::launch(call, find_slices, {oar_ceil_div(r->capacity, tile), block_threads}, *r,
                       sums, gpu::fault_site_for(call, OAR_BAD_VALUE, OAR_BAD_REPEATS), spoilt,
                       r->labels && !call->created);
}

oar_status run_tile(const oar_call *call) { return oar_run_tile(call, gpu::relayout); }

oar_status run_repeat_interleave(const oar_call *call) {
    return oar_run_repeat_interleave(call, {gpu::relayout, spell_out, oar_take_gpu});
}

} // namespace

OAR_GPU_KERNELS(tile) = {
    {"tile", "tile_gpu", run_tile, OAR_DTYPES_ALL, OAR_STRIDED(oar_tile_args, x)},
    {},
};

OAR_GPU_KERNELS(repeat_interleave) = {
    {"repeat_interleave", "repeat_interleave_gpu", run_repeat_interleave, OAR_DTYPES_ALL,
     OAR_STRIDED(oar_repeat_interleave_args, x)},
    {},
};
