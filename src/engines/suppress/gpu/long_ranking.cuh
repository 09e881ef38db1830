// Ranks rows of distinct entries that may be very long, in time that follows the entries found. CUB
// needs the count on the host, so it would sort a row's whole capacity, which is mostly empty.
//
// A block ranks each piece of a row, and the rank engine merges the pieces. `Rows` is that of
// merge.cuh, and also has entry(row, i), which may be no_entry.
#pragma once

#include "engines/rank/gpu/engine.cuh"
#include "engines/rank/gpu/merge.cuh"
#include "engines/suppress/gpu/grid_ranking.cuh"

namespace gpu::nms {

// Rows that can be longer than this are worth the launches.
constexpr int64_t long_row = 1 << 15;

constexpr int run_threads = 512;

template <typename Rows, typename Entry>
__global__ void __launch_bounds__(run_threads, 2)
    rank_pieces(const __grid_constant__ Rows rows,
                const __grid_constant__ rank::run_table<Entry> to, segment_grid blocks) {
    const int64_t row = blocks.segment();
    const int length = rows.length(row), runs = to.runs_in(length), span = int(to.span);
    for (int run = blocks.split(); run < runs; run += blocks.splits) {
        const rank::run_writer<Rows, Entry> out = {rows, to, row, run, runs == 1};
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
    rank::run_merger<Entry> merger = {count, longest, most};
    OAR_TRY(merger.reserve(call, piece));
    const segment_grid blocks(call, count, merger.pieces.runs, 8);
    OAR_TRY(launch(call, rank_pieces<Rows, Entry>, blocks.of(run_threads, shared_bytes(piece)),
                   rows, merger.pieces, blocks));
    return merger.merge(call, rows, 4);
}

} // namespace gpu::nms
