// Reductions and scans for blocks whose size is chosen at launch, which CUB's are not. Every thread
// of the block must make each call.
#pragma once

#include "gpu/key.cuh"

namespace gpu::rank {

constexpr int max_warps = 1024 / warp_width;

template <typename Key>
struct bounds {
    Key low = no_entry<Key>, high = 0;

    __device__ void include(Key key) {
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
};

// Works from the top, 32 bits at a time: atomics of that size are one reduction per warp.
template <typename Key>
__device__ bounds<Key> block_bounds(bounds<Key> own) {
    constexpr int limbs = sizeof(Key) / 4;
    __shared__ uint32_t lows[limbs], highs[limbs];
    __syncthreads();
    if (threadIdx.x < limbs)
        lows[threadIdx.x] = UINT32_MAX, highs[threadIdx.x] = 0;
    __syncthreads();
    bounds<Key> all = {0, 0};
#pragma unroll
    for (int limb = limbs - 1; limb >= 0; limb--) {
        const uint32_t low = uint32_t(own.low >> 32 * limb), high = uint32_t(own.high >> 32 * limb);
        atomicMin(&lows[limb], low);
        atomicMax(&highs[limb], high);
        __syncthreads();
        own.low = low == lows[limb] ? own.low : no_entry<Key>;
        own.high = high == highs[limb] ? own.high : 0;
        all.low |= Key(lows[limb]) << 32 * limb;
        all.high |= Key(highs[limb]) << 32 * limb;
    }
    return all;
}

// The sum over earlier threads. A barrier must come between two calls.
template <typename Count>
__device__ Count block_exclusive_sum(Count own) {
    __shared__ Count warp_totals[max_warps];
    const Count through = warp_inclusive_sum(own);
    if (lane() == warp_width - 1)
        warp_totals[warp()] = through;
    __syncthreads();
    Count earlier = 0;
    for (int other = lane(); other < warp(); other += warp_width)
        earlier += warp_totals[other];
    return warp_sum(earlier) + through - own;
}

// A histogram's bins lie in order across a block, this many to a thread.
constexpr int thread_bins = 4;

template <typename Count>
struct located {
    int bin; // -1 if the histogram holds too few
    Count below, inside;
};

// Finds the bin that holds the element of `rank`, counted from 0.
template <typename Count>
__device__ located<Count> locate_rank(const pack<Count, thread_bins> &bins, Count rank) {
    __shared__ located<Count> result;
    Count own = 0;
#pragma unroll
    for (int i = 0; i < thread_bins; i++)
        own += bins.items[i];
    Count below = block_exclusive_sum(own);
#pragma unroll
    for (int i = 0; i < thread_bins; i++) {
        if (below <= rank && rank - below < bins.items[i])
            result = {int(threadIdx.x) * thread_bins + i, below, bins.items[i]};
        below += bins.items[i];
    }
    if (threadIdx.x == blockDim.x - 1 && below <= rank)
        result = {-1, below, 0};
    __syncthreads();
    return result;
}

} // namespace gpu::rank
