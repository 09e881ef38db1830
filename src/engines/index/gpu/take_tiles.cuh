// Takes from lines that a block holds in shared memory. From device memory each pick costs a whole
// sector, and lines of more than a few KiB do not stay in a processor's cache.
#pragma once

#include "engines/index/gpu/bounds.cuh"

#include "engines/index/gpu/stretch.cuh"
#include "engines/index/take.h"

namespace taking {

// In items or indices.
struct strides {
    int32_t outer, along, inner;

    __device__ int32_t offset(uint32_t o, uint32_t a, uint32_t i) const {
        return int32_t(o) * outer + int32_t(a) * along + int32_t(i) * inner;
    }
};

// The output is [outer, count, inner]. A tile is `width` lines of one outer position, and `shares`
// blocks each take `share_rows` of its `count` rows.
struct tiling {
    gpu::divisor<uint32_t> width, strips, shares;
    strides x, index;
    uint32_t count, inner, share_rows;
    uint32_t held; // rows of x; any further ones are read where they lie
    bool contiguous;
};

constexpr int tile_batch = 8, most_tile_threads = 1024;

template <typename Item>
__device__ void hold_rows(const Item *x, const tiling &t, Item *held) {
    const uint32_t count = t.held * t.width.value;
    if (t.contiguous)
        return gpu::copy_stretch(x, held, count);
    for (uint32_t first = threadIdx.x; first < count; first += tile_batch * blockDim.x) {
        Item items[tile_batch];
#pragma unroll
        for (int i = 0; i < tile_batch; i++) {
            const uint32_t n = min(first + i * blockDim.x, count - 1), row = t.width.quotient(n);
            items[i] = x[t.x.offset(0, row, n - row * t.width.value)];
        }
#pragma unroll
        for (int i = 0; i < tile_batch; i++)
            if (first + i * blockDim.x < count)
                held[first + i * blockDim.x] = items[i];
    }
}

template <typename Item>
__global__ void __launch_bounds__(most_tile_threads)
    take_in_tiles(const Item *x, Item *out, tiling t, gpu::index_guard guard, Item undefined) {
    if (!guard.passes())
        return;
    const uint32_t width = t.width.value, rest = t.strips.quotient(blockIdx.x);
    const uint32_t outer = t.shares.quotient(rest), share = t.shares.remainder(rest);
    // The last strip is moved back to fit.
    const uint32_t left = min(t.strips.remainder(blockIdx.x) * width, t.inner - width);
    x += t.x.offset(outer, 0, left);
    out += outer * t.count * t.inner + left;
    Item *held = static_cast<Item *>(port::dynamic_shared()) + gpu::skew_of(x);
    hold_rows(x, t, held);
    __syncthreads();

    const uint32_t end = min((share + 1) * t.share_rows, t.count) * width;
    for (uint32_t first = share * t.share_rows * width + threadIdx.x; first < end;
         first += tile_batch * blockDim.x) {
        uint32_t rows[tile_batch] = {}, picks[tile_batch];
        int32_t at[tile_batch];
        const auto column = [&](int i) {
            return min(first + i * blockDim.x, end - 1) - rows[i] * width;
        };
#pragma unroll
        for (int i = 0; i < tile_batch; i++) {
            rows[i] = t.width.quotient(min(first + i * blockDim.x, end - 1));
            at[i] = t.index.offset(outer, rows[i], left + column(i));
        }
        guard.load(at, picks);
        Item items[tile_batch];
#pragma unroll
        for (int i = 0; i < tile_batch; i++) {
            items[i] = undefined;
            if (picks[i] < t.held)
                items[i] = held[picks[i] * width + column(i)];
            else if (picks[i] != gpu::no_index<uint32_t>)
                items[i] = x[t.x.offset(0, picks[i], column(i))];
        }
#pragma unroll
        for (int i = 0; i < tile_batch; i++)
            if (first + i * blockDim.x < end)
                out[rows[i] * t.inner + column(i)] = items[i];
    }
}

// For a problem that fits 32 bits. The grid is empty unless tiles save many sectors.
inline gpu::grid plan_tiles(const oar_call *call, const oar_take &take, tiling &t) {
    const gpu::device_limits &limits = gpu::limits(call);
    constexpr int64_t sector = 32;
    constexpr int64_t cached_bytes = 8192; // rows of 1,024 f32 are taken faster without tiles
    constexpr int64_t least_picks = 2048;  // for a block
    if (take.indices.extent == 0)
        return {};
    const int middle = take.it.axes[0].strides[OAR_PICKED] == 0 ? 0 : 1;
    if (take.it.rank <= middle || take.it.rank > middle + 2 ||
        take.it.axes[middle].strides[OAR_PICKED] != 0)
        return {};
    const oar_axis none = {1, {0}}, along = take.it.axes[middle];
    const oar_axis inner = middle > 0 ? take.it.axes[0] : none,
                   outer = take.it.rank > middle + 1 ? take.it.axes[middle + 1] : none;
    const int64_t size = take.size, length = take.indices.extent;
    const int64_t room = limits.shared_bytes - 1024;

    // Strips have two sectors across if they can, or else one.
    const int64_t wide = 2 * sector;
    const int64_t width = oar_min_i64(inner.extent, (length * wide <= room ? wide : sector) / size);
    const int64_t held = oar_min_i64(length, room / (width * size)), bytes = held * width * size;
    const int threads = 2 * bytes > room ? most_tile_threads : 4 * bytes > room ? 512 : 256;
    const int64_t strips = oar_ceil_div(inner.extent, width), tiles = outer.extent * strips;
    const int64_t resident = int64_t(limits.processors) * most_tile_threads / threads;
    const int64_t share_rows = oar_ceil_div(along.extent, oar_max_i64(resident / tiles, 1));

    // The bytes that a block would read to hold its lines, and to pick from device memory.
    const int64_t gap =
        oar_min_i64(llabs(take.step), width > 1 ? llabs(inner.strides[OAR_PICKED]) : sector);
    const int64_t holding = held * width * oar_min_i64(gap, sector);
    const int64_t picking =
        share_rows *
        (inner.strides[OAR_INDEX] != 0 ? width * sector : oar_max_i64(width * size, sector));
    const bool pays = oar_iteration_count(&take.it) >= 2 * least_picks * limits.processors &&
                      length * inner.extent * size >= cached_bytes && 2 * held >= length &&
                      share_rows * width >= least_picks && picking >= 2 * holding &&
                      (inner.strides[OAR_INDEX] != 0 || width * size < sector);
    if (!oar_route(call, "take.tiles", pays))
        return {};

    const int64_t shares = oar_ceil_div(along.extent, share_rows);
    const auto in_indices = [&](const oar_axis &axis) {
        return int32_t(axis.strides[OAR_INDEX] / oar_element_bytes(take.indices.dtype));
    };
    t = {gpu::divisor<uint32_t>(width),
         gpu::divisor<uint32_t>(strips),
         gpu::divisor<uint32_t>(shares),
         {int32_t(outer.strides[OAR_PICKED] / size), int32_t(take.step / size),
          int32_t(inner.strides[OAR_PICKED] / size)},
         {in_indices(outer), in_indices(along), in_indices(inner)},
         uint32_t(along.extent),
         uint32_t(inner.extent),
         uint32_t(share_rows),
         uint32_t(held),
         take.step == width * size && (width == 1 || inner.strides[OAR_PICKED] == size)};
    return {tiles * shares, threads, size_t(bytes) + sizeof(gpu::piece)};
}

} // namespace taking
