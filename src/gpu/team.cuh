// Teams: threads of one block that work on the same result.
#pragma once

#include "gpu/kernel.cuh"

namespace gpu {

constexpr int most_block_threads = 1024;

// The least power of two that is at least `count`.
inline int64_t power_of_two_above(int64_t count) {
    return count > 1 ? int64_t(1) << (64 - __builtin_clzll(uint64_t(count) - 1)) : 1;
}

// `across` neighbouring threads belong to as many teams, and each team has `size` members. Both
// are powers of two, and so is the block, which holds one or more such crews.
struct teams {
    int across_bits, size_bits;

    teams() = default;
    teams(int64_t across, int64_t size)
        : across_bits(__builtin_ctzll(across)), size_bits(__builtin_ctzll(size)) {}

    __host__ __device__ int size() const { return 1 << size_bits; }
    __device__ int in_block() const { return int(blockDim.x) >> size_bits; }
    __device__ int member() const { return int(threadIdx.x) >> across_bits & (size() - 1); }
    // The number of this thread's team in its block.
    __device__ int own() const {
        const int thread = int(threadIdx.x);
        return thread >> (across_bits + size_bits) << across_bits |
               (thread & ((1 << across_bits) - 1));
    }

    // Combines each of the values over the team, in a fixed order, and gives every member the
    // result. All threads of the block must call it. `combine` is commutative.
    template <typename T, int Count, typename Combine>
    __device__ void reduce(T (&values)[Count], T identity, Combine combine) const {
        const int across = 1 << across_bits, crew = across << size_bits;
        within_warp(values, combine);
        if (crew <= warp_width || size_bits == 0)
            return;
        // One member of each warp posts its values. Then those of each warp share out the posts.
        pack<T, Count> *posts = board<T, Count>();
        const int thread = int(threadIdx.x), apart = max(across, int(warp_width));
        const int reader = (thread & (apart - 1)) >> across_bits, readers = apart >> across_bits;
        const int apart_bits = __ffs(apart) - 1, warps = crew >> apart_bits;
        const int own_warp = (thread & (crew - 1)) >> apart_bits;
        const int first = (thread & -crew) + (thread & (across - 1));
        __syncthreads();
        for (int i = 0; i < Count; i++) {
            if (reader == 0)
                posts[first + (own_warp << across_bits)].items[i] = values[i];
            values[i] = identity;
        }
        __syncthreads();
#pragma unroll 1
        for (int from = reader; from < warps; from += readers) {
            const pack<T, Count> post = posts[first + (from << across_bits)];
            for (int i = 0; i < Count; i++)
                values[i] = combine(values[i], post.items[i]);
        }
        within_warp(values, combine);
    }

    template <typename T, int Count>
    __device__ void sum(T (&values)[Count]) const {
        reduce(values, T(0), [](T a, T b) { return a + b; });
    }

  private:
    template <typename T, int Count>
    __device__ static pack<T, Count> *board() {
        __shared__ pack<T, Count> posts[most_block_threads];
        return posts;
    }

    template <typename T, int Count, typename Combine>
    __device__ void within_warp(T (&values)[Count], Combine combine) const {
        const int end = min(1 << (across_bits + size_bits), int(warp_width));
#pragma unroll 1
        for (int bit = 1 << across_bits; bit < end; bit *= 2)
            for (int i = 0; i < Count; i++)
                values[i] = combine(values[i], port::shuffle_xor(values[i], bit));
    }
};

} // namespace gpu
