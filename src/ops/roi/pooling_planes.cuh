// The kernel of roi_align and roi_pool whose lanes run along the rows.
#pragma once

#include "ops/roi/pooling_block.cuh"

namespace gpu::roi::forward {

constexpr int quad = 4; // channels that pool_planes moves through shared memory together

// For any strides, in two passes. A line is one row of bins in one group of channels. Threads first
// combine each line's rows of pixels, column by column, and then each bin's columns.
//
// A slot holds the first pass's result for one column. If the columns that the patch reads are
// close together, each column between them has a slot. Otherwise each tap has one.
template <typename Sum, int Quads>
struct two_passes {
    using T = typename Sum::input;
    using output = typename Sum::output;
    using tap_type = tap<typename Sum::weight>;
    using slot_values = pack<typename Sum::partial, quad>;
    static constexpr int group = Quads * quad;

    const block<Sum> &b;
    bool dense;
    small_divisor slots, rows;
    slot_values *buffer; // [quad of the group][line][slot]

    // The first channel of group `own`, counted from the block's. The last group is moved back to
    // overlap the one before it, so that it is full.
    __device__ int first_channel(int own) const {
        return b.work.pooling.channels < group ? 0 : min(own * group, b.channels - group);
    }

    // Adds `Count` taps, with all their loads in flight at once. If fewer are `left`, the last is
    // read again. That changes no maximum, and a sum, which takes pairs, halves its weight.
    template <int Count>
    __device__ void add_taps(const T *x, const tap_type *ys, int left, Sum (&sums)[group]) const {
        typename Sum::weight weights[Count];
        T values[Count][group];
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const tap_type each = ys[min(i, left - 1)];
            weights[i] = each.weight;
            if constexpr (!Sum::maximum)
                weights[i] *= left > 1 ? 1 : 0.5F;
            const T *pixel = past<T>(x, each.offset * int64_t(sizeof(T)));
#pragma unroll
            for (int c = 0; c < group; c++)
                values[i][c] = *past<T>(pixel, c ? b.work.plane_bytes[c] : 0);
        }
#pragma unroll
        for (int i = 0; i < Count; i++)
#pragma unroll
            for (int c = 0; c < group; c++)
                sums[c].add(weights[i], widen(values[i][c]));
    }

    __device__ void combine_rows(int first_line, int item) const {
        const tap_lists &lists = b.lists;
        const int line = slots.quotient(item), slot = item - line * slots.value;
        const int own = rows.quotient(first_line + line),
                  row = first_line + line - own * rows.value;
        int offset = lists.first_column + slot;
        if (!dense) {
            const int column = small_divisor(lists.pitch[0]).quotient(slot);
            if (slot - column * lists.pitch[0] >= lists.counts[0][column])
                return;
            offset = b.across[slot].offset;
        }
        const tap_type *ys = b.down + row * lists.pitch[1];
        const int count = lists.counts[1][row];
        const T *x =
            past<T>(b.x, (first_channel(own) * b.work.pooling.features.channel_stride + offset) *
                             int64_t(sizeof(T)));
        Sum sums[group];
#pragma unroll
        for (int c = 0; c < group; c++)
            sums[c].start(count == 0, count == 0 ? 0 : ys->weight);
        // Reading a tap again changes no maximum, so one quad can go in larger steps.
        int y = 0;
#pragma unroll 1
        for (; Sum::maximum && Quads == 1 && count - y > 4; y += 8)
            add_taps<8>(x, ys + y, count - y, sums);
#pragma unroll(3 - Quads)
        for (; y < count; y += 2)
            add_taps<2>(x, ys + y, count - y, sums);
#pragma unroll
        for (int q = 0; q < Quads; q++) {
            slot_values result;
#pragma unroll
            for (int c = 0; c < quad; c++)
                result.items[c] = sums[q * quad + c].so_far();
            buffer[q * b.work.buffer + item] = result;
        }
    }

    __device__ void combine_columns(int first_line, int line, int column) const {
        const tap_lists &lists = b.lists;
        const int own = rows.quotient(first_line + line), first = column * lists.pitch[0];
        const int end = first + lists.counts[0][column];
        Sum sums[group];
#pragma unroll
        for (int c = 0; c < group; c++)
            sums[c].start(first == end);
#pragma unroll 1
        for (int i = first; i < end; i++) {
            const tap_type each = b.across[i];
            const int slot = line * slots.value + (dense ? each.offset - lists.first_column : i);
#pragma unroll
            for (int q = 0; q < Quads; q++) {
                const slot_values values = buffer[q * b.work.buffer + slot];
#pragma unroll
                for (int c = 0; c < quad; c++)
                    sums[q * quad + c].merge(each.weight, values.items[c]);
            }
        }
        output *to = b.bin_at(first_channel(own), first_line + line - own * rows.value, column);
        const int64_t stride = b.work.pooling.pooled.channel_stride;
        pack<output, group> result;
#pragma unroll
        for (int c = 0; c < group; c++)
            result.items[c] = sums[c].result();
        if (b.work.packed_out) {
            *reinterpret_cast<pack<output, group> *>(to) = result;
            return;
        }
#pragma unroll
        for (int c = 0; c < group; c++, to += stride)
            if (Quads > 1 || c < b.work.pooling.channels)
                *to = result.items[c];
    }
};

template <typename Sum, int Quads>
__global__ void __launch_bounds__(most_threads, resident_threads / most_threads)
    pool_planes(const __grid_constant__ job work) {
    using passes = two_passes<Sum, Quads>;
    __shared__ tap_lists lists;
    block<Sum> b{work, lists};
    if (!b.open())
        return;

    const int span = lists.last_column - lists.first_column + 1;
    const int taps = lists.pitch[0] * b.bins.width;
    const bool dense = work.pooling.features.column_stride == 1 && span <= taps;
    const passes own{b, dense, small_divisor(dense ? span : taps), small_divisor(b.bins.height),
                     static_cast<typename passes::slot_values *>(b.buffer())};
    const small_divisor columns(b.bins.width);
    const int lines = (b.channels + passes::group - 1) / passes::group * b.bins.height;
    const int lines_at_once = own.slots.quotient(work.buffer);
    for (int first_line = 0; first_line < lines; first_line += lines_at_once) {
        const int some = min(lines_at_once, lines - first_line);
        if (first_line > 0)
            __syncthreads();
        for (int item = int(threadIdx.x); item < some * own.slots.value; item += int(blockDim.x))
            own.combine_rows(first_line, item);
        __syncthreads();
        for (int item = int(threadIdx.x); item < some * columns.value; item += int(blockDim.x)) {
            const int line = columns.quotient(item);
            own.combine_columns(first_line, line, item - line * columns.value);
        }
    }
}

} // namespace gpu::roi::forward
