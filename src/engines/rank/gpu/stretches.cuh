// Writing some of a long row's elements in index order, with many blocks to the row. Each warp has
// one stretch of the row. One kernel tallies the kinds of element in every stretch, and in the next
// the tallies before a stretch tell its warp where to write.
#pragma once

#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {

using count_t = unsigned long long; // the type of the 64-bit atomics

constexpr int stretch_threads = 512, stretch_warps = stretch_threads / warp_width;

template <int Kinds>
struct tally {
    count_t of[Kinds];

    __device__ void add(const tally &other) {
#pragma unroll
        for (int kind = 0; kind < Kinds; kind++)
            of[kind] += other.of[kind];
    }
};

template <int Kinds>
struct stretches {
    static constexpr int batch = 8; // loads in flight per lane

    int64_t first_row, rows; // of the job
    int blocks, length;      // per row, and per warp
    tally<Kinds> *tallies;   // [rows, blocks, stretch_warps], and then their sums [rows, blocks]

    // Leaves `tallies` for the caller to point at tally_count() of them.
    static stretches of_rows(const oar_call *call, int64_t rows, int64_t row_length) {
        const int64_t share = oar_max_i64(4 * limits(call).processors / rows, 1);
        const int64_t even = oar_ceil_div(row_length, share * stretch_warps);
        const int64_t length = oar_min_i64(oar_round_up(even, batch * warp_width), 1 << 24);
        return {0, rows, int(oar_ceil_div(row_length, length * stretch_warps)), int(length),
                nullptr};
    }
    int64_t tally_count() const { return rows * blocks * (stretch_warps + 1); }
    grid shape() const { return {rows * blocks, stretch_threads}; }

    __device__ int64_t row() const { return blockIdx.x / blocks; }
    __device__ int64_t job_row() const { return first_row + row(); }
    __device__ int block() const { return int(blockIdx.x % blocks); }

    // Calls body(element, index, whether it exists) in all lanes, over the warp's stretch in order.
    template <typename Bits, typename Body>
    __device__ void sweep(const row_job &job, Body body) const {
        if (job.in.step == 1)
            sweep_by(job.row_data<Bits>(job_row()), 1, job.length, body);
        else
            sweep_by(job.row_data<Bits>(job_row()), job.in.step, job.length, body);
    }

    // is(key, kind) tells whether a key is of a kind. visit(key, index) sees each element too.
    template <typename Bits, typename Test, typename Visit>
    __device__ void take_tallies(const row_job &job, Test is, Visit visit) const {
        __shared__ tally<Kinds> warps[stretch_warps];
        uint32_t counts[Kinds] = {};
        sweep<Bits>(job, [&](Bits bits, int64_t index, bool exists) {
            const key_of<Bits> key = job.codec.key(bits);
            if (exists)
                visit(key, index);
#pragma unroll
            for (int kind = 0; kind < Kinds; kind++)
                counts[kind] += exists && is(key, kind);
        });
        tally<Kinds> whole;
#pragma unroll
        for (int kind = 0; kind < Kinds; kind++)
            whole.of[kind] = warp_sum(counts[kind]);
        if (lane() == 0)
            warps[warp()] = warp_tallies()[warp()] = whole;
        __syncthreads();
        if (threadIdx.x == 0) {
            for (int other = 1; other < stretch_warps; other++)
                whole.add(warps[other]);
            block_tallies()[block()] = whole;
        }
    }

    __device__ tally<Kinds> own() const { return warp_tallies()[warp()]; }
    __device__ tally<Kinds> before() const { return sum(block(), warp()); }
    __device__ tally<Kinds> whole_row() const { return sum(blocks, 0); }

  private:
    __device__ tally<Kinds> *warp_tallies() const {
        return tallies + int64_t(blockIdx.x) * stretch_warps;
    }
    __device__ tally<Kinds> *block_tallies() const {
        return tallies + int64_t(gridDim.x) * stretch_warps + row() * blocks;
    }

    // Of the row's first blocks and this block's first warps.
    __device__ tally<Kinds> sum(int first_blocks, int first_warps) const {
        tally<Kinds> all = {};
#pragma unroll 4
        for (int i = lane(); i < first_blocks + first_warps; i += warp_width)
            all.add(
                *(i < first_blocks ? block_tallies() + i : warp_tallies() + (i - first_blocks)));
#pragma unroll
        for (count_t &count : all.of)
            count = warp_sum(count);
        return all;
    }

    template <typename Bits, typename Body>
    __device__ void sweep_by(const Bits *data, int64_t step, int64_t row_length, Body body) const {
        const int64_t begin = (int64_t(block()) * stretch_warps + warp()) * length;
        const int count = int(max(min(int64_t(length), row_length - begin), int64_t(0)));
        data += (count ? begin : 0) * step;
#pragma unroll 1
        for (int base = 0; base < count; base += batch * warp_width) {
            Bits loaded[batch];
#pragma unroll
            for (int i = 0; i < batch; i++)
                loaded[i] = data[min(base + i * warp_width + lane(), count - 1) * step];
#pragma unroll
            for (int i = 0; i < batch; i++) {
                const int at = base + i * warp_width + lane();
                body(loaded[i], begin + at, at < count);
            }
        }
    }
};

// The place of this lane among those that vote yes, counted on from `next`, which moves past them.
template <typename Count>
__device__ Count take_place(Count &next, bool vote) {
    const lane_mask voters = port::ballot(vote);
    const Count place = next + count_lanes(voters & lanes_below());
    next += count_lanes(voters);
    return place;
}

} // namespace gpu::rank
