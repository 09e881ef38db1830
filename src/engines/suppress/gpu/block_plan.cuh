// How a block that ranks one segment is shaped, and how it divides its dynamic shared memory: first
// the staged entries, then the ranking, and the rest for its user.
#pragma once

#include "engines/rank/gpu/engine.cuh"
#include "engines/suppress/gpu/block_ranking.cuh"

namespace gpu::nms {

// Whether a block for each segment leaves most of the device idle.
inline bool are_few(const oar_call *call, int64_t segments) {
    return segments * 4 <= oar_max_i64(limits(call).processors, 16);
}

template <typename Entry>
struct block_plan {
    using ranking = block_ranking<Entry>;

    int threads, batch, staged_most;
    size_t shared_bytes; // above the device's budget if even the least block needs more

    block_plan() = default;

    // Each of `blocks` blocks takes the `most` best of up to `longest` entries. The fewer they are,
    // the larger each. user_bytes(threads) is the shared memory of the plan's user.
    template <typename UserBytes>
    block_plan(const oar_call *call, int64_t blocks, int64_t longest, int64_t most, bool stages,
               UserBytes user_bytes) {
        const int64_t crowd = oar_ceil_div(blocks, limits(call).processors);
        const int together = crowd <= 1 ? 1 : crowd <= 2 ? 2 : 4; // blocks on one processor
        const size_t budget = rank::shared_budget(call);
        threads = int(oar_min_i64(1024 / together, 4 * ceil_power(oar_max_i64(longest, 32))));
        for (;; threads /= 2) {
            batch = int(oar_min_i64(most, min(max(threads * threads / 128, 256), 4096)));
            shared_bytes = ranking::shared_bytes(batch, threads) + user_bytes(threads);
            const int64_t spare =
                (int64_t(budget / together) - int64_t(shared_bytes)) / int64_t(sizeof(Entry)) - 1;
            const int64_t wanted = oar_min_i64(longest, max(threads * threads / 64, 512));
            staged_most =
                stages ? int(oar_round_up(oar_min_i64(wanted, oar_max_i64(spare, 256)), 2)) : 0;
            shared_bytes += staged_most * sizeof(Entry);
            if (threads == 64 || shared_bytes <= budget)
                break;
        }
    }

    __device__ Entry *staged() const { return static_cast<Entry *>(port::dynamic_shared()); }
    __device__ ranking make_ranking() const { return {staged() + staged_most, batch}; }
    __device__ char *user_memory() const {
        return reinterpret_cast<char *>(staged() + staged_most) +
               ranking::shared_bytes(batch, threads);
    }

    // For all threads. Ranking reads a row several times, so where few of its elements take part
    // they are copied to shared memory first. offer(add) calls add(entry) for those of this
    // thread's share, and may stop once that returns false. Returns their number, or -1 if they do
    // not fit.
    template <typename Offer>
    __device__ int stage(Offer offer) const {
        __shared__ int found;
        if (staged_most == 0)
            return -1;
        __syncthreads();
        if (threadIdx.x == 0)
            found = 0;
        __syncthreads();
        offer([&](Entry entry) {
            const int slot = atomicAdd(&found, 1);
            if (slot < staged_most)
                staged()[slot] = entry;
            return slot < staged_most;
        });
        __syncthreads();
        return found <= staged_most ? found : -1;
    }
};

} // namespace gpu::nms
