// Scans along the last axis. A block takes a segment of one row, or as many whole rows as fit a
// tile. Packs begin at multiples of their size in the tensor, wherever the rows begin.
#pragma once

#include "engines/scan/gpu/job.cuh"

#include OAR_PORT_CUB(block, block_scan)

namespace gpu::scan {

constexpr int row_packs = 4; // for each thread in a tile

// Neighbouring elements: the combination of those in their last row, and whether it begins there.
template <typename Value>
struct stretch {
    Value total;
    int begins_row;
};

template <typename Formula>
struct join_stretches {
    template <typename Value>
    __device__ stretch<Value> operator()(stretch<Value> earlier, stretch<Value> later) const {
        return {later.begins_row ? later.total : Formula::combine(earlier.total, later.total),
                earlier.begins_row | later.begins_row};
    }
};

template <typename Formula, typename In, typename Out>
__global__ void __launch_bounds__(block_threads) scan_rows(const job<In, Out> j) {
    using value = wide<Out>;
    using block_scan =
        port::cub::BlockScan<stretch<value>, block_threads, port::cub::BLOCK_SCAN_WARP_SCANS>;
    constexpr int values = pack_values<Out>, round = block_threads * values;
    constexpr int tile = row_packs * round;
    __shared__ typename block_scan::TempStorage storage[row_packs];
    const value identity = Formula::template identity<value>();
    const join_stretches<Formula> join;

    const int64_t row = int64_t(blockIdx.x) * j.across, segment = j.segment();
    const int64_t rows = min(int64_t(j.across), j.slabs - row);
    const int64_t begin = row * j.length + segment * j.segment_steps;
    const int64_t end = min(begin + rows * j.segment_steps, (row + rows) * j.length);
    carry<Formula, value> carried;
    if (j.out && segment > 0)
        carried.total = j.totals[row * j.segments + segment - 1];

    for (int64_t start = begin - begin % values; start < end; start += tile) {
        // The block owns elements [first, last) of this tile.
        const int first = int(max(begin - start, int64_t(0)));
        const int last = int(min(end - start, int64_t(tile)));
        const auto is_whole = [&](int at) {
            return j.aligned && at >= first && at + values <= last;
        };
        pack<In, values> loaded[row_packs] = {};
#pragma unroll
        for (int p = 0; p < row_packs; p++) {
            const int at = p * round + int(threadIdx.x) * values;
            move_pack<In, values>(loaded[p].items, j.x + start + at, is_whole(at), first - at,
                                  last - at);
        }

        stretch<value> rounds = {identity, 0};
#pragma unroll
        for (int p = 0; p < row_packs; p++) {
            if (p * round >= last)
                break;
            const int at = p * round + int(threadIdx.x) * values;
            // Several rows always fit one tile. In a single row, no element counts as a beginning.
            const uint32_t length = j.row_length.value;
            uint32_t column =
                rows > 1 ? j.row_length.remainder(at - first + values * length) : length + 1;
            stretch<value> own[values], before, all;
#pragma unroll
            for (int v = 0; v < values; v++) {
                const bool owned = at + v >= first && at + v < last;
                own[v] = {owned ? value(widen(loaded[p].items[v])) : identity, column == 0};
                own[v] = v > 0 ? join(own[v - 1], own[v]) : own[v];
                column = column + 1 == length ? 0 : column + 1;
            }
            block_scan(storage[p]).ExclusiveScan(own[values - 1], before, rounds, join, all);
            rounds = join(rounds, all);
            if (!j.out)
                continue;
            pack<Out, values> results;
#pragma unroll
            for (int v = 0; v < values; v++)
                results.items[v] =
                    narrow<Out>(Formula::combine(carried.total, join(before, own[v]).total));
            move_pack<Out, values>(j.out + start + at, results.items, is_whole(at), first - at,
                                   last - at);
        }
        carried.take(rounds.total);
        __syncthreads();
    }
    if (!j.out && threadIdx.x == 0)
        j.totals[row * j.segments + segment] = carried.total;
}

template <typename Formula, typename In, typename Out>
layout<In, Out> row_layout(const oar_call *call, job<In, Out> &j) {
    constexpr int values = pack_values<Out>, tile = row_packs * block_threads * values;
    const int room = j.length % values ? tile - values : tile; // a row may begin within a pack
    j.across = int(oar_max_i64(room / j.length, 1));
    j.row_length = divisor<uint32_t>(oar_min_i64(j.length, tile));
    return {scan_rows<Formula, In, Out>, oar_ceil_div(j.slabs, j.across), tile};
}

} // namespace gpu::scan
