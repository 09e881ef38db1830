// What the GPU's kernels for bins share. Blocks fill tables of their own in shared memory, where
// those fit and repay it (the route bins.shared), and add them to one in device memory.
#pragma once

#include "gpu/kernel.cuh"

#include "gpu/created.cuh"
#include "ops/selection/bins/args.h"

#define LANE_TEMPLATE "ops/selection/bins/place_tmpl.h"
#include "math/for_scalars.h"

namespace gpu::bins {

using count_t = unsigned long long; // the type of the 64-bit atomics

constexpr int block_threads = 512, thread_items = 8, tile_elements = block_threads * thread_items;
constexpr int processor_blocks = 4; // on each processor

struct job {
    const void *x, *weights;
    oar_dtype dtype, carrier, weight_dtype; // the last is OAR_DTYPE_NONE without weights
    int64_t count;
    uint32_t bins, pitch; // a table has `pitch` places, a multiple of four
    bool in_shared;
    oar_edges given_edges;
    oar_edges *found_edges; // NULL if they are given
    // These start as zeros. `top` is bincount's greatest element, as unsigned, and a counter of
    // arrivals follows it.
    void *table;
    count_t *top;

    __device__ oar_edges edges() const { return found_edges ? *found_edges : given_edges; }
};

struct results {
    void *out;
    oar_dtype dtype;
    int64_t *length;
    fault_site fault;
    created_outputs<2> created;

    // Whether an element was negative. The thread that `leads` reports that, or writes the length.
    __device__ bool refuses(const job &j, count_t top, bool leads) const {
        if (leads && top > INT64_MAX)
            fault.report(int64_t(top));
        else if (leads && length)
            *length = oar_bincount_length(j.count, top);
        return top > INT64_MAX;
    }
};

// gpu.cu: the whole of a binning.
oar_status run(const oar_call *call, const oar_binning &b);
// range.cu: sets `j.found_edges`.
oar_status find_edges(const oar_call *call, job &j);
// counts.cu: with `finished`, the last block writes those results, and leaves all zeros again.
oar_status count(const oar_call *call, const job &j, const grid &blocks, const results *finished);
// weights.cu: the table is one of gpu::totals.
oar_status add_weights(const oar_call *call, const job &j, const grid &blocks);
// results.cu
oar_status write_results(const oar_call *call, const job &j, const results &r, bool density);

// A thread's elements of one tile. Places past the end repeat the last element.
struct tile {
    int64_t first;
    int length;

    __device__ bool has(int i) const { return i * block_threads + int(threadIdx.x) < length; }

    template <typename Stored, typename T>
    __device__ void load(const void *data, T (&items)[thread_items]) const {
        const Stored *stored = static_cast<const Stored *>(data) + first;
#pragma unroll
        for (int i = 0; i < thread_items; i++)
            items[i] = T(widen(stored[min(i * block_threads + int(threadIdx.x), length - 1)]));
    }

    template <typename T>
    __device__ void load_elements(const job &j, T (&items)[thread_items]) const {
        if constexpr (std::is_floating_point_v<T>) {
            if (j.dtype == OAR_F32)
                return load<float>(j.x, items);
            if (j.dtype == OAR_F16)
                return load<f16>(j.x, items);
            if (j.dtype == OAR_BF16 || sizeof(T) == 4)
                return load<bf16>(j.x, items);
            if (j.dtype == OAR_F64)
                return load<double>(j.x, items);
        }
        if (j.dtype == OAR_U8)
            load<uint8_t>(j.x, items);
        else if (j.dtype == OAR_I32)
            load<int32_t>(j.x, items);
        else
            load<int64_t>(j.x, items);
    }
};

template <typename Body>
__device__ void for_tiles(const job &j, Body body) {
    for (int64_t first = int64_t(blockIdx.x) * tile_elements; first < j.count;
         first += int64_t(gridDim.x) * tile_elements)
        body(tile{first, int(min(j.count - first, int64_t(tile_elements)))});
}

// By all threads of the block.
__device__ inline void raise_to(count_t *place, count_t own) {
    __shared__ count_t warps[block_threads / warp_width];
    const auto greater = [](count_t a, count_t b) { return max(a, b); };
    own = warp_reduce(own, greater);
    __syncthreads();
    if (lane() == 0)
        warps[warp()] = own;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (const count_t other : warps)
        own = greater(own, other);
    atomicMax(place, own);
}

// Calls body(tile, slots) for each of the block's tiles, and ends with a barrier.
template <typename Carrier, typename Body>
__device__ void for_slots(const job &j, Body body) {
    const oar_edges edges = std::is_integral_v<Carrier> ? oar_edges{} : j.edges();
    count_t top = 0;
    for_tiles(j, [&](const tile &t) {
        Carrier items[thread_items];
        t.load_elements(j, items);
        uint32_t slots[thread_items];
#pragma unroll
        for (int i = 0; i < thread_items; i++) {
            if constexpr (std::is_integral_v<Carrier>) {
                top = max(top, count_t(items[i]));
                slots[i] = uint32_t(min(count_t(items[i]), count_t(j.bins)));
            } else if constexpr (sizeof(Carrier) == 4) {
                slots[i] = uint32_t(oar_place_f32(items[i], &edges));
            } else {
                slots[i] = uint32_t(oar_place_f64(items[i], &edges));
            }
            slots[i] = t.has(i) ? slots[i] : j.bins;
        }
        body(t, slots);
    });
    if constexpr (std::is_integral_v<Carrier>)
        raise_to(j.top, top);
    __syncthreads();
}

__device__ inline uint32_t *cleared_shared(const job &j, uint32_t bytes_each) {
    uint32_t *words = static_cast<uint32_t *>(port::dynamic_shared());
    for (uint32_t i = threadIdx.x; j.in_shared && i < j.pitch * bytes_each / 4; i += block_threads)
        words[i] = 0;
    __syncthreads();
    return words;
}

// Calls body(a value of the type in which the job's elements find their bins).
template <typename Body>
oar_status for_carrier(const job &j, Body body) {
    return j.carrier == OAR_F32   ? body(float())
           : j.carrier == OAR_F64 ? body(double())
                                  : body(int64_t());
}

} // namespace gpu::bins
