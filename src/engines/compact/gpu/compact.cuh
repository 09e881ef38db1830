// The compact engine on a GPU. In both passes a block takes the same run of tiles. Blocks are so
// few that each adds up the counts before its own. Where they would not fill the device, several
// rows of the grid share the writing of each tile: the route compact.shares.
#pragma once

#include "gpu/kernel.cuh"

#include "engines/compact/compact.h"

#include OAR_PORT_CUB(block, block_scan)

namespace gpu::compact {

constexpr int block_threads = 256, tile_elements = 32 * block_threads;

struct marks {
    uint32_t *bits;  // a word for each thread in each tile
    int64_t *counts; // for each block
    int64_t tiles, block_tiles, blocks;

    __device__ int64_t first_tile() const { return min(blockIdx.x * block_tiles, tiles); }
    __device__ int64_t end_tile() const { return min(first_tile() + block_tiles, tiles); }
};

// The first pass.
oar_status mark(const oar_call *call, const oar_compaction &compaction, marks &marked);

// Calls put(i, fetch(i)) for this block's share of `count` items, with `Batch` fetches in flight.
template <int Batch, typename Fetch, typename Put>
__device__ void in_batches(uint32_t count, Fetch fetch, Put put) {
    const uint32_t step = gridDim.y * block_threads;
#pragma unroll 1
    for (uint32_t first = blockIdx.y * block_threads + threadIdx.x; first < count;
         first += Batch * step) {
        decltype(fetch(0)) fetched[Batch] = {};
#pragma unroll
        for (int b = 0; b < Batch; b++)
            if (first + b * step < count)
                fetched[b] = fetch(first + b * step);
#pragma unroll
        for (int b = 0; b < Batch; b++)
            if (first + b * step < count)
                put(first + b * step, fetched[b]);
    }
}

// Tells a writer the row of the last listed element at or before each position of a tile. Each
// thread brings its word of bits, and the number of those that are set before it.
template <typename Writer>
__device__ void number_elements(const Writer &writer, int64_t tile, int64_t row, uint32_t bits,
                                int place) {
    __shared__ pack<uint32_t, 2> words[block_threads];
    words[threadIdx.x] = {{bits, uint32_t(place)}};
    __syncthreads();
    const int64_t first = tile * tile_elements;
    const uint32_t count = uint32_t(min(int64_t(tile_elements), writer.numbered - first));
    in_batches<Writer::batch>(
        count, [&](uint32_t i) { return writer.item(first + i); },
        [&](uint32_t i, int64_t item) {
            const pack<uint32_t, 2> word = words[i / 32];
            writer.number(item, row + word.items[1] + __popc(word.items[0] << (31 - i % 32)) - 1);
        });
}

template <typename Writer>
__global__ void __launch_bounds__(block_threads)
    write_rows(const marks marked, const int64_t capacity, const int64_t padding_end,
               int64_t *count, const __grid_constant__ Writer writer) {
    using count_scan = port::cub::BlockScan<int64_t, block_threads>;
    using bit_scan = port::cub::BlockScan<int, block_threads, port::cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename count_scan::TempStorage count_storage;
    __shared__ typename bit_scan::TempStorage bit_storage;
    __shared__ int64_t first_row;
    __shared__ uint16_t offsets[tile_elements];

    const int64_t end_tile = marked.end_tile();
    const auto bits_of = [&](int64_t tile) {
        return tile < end_tile ? marked.bits[tile * block_threads + threadIdx.x] : 0;
    };
    uint32_t next_bits = bits_of(marked.first_tile());

    const int64_t share = oar_ceil_div(marked.blocks, block_threads);
    int64_t own = 0, own_before = 0, before, total;
    for (int64_t block = threadIdx.x * share; block < min((threadIdx.x + 1) * share, marked.blocks);
         block++) {
        own_before = block == blockIdx.x ? own : own_before;
        own += marked.counts[block];
    }
    count_scan(count_storage).ExclusiveSum(own, before, total);
    if (blockIdx.x - threadIdx.x * uint32_t(share) < uint32_t(share))
        first_row = before + own_before;
    __syncthreads();

    // Neighbouring threads write neighbouring cells.
    const divisor<uint32_t> cells = writer.cells;
    int64_t row = first_row;
    for (int64_t tile = marked.first_tile(); tile < end_tile && row < capacity; tile++) {
        uint32_t bits = next_bits;
        next_bits = bits_of(tile + 1);
        int place, found;
        bit_scan(bit_storage).ExclusiveSum(__popc(bits), place, found);
        if constexpr (Writer::numbers)
            if (writer.numbered > 0)
                number_elements(writer, tile, row, bits, place);
        for (; bits; bits &= bits - 1)
            offsets[place++] = uint16_t(threadIdx.x * 32 + __ffs(int(bits)) - 1);
        __syncthreads();
        const uint32_t rows = uint32_t(min(int64_t(found), capacity - row));
        in_batches<Writer::batch>(
            rows * cells.value,
            [&](uint32_t i) {
                return writer.fetch(int(cells.remainder(i)),
                                    tile * tile_elements + offsets[cells.quotient(i)]);
            },
            [&](uint32_t i, const auto &content) { writer.write(row * cells.value + i, content); });
        row += found;
        __syncthreads();
    }

    total = min(total, capacity);
    const int64_t thread = blockIdx.y * grid_threads() + grid_thread();
    if (thread == 0)
        *count = total;
    for (int64_t at = total * cells.value + thread; at < padding_end * cells.value;
         at += gridDim.y * grid_threads())
        writer.pad(at);
}

// A row has `writer.cells` cells, which are numbered through all rows. The engine calls
// write(cell, fetch(its place in the row, the element's position)), Writer::batch at a time, and
// pad(cell) past the count. If Writer::numbers, it also calls number(item(position), row) for the
// first `writer.numbered` elements, which are none or all.
template <typename Writer>
oar_status run(const oar_call *call, const oar_compaction &compaction, const Writer &writer) {
    marks marked;
    OAR_TRY(mark(call, compaction, marked));
    constexpr int64_t processor_blocks = 4, most_shares = 8;
    int64_t shares =
        oar_min_i64(processor_blocks * limits(call).processors / marked.blocks, most_shares);
    shares = shares > 1 && oar_route(call, "compact.shares", true) ? shares : 1;
    return launch(call, write_rows<Writer>, {marked.blocks, block_threads, 0, shares}, marked,
                  compaction.capacity, oar_padding_end(call, compaction.capacity), compaction.count,
                  writer);
}

} // namespace gpu::compact
