// Ranks rows of distinct entries that may be very long, in time that follows the entries found. CUB
// needs the count on the host, so it would sort a row's whole capacity, which is mostly empty.
//
// A block ranks each piece of a row. Each further launch merges `fan_in` runs into one, unless the
// row is one run already. `Rows` is that of grid_ranking.cuh, where entry(row, i) may be no_entry,
// and has one more member: finish(row, ranks placed), which all threads of one block call.
#pragma once

#include "engines/rank/gpu/engine.cuh"
#include "engines/suppress/gpu/grid_ranking.cuh"
#include "gpu/arena.cuh"

namespace gpu::nms {

// Rows that can be longer than this are worth the launches.
constexpr int64_t long_row = 1 << 15;

constexpr int run_threads = 512, fan_in = 32;

// The best `most` entries, in order, of each `span` elements of each row.
template <typename Entry>
struct run_table {
    int64_t span, most;
    int64_t runs, row_entries; // for each row
    Entry *entries = nullptr;
    int32_t *lengths = nullptr;

    run_table(int64_t longest, int64_t each, int64_t wanted)
        : span(each), most(oar_min_i64(wanted, each)), runs(oar_ceil_div(longest, each)),
          row_entries(oar_min_i64(runs * most, longest)) {}

    void reserve(arena &memory, int64_t rows) {
        memory.take(entries, runs > 1 ? rows * row_entries : 0);
        memory.take(lengths, runs > 1 ? rows * runs : 0);
    }

    __device__ int runs_in(int length) const { return max(int((length + span - 1) / span), 1); }
    __device__ Entry *start(int64_t row, int run) const {
        return entries + row * row_entries + run * most;
    }
    __device__ int32_t &length(int64_t row, int run) const { return lengths[row * runs + run]; }
};

// Where one run goes: to the table, or to its places if it is the whole row.
template <typename Rows, typename Entry>
struct run_writer {
    const Rows &rows;
    const run_table<Entry> &table;
    int64_t row;
    int run;
    bool is_whole;

    __device__ void put(int rank, Entry entry) const {
        if (is_whole)
            rows.place(row, rank, entry);
        else
            table.start(row, run)[rank] = entry;
    }

    // For all threads of one block.
    __device__ void finish(int length) const {
        if (is_whole)
            rows.finish(row, length);
        else if (threadIdx.x == 0)
            table.length(row, run) = length;
    }
};

template <typename Rows, typename Entry>
__global__ void __launch_bounds__(run_threads, 2)
    rank_pieces(const __grid_constant__ Rows rows, const __grid_constant__ run_table<Entry> to,
                segment_grid blocks) {
    const int64_t row = blocks.segment();
    const int length = rows.length(row), runs = to.runs_in(length), span = int(to.span);
    for (int run = blocks.split(); run < runs; run += blocks.splits) {
        const run_writer<Rows, Entry> out = {rows, to, row, run, runs == 1};
        out.finish(int(block_ranking<Entry>(port::dynamic_shared(), int(to.most))
                           .walk(
                               min(length - run * span, span), uint32_t(to.most),
                               [&](uint32_t i) { return rows.entry(row, run * span + int(i)); },
                               endless_appetite{},
                               [&](uint32_t rank, Entry entry) {
                                   if (entry != no_entry<Entry>)
                                       out.put(int(rank), entry);
                               })));
        __syncthreads();
    }
}

template <typename Entry>
__device__ int lessers_in(const Entry *run, int length, Entry own) {
    int low = 0;
    for (; length > 1; length -= length / 2)
        low += run[low + length / 2 - 1] < own ? length / 2 : 0;
    return low + (length > 0 && run[low] < own);
}

// An entry's rank is the sum of its lessers in the runs that merge. A lane has an entry, and the
// block's warps share the runs.
template <typename Rows, typename Entry>
__global__ void __launch_bounds__(run_threads)
    join_runs(const __grid_constant__ Rows rows, const __grid_constant__ run_table<Entry> from,
              const __grid_constant__ run_table<Entry> to, segment_grid blocks) {
    __shared__ int ranks[warp_width];
    const int64_t row = blocks.segment();
    const int runs = from.runs_in(rows.length(row)), shares = max(blocks.splits / runs, 1);
    for (int task = blocks.split(); runs > 1 && task < runs * shares; task += blocks.splits) {
        const int run = task % runs, length = from.length(row, run);
        const int first = run - run % fan_in, end = min(first + fan_in, runs);
        const run_writer<Rows, Entry> out = {rows, to, row, run / fan_in, runs <= fan_in};
        for (int base = task / runs * warp_width; base < length; base += shares * warp_width) {
            if (warp() == 0)
                ranks[lane()] = 0;
            const Entry own = from.start(row, run)[min(base + lane(), length - 1)];
            int lessers = 0;
            for (int other = first + warp(); other < end; other += run_threads / warp_width)
                lessers += lessers_in(from.start(row, other), from.length(row, other), own);
            __syncthreads();
            atomicAdd(&ranks[lane()], lessers);
            __syncthreads();
            const bool is_wanted = warp() == 0 && base + lane() < length && ranks[lane()] < to.most;
            if (is_wanted)
                out.put(ranks[lane()], own);
            if (__syncthreads_count(is_wanted) < warp_width)
                break;
        }
        if (task == first) {
            int total = 0;
            for (int other = first + lane(); other < end; other += warp_width)
                total += from.length(row, other);
            out.finish(min(warp_sum(total), int(to.most)));
        }
    }
}

// Places the `most` least entries of each of `count` rows. Both `most` and `longest` are positive.
template <typename Rows>
oar_status rank_long_rows(const oar_call *call, const Rows &rows, int64_t count, int64_t longest,
                          int64_t most) {
    using Entry = decltype(rows.entry(0, 0));
    const auto shared_bytes = [&](int64_t piece) {
        return block_ranking<Entry>::shared_bytes(int(oar_min_i64(piece, most)), run_threads);
    };
    int64_t piece = 4096;
    while (shared_bytes(piece) > rank::shared_budget(call))
        piece /= 2;
    run_table<Entry> from(longest, piece, most), spare(longest, piece * fan_in, most);
    OAR_TRY(arena::divide(
        call, [&](arena &memory) { from.reserve(memory, count), spare.reserve(memory, count); }));
    const segment_grid pieces(call, count, from.runs, 8);
    OAR_TRY(launch(call, rank_pieces<Rows, Entry>, pieces.of(run_threads, shared_bytes(piece)),
                   rows, from, pieces));
    while (from.runs > 1) {
        // No table is larger than the one before it.
        run_table<Entry> to(longest, from.span * fan_in, most);
        to.entries = spare.entries, to.lengths = spare.lengths;
        const segment_grid tiles(call, count, from.runs * oar_ceil_div(from.most, warp_width), 4);
        OAR_TRY(launch(call, join_runs<Rows, Entry>, tiles.of(run_threads), rows, from, to, tiles));
        spare = from, from = to;
    }
    return OAR_OK;
}

} // namespace gpu::nms
