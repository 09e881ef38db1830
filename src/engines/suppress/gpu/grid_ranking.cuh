// Sorts rows of distinct entries in one launch, by counting each entry's lessers. That takes
// quadratic time, but on the whole device: it is the quickest way up to about `counted_most`.
#pragma once

#include "engines/suppress/gpu/block_ranking.cuh"

namespace gpu::nms {

// On an H100, nms gains 1.3x by it at 1,000 boxes and 1.07x at 5,000.
constexpr int64_t counted_most = 5120;

// Blocks for `segments` pieces of work that each have up to `most` parts, where a block strides
// over the parts of one segment. Parts that may not exist get no more blocks than fill the device.
struct segment_grid {
    int64_t segments;
    int splits;

    segment_grid(const oar_call *call, int64_t count, int64_t most, int per_processor)
        : segments(count),
          splits(int(oar_max_i64(
              oar_min_i64(most,
                          oar_ceil_div(int64_t(per_processor) * limits(call).processors, count)),
              1))) {}

    grid of(int threads, size_t shared_bytes = 0) const {
        return {segments * splits, threads, shared_bytes};
    }
    __device__ int64_t segment() const { return blockIdx.x / splits; }
    __device__ int split() const { return int(blockIdx.x % splits); }
};

constexpr int counting_threads = 512;

// `Rows` has length(row), entry(row, i), place(row, rank, entry), and finish(row, ranks placed),
// which all threads of one block call. If entries change meanwhile, some ranks are not placed, so
// whatever uses a placed index must bound it.
template <typename Rows>
__global__ void __launch_bounds__(counting_threads)
    count_ranks(const __grid_constant__ Rows rows, segment_grid blocks) {
    using Entry = decltype(rows.entry(0, 0));
    __shared__ __align__(16) Entry staged[counting_threads];
    __shared__ int ranks[warp_width];
    const int64_t row = blocks.segment();
    const int length = rows.length(row);
    const auto entry = [&](int i) { return i < length ? rows.entry(row, i) : no_entry<Entry>; };
    if (blocks.split() == 0)
        rows.finish(row, length);
    for (int first = blocks.split() * warp_width; first < length;
         first += blocks.splits * warp_width) {
        if (warp() == 0)
            ranks[lane()] = 0;
        const Entry own = entry(first + lane());
        Entry next = entry(int(threadIdx.x));
        int lessers = 0;
        for (int base = warp() * warp_width; base < length; base += counting_threads) {
            staged[threadIdx.x] = next;
            next = entry(base + counting_threads + lane());
            port::sync_warp();
#pragma unroll
            for (int other = 0; other < warp_width; other++)
                lessers += staged[warp() * warp_width + other] < own;
            port::sync_warp();
        }
        __syncthreads();
        atomicAdd(&ranks[lane()], lessers);
        __syncthreads();
        if (warp() == 0 && first + lane() < length)
            rows.place(row, min(ranks[lane()], length - 1), own);
    }
}

// No row is longer than `longest`.
template <typename Rows>
oar_status rank_by_counting(const oar_call *call, const Rows &rows, int64_t count,
                            int64_t longest) {
    const segment_grid blocks(call, count, oar_ceil_div(longest, warp_width), 4);
    return launch(call, count_ranks<Rows>, blocks.of(counting_threads), rows, blocks);
}

} // namespace gpu::nms
