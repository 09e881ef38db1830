// The kernel of roi_align and roi_pool whose lanes run along the channels.
#pragma once

#include "ops/roi/pooling_block.cuh"

namespace gpu::roi::forward {

// Adds `Count` columns of one bin, in the `Width` channels at `x`.
template <int Count, typename T, typename Weight, typename Sum, int Width>
__device__ void add_columns(const T *x, const tap<Weight> *columns, const tap<Weight> *rows,
                            int row_count, Sum (&sums)[Width]) {
    const T *starts[Count];
    Weight weights[Count];
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const tap<Weight> column = columns[i];
        starts[i] = past<T>(x, column.offset);
        weights[i] = column.weight;
    }
#pragma unroll(Count <= 2 || Width == 1 || (Sum::maximum && sizeof(T) == 4) ? 2 : 1)
    for (int row = 0; row < row_count; row++) {
        const tap<Weight> line = rows[row];
        pack<T, Width> values[Count];
#pragma unroll
        for (int i = 0; i < Count; i++)
            values[i] = *past<pack<T, Width>>(starts[i], line.offset);
#pragma unroll
        for (int i = 0; i < Count; i++)
#pragma unroll
            for (int c = 0; c < Width; c++)
                sums[c].add(Sum::join(line.weight, weights[i]), widen(values[i].items[c]));
    }
}

// Adds all `left` columns, a few at a time.
template <typename T, typename Weight, typename Sum, int Width>
__device__ void add_rows(const T *x, const tap<Weight> *columns, int left, const tap<Weight> *rows,
                         int row_count, Sum (&sums)[Width]) {
#pragma unroll 1
    for (; left >= 4 && left != 5; left -= 4, columns += 4)
        add_columns<4>(x, columns, rows, row_count, sums);
    if (left >= 3) {
        add_columns<3>(x, columns, rows, row_count, sums);
        left -= 3;
        columns += 3;
    }
    if (left == 2)
        add_columns<2>(x, columns, rows, row_count, sums);
    else if (left == 1)
        add_columns<1>(x, columns, rows, row_count, sums);
}

// Writes a block's results, which lie channel by channel in shared memory.
template <typename Sum, typename T>
__device__ void store_turned(const block<Sum> &b, const T *turned, int area, int pitch) {
    using packed = pack<T, 16 / sizeof(T)>;
    if (b.work.whole_out) {
        const int count = b.channels * area / int(16 / sizeof(T));
        for (int i = int(threadIdx.x); i < count; i += int(blockDim.x))
            reinterpret_cast<packed *>(b.out)[i] = reinterpret_cast<const packed *>(turned)[i];
        return;
    }
    const small_divisor by_area(area);
    const int step = by_area.quotient(int(blockDim.x)), first = by_area.quotient(int(threadIdx.x));
    const int bin = int(threadIdx.x) - first * area;
    const int row = small_divisor(b.bins.width).quotient(bin);
    T *to = b.bin_at(first, row, bin - row * b.bins.width);
    const int64_t leap = step * b.work.pooling.pooled.channel_stride;
#pragma unroll 4
    for (int c = first < step ? first : b.channels; c < b.channels; c += step, to += leap)
        *to = turned[c * pitch + bin];
}

// For channels-last features: a thread takes `Width` channels of one bin. Bins are numbered down
// the columns, so that those of a warp have the same number of taps across. Unless the output is
// channels-last too, the results are transposed in shared memory.
template <typename Sum, int Width>
__global__ void __launch_bounds__(most_threads, resident_threads / most_threads)
    pool_pixels(const __grid_constant__ job work) {
    using output = typename Sum::output;
    __shared__ tap_lists lists;
    block<Sum> b{work, lists};
    if (!b.open())
        return;

    auto *turned = static_cast<output *>(b.buffer());
    const int area = b.bins.height * b.bins.width, pitch = area | 1;
    const small_divisor packs(b.channels / Width), rows(b.bins.height);
    const int step = packs.quotient(int(blockDim.x)), first = packs.quotient(int(threadIdx.x));
    const int channel = (int(threadIdx.x) - first * packs.value) * Width;
    const auto *x = b.x + channel;
#pragma unroll 1
    for (int nth = first < step ? first : area; nth < area; nth += step) {
        const int column = rows.quotient(nth), row = nth - column * rows.value;
        const auto *ys = b.down + row * lists.pitch[1];
        const int down = lists.counts[1][row];
        const auto *xs = b.across + column * lists.pitch[0];
        const int across = lists.counts[0][column];
        const bool empty = down == 0 || across == 0;
        Sum sums[Width];
#pragma unroll
        for (int c = 0; c < Width; c++)
            sums[c].start(empty, empty ? 0 : Sum::join(ys->weight, xs->weight));
        // add_columns takes four columns at a time. Where the order of the pixels matters, wider
        // bins must therefore go one row at a time.
        const int band = Sum::ordered && across > 4 ? 1 : down;
        int top = 0;
#pragma unroll 1
        do
            add_rows(x, xs, across, ys + top, min(band, down), sums);
        while (Sum::ordered && (top += band) < down);

        pack<output, Width> result;
#pragma unroll
        for (int c = 0; c < Width; c++)
            result.items[c] = sums[c].result();
        if (work.packed_out) {
            *reinterpret_cast<pack<output, Width> *>(b.bin_at(channel, row, column)) = result;
            continue;
        }
#pragma unroll
        for (int c = 0; c < Width; c++)
            turned[(channel + c) * pitch + row * b.bins.width + column] = result.items[c];
    }
    if (work.packed_out)
        return;
    __syncthreads();
    store_turned(b, turned, area, pitch);
}

} // namespace gpu::roi::forward
