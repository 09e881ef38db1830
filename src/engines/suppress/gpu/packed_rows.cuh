// Writes a result whose images have rows of their own number: packed at the front, then padding.
#pragma once

#include "engines/suppress/gpu/clash.cuh"

namespace gpu::nms {

// For all lanes of a warp. Gives each lane that `adds` a place at the end of a list of `*length`.
__device__ inline int warp_append(int32_t *length, bool adds) {
    const lane_mask adding = port::ballot(adds);
    const int start = lane() == 0 && adding ? atomicAdd(length, count_lanes(adding)) : 0;
    return port::shuffle(start, 0) + count_lanes(adding & lanes_below());
}

// Rows of (label, score, box), with the box's index if there is such an output.
template <typename Real>
struct labelled_rows {
    reals<Real> out;
    int32_t *index;

    __device__ void set(int64_t row, int label, Real score, const box<Real> &corners,
                        int64_t source = 0) const {
        out.set(6 * row, Real(label));
        out.set(6 * row + 1, score);
        out.set_box(6 * row + 2, corners);
        if (index)
            index[row] = int32_t(source);
    }

    __device__ void pad(int64_t first, int64_t end) const {
        out.clear(6 * first, 6 * end);
        for (int64_t row = first + grid_thread(); index && row < end; row += grid_threads())
            index[row] = -1;
    }
};

// Each of the first blocks writes a run of images, and all blocks share the padding.
struct packing {
    int64_t images, padding_end, per_block;
    int32_t *counts;

    packing(const oar_call *call, const oar_tensor *rows, const oar_tensor *image_counts)
        : images(image_counts->shape[0]), padding_end(oar_padding_end(call, rows->shape[0])),
          per_block(images / 1024 + 1), counts(data<int32_t>(image_counts)) {}

    grid blocks(const oar_call *call, int threads, size_t shared_bytes = 0) const {
        const int64_t padders = oar_min_i64(padding_end / threads, limits(call).processors);
        return {oar_max_i64(oar_ceil_div(images, per_block), padders), threads, shared_bytes};
    }

    // For all threads. Calls write(image, its first row, its rows) for the block's images, each
    // after a barrier, and pad(first row, end) in every block.
    template <typename RowsOf, typename Write, typename Pad>
    __device__ void run(RowsOf rows_of, Write write, Pad pad) const {
        const int64_t first = min(blockIdx.x * per_block, images);
        long long row = 0, total = 0;
        for (int64_t image = lane(); image < images; image += warp_width) {
            const int rows = rows_of(image);
            row += image < first ? rows : 0;
            total += rows;
        }
        row = warp_sum(row);
        pad(warp_sum(total), padding_end);
        for (int64_t image = first; image < min(first + per_block, images); image++) {
            const int rows = rows_of(image);
            if (threadIdx.x == 0)
                counts[image] = rows;
            __syncthreads();
            write(image, row, rows);
            row += rows;
        }
    }
};

// For a problem in which no image can have a row.
inline oar_status clear_counts(const oar_call *call, const oar_tensor *counts) {
    return fill_bytes(call, oar_tensor_data(counts), 0, size_t(oar_tensor_bytes(counts)));
}

} // namespace gpu::nms
