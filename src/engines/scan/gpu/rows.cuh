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

struct join_stretches {
    formula combine;

    template <typename Value>
    __device__ stretch<Value> operator()(stretch<Value> earlier, stretch<Value> later) const {
        return {later.begins_row ? later.total : combine(earlier.total, later.total),
                earlier.begins_row | later.begins_row};
    }
};

// In device memory the lanes of a warp take neighbouring packs. They exchange them through shared
// memory, so that each scans a stretch of its own and the block needs only one scan for a tile.
template <typename In, typename Out>
__global__ void __launch_bounds__(block_threads) scan_rows(const job<In, Out> j) {
    using value = wide<Out>;
    using block_scan =
        port::cub::BlockScan<stretch<value>, block_threads, port::cub::BLOCK_SCAN_WARP_SCANS>;
    constexpr int values = pack_values<Out>, own_values = row_packs * values;
    constexpr int tile = block_threads * own_values;
    using out_pack = packed<Out, values>;
    __shared__ typename block_scan::TempStorage storage;
    __shared__ out_pack staged[block_threads * row_packs / 8 * 9];
    const auto slot = [](int index) { return index + index / 8; }; // the gaps avoid bank conflicts
    const auto moved = [](int p) { return (warp() * row_packs + p) * warp_width + lane(); };
    const auto own = [](int p) { return int(threadIdx.x) * row_packs + p; };
    const value identity = j.combine.template identity<value>();

    const int64_t row = int64_t(blockIdx.x) * j.across, segment = j.segment();
    const int64_t rows = min(int64_t(j.across), j.slabs - row);
    const int64_t begin = row * j.length + segment * j.segment_steps;
    const int64_t end = min(begin + rows * j.segment_steps, (row + rows) * j.length);
    carry<value> carried = {identity};
    if (j.out && segment > 0)
        carried.total = j.totals[row * j.segments + segment - 1];

    // Calls `body` for each pack that this thread moves, with those of its items that are the
    // block's.
    const auto for_moved = [&](int64_t start, const auto &body) {
        const int first = int(max(begin - start, int64_t(0)));
        const int last = int(min(end - start, int64_t(tile)));
#pragma unroll
        for (int p = 0; p < row_packs; p++) {
            const int at = moved(p) * values;
            body(p, start + at, j.aligned && at >= first && at + values <= last, first - at,
                 last - at);
        }
    };
    packed<In, values> loaded[row_packs];
    const auto load = [&](int p, int64_t at, bool whole, int first, int last) {
        loaded[p].load(j.x + at, whole, first, last);
    };
    const int lead = int(begin % values);
    for_moved(begin - lead, load);

    // Bit i says that a row begins at this thread's element i. Several rows always fit one tile.
    uint32_t beginnings = 0;
    if (rows > 1) {
        const uint32_t length = j.row_length.value;
        const uint32_t past = j.row_length.remainder(own(0) * values - lead + values * length);
        for (uint32_t i = past ? length - past : 0; i < own_values; i += length)
            beginnings |= 1U << i;
    }

    for (int64_t start = begin - lead; start < end; start += tile) {
        for_moved(start, [&](int p, int64_t, bool whole, int first, int last) {
            if constexpr (std::is_same_v<In, Out>) {
                if (whole) {
                    staged[slot(moved(p))] = loaded[p];
                    return;
                }
            }
            const pack<In, values> given = loaded[p].unpacked();
            pack<Out, values> cast;
#pragma unroll
            for (int v = 0; v < values; v++)
                cast.items[v] = narrow<Out>(v >= first && v < last
                                                ? j.combine.template lifted<value>(given.items[v])
                                                : identity);
            staged[slot(moved(p))] = out_pack::of(cast);
        });
        port::sync_warp();
        if (start + tile < end)
            for_moved(start + tile, load);

        // Scans this thread's stretch from `earlier`, and passes each pack of results to `use`.
        const auto walk = [&](value earlier, const auto &use) {
            value total = identity;
#pragma unroll
            for (int p = 0; p < row_packs; p++) {
                const out_pack held = staged[slot(own(p))];
                pack<Out, values> items = held.unpacked();
#pragma unroll
                for (int v = 0; v < values; v++) {
                    if (beginnings >> (p * values + v) & 1)
                        earlier = total = identity;
                    total = j.combine(total, widen(items.items[v]));
                    items.items[v] = narrow<Out>(j.combine(earlier, total));
                }
                use(p, items);
            }
            return total;
        };
        stretch<value> before, all;
        const stretch<value> mine = {walk(identity, [](int, const auto &) {}), beginnings != 0};
        block_scan(storage).ExclusiveScan(mine, before, stretch<value>{identity, 0},
                                          join_stretches{j.combine}, all);
        if (j.out) {
            walk(j.combine(carried.total, before.total),
                 [&](int p, const auto &results) { staged[slot(own(p))] = out_pack::of(results); });
            port::sync_warp();
            for_moved(start, [&](int p, int64_t at, bool whole, int first, int last) {
                const out_pack &results = staged[slot(moved(p))];
                if (whole) {
                    results.store(j.out + at, true);
                    return;
                }
                // Were this unrolled, the compiler would share its stores with the whole pack's.
#pragma unroll 1
                for (int v = max(first, 0); v < min(last, values); v++)
                    j.out[at + v] = reinterpret_cast<const Out *>(&results)[v];
            });
        }
        carried.take(j.combine, all.total);
        __syncthreads();
    }
    if (!j.out && threadIdx.x == 0)
        j.totals[row * j.segments + segment] = carried.total;
}

template <typename In, typename Out>
layout<In, Out> row_layout(job<In, Out> &j) {
    constexpr int values = pack_values<Out>, tile = row_packs * block_threads * values;
    const int room = j.length % values ? tile - values : tile; // a row may begin within a pack
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an empty tensor reaches no kernel
    j.across = int(oar_max_i64(room / j.length, 1));
    j.row_length = divisor<uint32_t>(oar_min_i64(j.length, tile));
    return {scan_rows<In, Out>, oar_ceil_div(j.slabs, j.across), tile};
}

} // namespace gpu::scan
