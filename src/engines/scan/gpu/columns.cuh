// Scans along any axis but the last. The threads of a block stand in bands of `across`, each thread
// on a pack of columns. A band takes a few steps along the axis, and the next band the next few.
#pragma once

#include "engines/scan/gpu/job.cuh"

namespace gpu::scan {

template <int Values>
constexpr int band_steps = Values > 4 ? 4 : 8;

template <int Values, typename In, typename Out>
__global__ void __launch_bounds__(block_threads) scan_columns(const job<In, Out> j) {
    using value = wide<Out>;
    using values = pack<value, Values>;
    constexpr int steps = band_steps<Values>;
    __shared__ values exchanged[2][block_threads];
    // A tile of whole rows is one run of memory. Its results are stored in that order.
    __shared__ Out staged[Values == 1 ? block_threads * steps : 1];
    const bool stages = Values == 1 && j.out && j.across == j.width;
    const auto combine = [&](const values &earlier, values later) {
#pragma unroll
        for (int v = 0; v < Values; v++)
            later.items[v] = j.combine(earlier.items[v], later.items[v]);
        return later;
    };
    const auto widened = [&](const packed<In, Values> &loaded) {
        const pack<In, Values> stored = loaded.unpacked();
        values wider;
#pragma unroll
        for (int v = 0; v < Values; v++)
            wider.items[v] = j.combine.template lifted<value>(stored.items[v]);
        return wider;
    };

    const int thread = int(threadIdx.x), bands = block_threads / j.across;
    const int band = thread / j.across, place = thread % j.across;
    const int64_t position = (int64_t(blockIdx.x) * j.across + place) * Values;
    const int64_t slab = position / j.width, column = position % j.width, segment = j.segment();
    const bool works = band < bands && slab < j.slabs, whole = Values == 1 || j.aligned;
    const int64_t total = (slab * j.segments + segment) * j.width + column;
    carry<value> carried[Values];
    values identity;
#pragma unroll
    for (int v = 0; v < Values; v++) {
        identity.items[v] = carried[v].total = j.combine.template identity<value>();
        if (works && j.out && segment > 0)
            carried[v].total = j.totals[total - j.width + v];
    }

    const int64_t begin = segment * j.segment_steps, end = min(begin + j.segment_steps, j.length);
    int side = 0; // of `exchanged`; taking turns saves a barrier before each write
    for (int64_t start = begin; start < end; start += bands * steps) {
        const int64_t first = start + band * steps,
                      at = (slab * j.length + first) * j.width + column;
        const int count = works ? int(min(end - first, int64_t(steps))) : 0;
        packed<In, Values> loaded[steps];
#pragma unroll
        for (int s = 0; s < steps; s++)
            if (s < count)
                loaded[s].load(j.x + at + s * j.width, whole);
        values own = identity;
#pragma unroll
        for (int s = 0; s < steps; s++)
            if (s < count)
                own = combine(own, widened(loaded[s]));

        // Scans the bands' totals by doubling.
        for (int distance = j.across;; distance *= 2) {
            side ^= 1;
            exchanged[side][thread] = own;
            __syncthreads();
            if (distance >= bands * j.across)
                break;
            if (thread >= distance)
                own = combine(exchanged[side][thread - distance], own);
        }

        own = band > 0 ? exchanged[side][thread - j.across] : identity;
#pragma unroll
        for (int s = 0; s < steps; s++) {
            if (!j.out || s >= count)
                continue;
            own = combine(own, widened(loaded[s]));
            pack<Out, Values> results;
#pragma unroll
            for (int v = 0; v < Values; v++)
                results.items[v] = narrow<Out>(j.combine(carried[v].total, own.items[v]));
            if (stages)
                staged[(band * steps + s) * j.across + place] = results.items[0];
            else
                packed<Out, Values>::of(results).store(j.out + at + s * j.width, whole);
        }
        if (stages) {
            __syncthreads();
            const int filled = int(min(end - start, int64_t(bands) * steps)) * j.across;
            Out *tile_out = j.out + (slab * j.length + start) * j.width;
            for (int i = thread; i < filled; i += block_threads)
                tile_out[i] = staged[i];
        }
        const values tile = exchanged[side][(bands - 1) * j.across + place];
#pragma unroll
        for (int v = 0; v < Values; v++)
            carried[v].take(j.combine, tile.items[v]);
    }
#pragma unroll
    for (int v = 0; v < Values; v++)
        if (!j.out && works && band == 0)
            j.totals[total + v] = carried[v].total;
}

// Bands are as wide as they can be while there are blocks to fill the device, unless the slabs
// are so narrow that a wide band would scatter its loads.
template <int Values, typename In, typename Out>
layout<In, Out> column_layout(job<In, Out> &j) {
    constexpr int64_t wanted_blocks = 1024; // with 256, 4096x56x56 takes 13% longer
    constexpr int sector_packs = 32 / (Values * sizeof(Out));
    const int64_t slab_packs = j.width / Values, packs = j.slabs * slab_packs;
    // Two sectors are faster than one, unless one spares a second pass, as in 8192x4096 f16.
    const int sectors = packs / sector_packs / enough_blocks == 1 ? 1 : 2;
    const int64_t least = oar_min_i64(sectors * sector_packs, slab_packs);
    int across = block_threads;
    while (across / 2 >= least && (packs < across * wanted_blocks || slab_packs == least) &&
           block_threads / across * band_steps<Values> < j.length)
        across /= 2;
    // Bands that cut short, unaligned rows would store parts of sectors, as in 256x2048x49 f32.
    constexpr int longest_whole_row = 64;
    if (Values == 1 && slab_packs <= longest_whole_row && across < 2 * slab_packs)
        across = int(slab_packs);
    j.across = int(oar_min_i64(across, packs));
    return {scan_columns<Values, In, Out>, oar_ceil_div(packs, j.across),
            block_threads / j.across * band_steps<Values>};
}

} // namespace gpu::scan
