// A block's walk through a row of entries (see block_select.cuh) from the least upwards, which
// ranks no more of them than its user has an appetite for.
#pragma once

#include "engines/rank/gpu/block_select.cuh"
#include "math/key.h"

namespace gpu::nms {

using gpu::entry_format;
using gpu::entry_of;
using gpu::no_entry;

// The best score has the least key.
__device__ inline uint32_t score_key(float x) { return ~oar_key32(oar_f32_bits(x), OAR_F32); }
__device__ inline uint64_t score_key(double x) { return ~oar_key64(oar_f64_bits(x), OAR_F64); }

struct tally {
    int before, total;
};

// Counts the votes, and for a thread that votes, those of earlier threads. A barrier must come
// between two calls.
__device__ inline tally block_tally(bool vote) {
    __shared__ int warp_votes[rank::max_warps];
    const lane_mask votes = port::ballot(vote);
    if (lane() == 0)
        warp_votes[warp()] = count_lanes(votes);
    const int total = __syncthreads_count(vote);
    if (!votes)
        return {0, total};
    int earlier = 0;
#pragma unroll
    for (int first = 0; first < rank::max_warps; first += warp_width)
        earlier += first + lane() < warp() ? warp_votes[first + lane()] : 0;
    return {warp_sum(earlier) + count_lanes(votes & lanes_below()), total};
}

struct endless_appetite {
    __device__ uint32_t operator()(uint32_t) const { return UINT32_MAX; }
};

// The block's size is a power of two, and all its threads call `walk` with the same arguments.
template <typename Entry>
class block_ranking {
    using selector = rank::block_selector<Entry>;

  public:
    // Up to `batch` entries, at most 16,384, are ranked at a time. A multiple of 16.
    __host__ __device__ static constexpr size_t shared_bytes(int batch, int threads) {
        return merged_most(threads) * sizeof(Entry) +
               selector::shared_bytes(selector::capacity_for(batch), threads);
    }

    // `shared` is aligned to 16 bytes.
    __device__ block_ranking(void *shared, int most_at_once)
        : runs(static_cast<Entry *>(shared)),
          best(runs + merged_most(int(blockDim.x)), selector::capacity_for(most_at_once)),
          batch(most_at_once) {}

    // Goes through the `most` least of load(0) to load(count - 1), a blockful at a time. All
    // threads call take(rank, entry), with ranks in the threads' order and no_entry past the end.
    // appetite(ranks taken) guesses how many more are needed; 0 ends the walk. Returns the number
    // taken. What `load` reads from shared memory needs the caller's barrier before.
    template <typename Load, typename Appetite, typename Take>
    __device__ uint32_t walk(uint32_t count, uint32_t most, Load load, Appetite appetite,
                             Take take) {
        constexpr Entry any = no_entry<Entry> - 1;
        most = min(most, count);
        uint32_t taken = 0;
        for (Entry floor = 0; taken < most;) {
            const int wanted = int(min(min(appetite(taken), most - taken), uint32_t(batch)));
            if (wanted == 0)
                break;
            const auto rest = [&](uint32_t i) {
                const Entry entry = load(i);
                return entry < floor ? no_entry<Entry> : entry;
            };
            const bool few = count - taken <= uint32_t(min(2 * wanted, batch));
            const int found = best.gather(count, wanted, rest, few ? any : any + 1);
            sort(found);
            const uint32_t first = taken, end = min(first + found, most);
            for (; taken < end && appetite(taken) > 0; taken = min(taken + blockDim.x, end)) {
                const uint32_t rank = taken + threadIdx.x;
                take(rank, rank < end ? at_rank(int(rank - first), found) : no_entry<Entry>);
            }
            if (found < wanted || best.gathered_ceiling() == any)
                break;
            floor = at_rank(found - 1, found) + 1;
            __syncthreads();
        }
        return taken;
    }

  private:
    Entry *runs;
    selector best;
    int batch;

    // Up to this many entries, ranking each in all warps' runs beats a sorting network's steps:
    // detect gains up to 1.2x.
    __host__ __device__ static constexpr int merged_most(int threads) {
        return threads < 512 ? threads : 512;
    }

    __device__ Entry at_rank(int rank, int found) const {
        return found <= merged_most(int(blockDim.x)) ? runs[best.scratch()[rank]] : best[rank];
    }

    __device__ void sort(int found) {
        if (found > merged_most(int(blockDim.x))) {
            best.sort(found);
            return;
        }
        const int slot = int(threadIdx.x), first = slot - lane();
        const Entry own = slot < found ? best.gathered(slot) : no_entry<Entry>;
        int place = first;
        if (first < found) {
#pragma unroll 8
            for (int other = first; other < min(first + warp_width, found); other++)
                place += best.gathered(other) < own;
            runs[slot < found ? place : slot] = own;
        }
        __syncthreads();
        if (slot < found) {
            int rank = 0;
#pragma unroll 4
            for (int run = 0; run < found; run += warp_width) {
                const Entry *at = runs + run;
#pragma unroll
                for (int step = warp_width / 2; step > 0; step /= 2)
                    at += at[step - 1] < own ? step : 0;
                rank += int(at - runs) - run + (*at < own);
            }
            best.scratch()[rank] = place;
        }
        __syncthreads();
    }
};

} // namespace gpu::nms
