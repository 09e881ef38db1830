// A block's bitonic network over 32-bit words, where a comparison and exchange is one min and one
// max. Each merge starts by pairing mirrored positions, so every step puts the lesser word first,
// and the padding up to a power of two need not exist.
#pragma once

#include "gpu/key.cuh"

namespace gpu::rank {

constexpr int network_items = 8; // words that a thread holds

namespace network {

using items = pack<uint32_t, network_items>;
constexpr int warp_span = network_items * warp_width;

// Orders each item with the one whose position differs by `Bits`.
template <int Bits>
__device__ void step_in_thread(items &own) {
#pragma unroll
    for (int i = 0; i < network_items; i++) {
        if (i < (i ^ Bits)) {
            const uint32_t first = own.items[i], second = own.items[i ^ Bits];
            own.items[i] = min(first, second);
            own.items[i ^ Bits] = max(first, second);
        }
    }
}

template <int Span, bool Mirrored>
__device__ void merge_in_thread(items &own) {
    step_in_thread<Mirrored ? Span - 1 : Span / 2>(own);
    if constexpr (Span > 2)
        merge_in_thread<Span / 2, false>(own);
}

template <int Span>
__device__ void sort_in_thread(items &own, int segment) {
    if constexpr (Span > 2)
        sort_in_thread<Span / 2>(own, segment);
    if (segment >= Span)
        merge_in_thread<Span, true>(own);
}

template <bool Mirrored>
__device__ void step_across_lanes(items &own, int lanes) {
    const bool first = (lane() & lanes / 2) == 0;
    items other;
#pragma unroll
    for (int i = 0; i < network_items; i++)
        other.items[i] = port::shuffle_xor(own.items[Mirrored ? network_items - 1 - i : i],
                                           Mirrored ? lanes - 1 : lanes / 2);
#pragma unroll
    for (int i = 0; i < network_items; i++)
        own.items[i] =
            first ? min(own.items[i], other.items[i]) : max(own.items[i], other.items[i]);
}

__device__ inline void finish_merge_in_warp(items &own, int lanes) {
#pragma unroll
    for (int width = warp_width; width > 1; width /= 2)
        if (width <= lanes)
            step_across_lanes<false>(own, width);
    merge_in_thread<network_items, false>(own);
}

// Calls body(position of a thread's first word) in every lane of the warps that have words.
template <typename Body>
__device__ void in_warps(int count, Body body) {
#pragma unroll 1
    for (int base = warp() * warp_span; base < count; base += int(blockDim.x) * network_items)
        body(base + lane() * network_items);
    __syncthreads();
}

__device__ inline items padding() {
    items own;
#pragma unroll
    for (uint32_t &word : own.items)
        word = UINT32_MAX;
    return own;
}

// One thread's part of the steps from a span of `network_items * stride` down to `stride`.
template <bool Mirrored, bool Whole>
__device__ void merge_strided(uint32_t *words, int count, int offset, int stride) {
    int at[network_items];
    items own;
#pragma unroll
    for (int i = 0; i < network_items; i++) {
        at[i] = i * stride + (Mirrored && i >= network_items / 2 ? stride - 1 - offset : offset);
        own.items[i] = Whole || at[i] < count ? words[at[i]] : UINT32_MAX;
    }
    merge_in_thread<network_items, Mirrored>(own);
#pragma unroll
    for (int i = 0; i < network_items; i++)
        if (Whole || at[i] < count)
            words[at[i]] = own.items[i];
}

template <bool Mirrored>
__device__ void merge_across_warps(uint32_t *words, int count, int span) {
    const int stride = int(uint32_t(span) / network_items);
#pragma unroll 1
    for (int group = threadIdx.x;; group += int(blockDim.x)) {
        const int offset = group & (stride - 1), base = (group - offset) * network_items;
        if (base + span <= count)
            merge_strided<Mirrored, true>(words + base, span, offset, stride);
        else if (base < count)
            merge_strided<Mirrored, false>(words + base, count - base, offset, stride);
        else
            break;
    }
    __syncthreads();
}

} // namespace network

// Sorts each run of `segment` words, a power of two, into `words`: shared memory aligned to 16
// bytes. The last run may be short, but `count` is a multiple of network_items. make(first) gives
// that many words, from `first` on. Ends with a barrier.
template <typename Make>
__device__ void block_sort_words(uint32_t *words, int count, int segment, Make make) {
    using namespace network;
    const auto stored = [&](int first) -> items & {
        return *reinterpret_cast<items *>(words + first);
    };
    in_warps(count, [&](int first) {
        items own = first < count ? make(first) : padding();
        sort_in_thread<network_items>(own, segment);
#pragma unroll
        for (int lanes = 2; lanes <= warp_width; lanes *= 2) {
            if (lanes * network_items > segment)
                break;
            step_across_lanes<true>(own, lanes);
            finish_merge_in_warp(own, lanes / 2);
        }
        if (first < count)
            stored(first) = own;
    });
    for (int level = 2 * warp_span; level <= segment; level *= 2) {
        merge_across_warps<true>(words, count, level);
        uint32_t span = uint32_t(level) / network_items;
        for (; span > warp_span; span /= network_items)
            merge_across_warps<false>(words, count, int(span));
        in_warps(count, [&](int first) {
            items own = padding();
            if (first < count)
                own = stored(first);
            finish_merge_in_warp(own, int(span / network_items));
            if (first < count)
                stored(first) = own;
        });
    }
}

// The same for words that are in place. The caller's barrier comes before.
__device__ inline void block_sort_words(uint32_t *words, int count, int segment) {
    block_sort_words(words, count, segment,
                     [&](int first) { return *reinterpret_cast<network::items *>(words + first); });
}

} // namespace gpu::rank
