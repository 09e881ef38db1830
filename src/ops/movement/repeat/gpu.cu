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

    __device__ int64_t end_of(int64_t slice) const {
        return starts[uint64_t(slice) / tile] + ends[slice];
    }

    // The first slice that ends after `position`, given that it is in [first, last]; else `last`.
    __device__ int64_t slice_at(int64_t position, int64_t first, int64_t last) const {
        while (first < last) {
            const int64_t middle = (first + last) >> 1;
            if (end_of(middle) > position)
                last = middle;
            else
                first = middle + 1;
        }
        return first;
    }

    // The same by a whole block, each of whose threads looks at the end of one part of the range.
    __device__ int64_t common_slice_at(int64_t position, int64_t first, int64_t last) const {
        while (first < last) {
            const int64_t part = oar_ceil_div(last - first, block_threads),
                          probe = first + (threadIdx.x + 1) * part - 1;
            first += part * __syncthreads_count(probe < last && end_of(probe) <= position);
            last = oar_min_i64(last, first + part - 1);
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
    __shared__ int
        part_ends[tile]; // the block's slices in equal parts, which are usually single ones
    const int64_t first = int64_t(blockIdx.x) * tile, total = sums.starts[sums.tiles];
    const bool fits = oar_repeats_sum_fits(&r, total);
    if (!fits && gpu::grid_thread() == 0)
        fault.report(total, r.capacity);
    if (!fits && given)
        return;
    const int64_t low = sums.common_slice_at(first, 0, r.count - 1),
                  high = sums.common_slice_at(first + tile - 1, low, r.count - 1),
                  part = (high - low) / tile + 1;
#pragma unroll
    for (int k = 0; k < per_thread; k++) {
        const int nth = k * block_threads + int(threadIdx.x);
        const int64_t probe = low + (nth + 1) * part - 1;
        part_ends[nth] = probe < high ? int(sums.end_of(probe) - first) : tile;
    }
    __syncthreads();
    int passed[per_thread] = {};
#pragma unroll
    for (int half = tile / 2; half > 0; half /= 2)
#pragma unroll
        for (int k = 0; k < per_thread; k++)
            if (part_ends[passed[k] + half - 1] <= k * block_threads + int(threadIdx.x))
                passed[k] += half;
    int64_t labels[per_thread];
#pragma unroll
    for (int k = 0; k < per_thread; k++) {
        const int64_t at = first + k * block_threads + threadIdx.x, begin = low + passed[k] * part,
                      slice = sums.slice_at(at, begin, oar_min_i64(high, begin + part - 1));
        labels[k] = fits ? oar_repeats_label(&r, r.index_dtype, slice) : spoilt;
    }
#pragma unroll
    for (int k = 0; k < per_thread; k++)
        if (const int64_t at = first + k * block_threads + threadIdx.x; at < r.capacity)
            oar_store_index(r.indices, r.index_dtype, at, labels[k]);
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
