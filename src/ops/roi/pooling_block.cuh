// How a block of roi_align or roi_pool begins. It takes one patch of one box's bins in a range of
// channels, and lists the patch's taps in shared memory.
#pragma once

#include "ops/roi/reductions.cuh"

namespace gpu::roi::forward {

constexpr int most_threads = 256, resident_threads = 1024; // of a block, and of a multiprocessor

template <typename Weight>
struct alignas(2 * sizeof(Weight)) tap {
    int32_t offset; // within a channel of an image: bytes in pool_pixels, and otherwise elements
    Weight weight;
};

struct job {
    oar_roi_pooling pooling;
    count_vector counts;
    patching patches;
    int64_t block_channels;
    int tap_strides[2]; // across and down
    int capacity[2];    // taps, across and down
    int buffer;         // pool_planes: how many slots fit after the taps
    bool packed_out;    // a thread's neighbouring channels are one store
    bool whole_out;     // pool_pixels: a block's results are one aligned run
    // pool_planes: the offset of each channel of a group from its first. Those past the last
    // channel repeat the last.
    int64_t plane_bytes[8];
};

// Index 0 is across, 1 is down.
struct tap_lists {
    placement place;
    int pitch[2]; // between the lists of two bins; 0 if they do not fit
    int counts[2][max_patch_side];
    int first_column, last_column;
};

// Returns the weight of the walk's next tap, and moves past that tap.
template <typename Sum>
__device__ typename Sum::weight take_tap(const oar_roi_pooling &pooling, const oar_roi_axis &axis,
                                         bool vertical, typename Sum::real share,
                                         oar_roi_walk &walk) {
    const int pixel = walk.pixel;
    return Sum::weigh(typename Sum::real(oar_roi_step(&axis, &walk)) * share, pixel,
                      vertical ? pooling.features.width : 1);
}

// One bin without lists, for a box whose taps do not fit. It is kept out of line so that the
// kernels need no more registers for it.
template <typename Sum, typename T>
__device__ __attribute__((noinline)) typename Sum::output
walk_bin(const oar_roi_pooling &pooling, const T *plane, int box, int row, int column) {
    using real = wide<T>;
    const oar_roi_axis rows = axis_of<T, Sum::maximum>(pooling, box, true);
    const oar_roi_axis columns = axis_of<T, Sum::maximum>(pooling, box, false);
    // A walk is costly to begin, and the inner one restarts for each tap of the outer. So the axis
    // with more taps is the inner one.
    const bool wider = oar_roi_most_taps(&columns) >= oar_roi_most_taps(&rows);
    const oar_roi_axis inner = wider ? columns : rows, outer = wider ? rows : columns;
    const int64_t across = pooling.features.column_stride, down = pooling.features.row_stride;
    const oar_roi_walk first = oar_roi_walk_of(&inner, wider ? column : row, 0);
    const real inner_share = real(oar_roi_share(&inner)), outer_share = real(oar_roi_share(&outer));
    oar_roi_walk slow = oar_roi_walk_of(&outer, wider ? row : column, 0);
    Sum bin, line;
    bin.start(slow.pixel == OAR_ROI_END || first.pixel == OAR_ROI_END);
    while (slow.pixel != OAR_ROI_END && first.pixel != OAR_ROI_END) {
        const T *pixels = plane + slow.pixel * (wider ? down : across);
        line.start(false, Sum::weigh(0, first.pixel, wider ? 1 : pooling.features.width));
        for (oar_roi_walk fast = first; fast.pixel != OAR_ROI_END;) {
            const real value = widen(pixels[fast.pixel * (wider ? across : down)]);
            line.add(take_tap<Sum>(pooling, inner, !wider, inner_share, fast), value);
        }
        bin.merge(take_tap<Sum>(pooling, outer, wider, outer_share, slow), line.so_far());
    }
    return bin.result();
}

template <typename Sum>
struct block {
    using T = typename Sum::input;
    using real = wide<T>;
    using output = typename Sum::output;
    using tap_type = tap<typename Sum::weight>;
    const job &work;
    tap_lists &lists;
    tap_type *across, *down;
    int box;
    patch bins;
    int channels;
    const T *x;  // at the block's first channel
    output *out; // at the block's first channel and the patch's first bin

    __device__ void *buffer() const { return down + work.capacity[1]; }

    __device__ output *bin_at(int64_t channel, int row, int column) const {
        const oar_roi_maps &pooled = work.pooling.pooled;
        return out + channel * pooled.channel_stride + row * pooled.row_stride +
               column * pooled.column_stride;
    }

    // Whole warps must call this. `thread` 0 to 15 lists a column of bins, 16 to 31 a row, and a
    // negative one nothing.
    __device__ void list_taps(int thread) const {
        const bool vertical = thread >= max_patch_side;
        const int bin = thread - vertical * max_patch_side;
        const int side = vertical ? bins.height : bins.width;
        int first = INT32_MAX, last = -1;
        const bool has_bin = bin >= 0 && bin < side;
        const oar_roi_axis axis =
            has_bin ? axis_of<T, Sum::maximum>(work.pooling, box, vertical) : oar_roi_axis{};
        // All take the first bin's bound, as they might disagree if the box is being rewritten.
        const int most = port::shuffle(max(oar_roi_most_taps(&axis), 1), lane() & -max_patch_side);
        if (has_bin) {
            const int room = vertical ? work.capacity[1] : work.capacity[0];
            const int pitch = int64_t(most) * side <= room ? most : 0;
            const int stride = vertical ? work.tap_strides[1] : work.tap_strides[0];
            const real share = real(oar_roi_share(&axis));
            tap_type *list = (vertical ? down : across) + bin * pitch;
            oar_roi_walk walk = oar_roi_walk_of(&axis, (vertical ? bins.top : bins.left) + bin, 0);
            first = vertical ? first : walk.pixel;
            int count = 0;
            for (; walk.pixel != OAR_ROI_END && count < pitch; count++) {
                const int pixel = walk.pixel;
                list[count] = {pixel * stride,
                               take_tap<Sum>(work.pooling, axis, vertical, share, walk)};
                last = vertical ? last : pixel;
            }
            lists.counts[vertical][bin] = count;
            if (bin == 0)
                lists.pitch[vertical] = pitch;
        }
        first = warp_reduce(first, [](int a, int b) { return min(a, b); });
        last = warp_reduce(last, [](int a, int b) { return max(a, b); });
        if (thread == 0) {
            lists.first_column = first;
            lists.last_column = last;
        }
    }

    // True if the lists are ready. Otherwise the block's work is done.
    __device__ bool open() {
        const oar_roi_pooling &pooling = work.pooling;
        const int64_t first_channel = blockIdx.y * work.block_channels;
        across = static_cast<tap_type *>(port::dynamic_shared());
        down = across + work.capacity[0];
        box = work.patches.locate(pooling.pooled, blockIdx.x, bins);
        channels = int(min(work.block_channels, pooling.channels - first_channel));
        out = static_cast<output *>(pooling.pooled.data) + box * pooling.pooled.item_stride;
        out = bin_at(first_channel, bins.top, bins.left);
        if (warp() == 0)
            work.counts.locate(box, -1, lists.place);
        if (threadIdx.x + 64 >= blockDim.x)
            list_taps(int(threadIdx.x) + 2 * max_patch_side - int(blockDim.x));
        __syncthreads();
        if (!lists.place.valid) {
            work.counts.results.mark_undefined();
            return false;
        }

        const bool used = box < lists.place.used, listed = lists.pitch[0] && lists.pitch[1];
        x = static_cast<const T *>(pooling.features.data) +
            oar_roi_image(&pooling, box, used ? lists.place.image : 0) *
                pooling.features.item_stride +
            first_channel * pooling.features.channel_stride;
        if (used && listed && lists.last_column >= 0)
            return true;
        const int area = bins.height * bins.width;
        Sum nothing;
        nothing.start(true);
        for (int64_t item = threadIdx.x; item < int64_t(channels) * area; item += blockDim.x) {
            const int64_t c = item / area;
            const int row = int(item - c * area) / bins.width,
                      column = int(item - c * area) % bins.width;
            *bin_at(c, row, column) =
                used && !listed ? walk_bin<Sum>(pooling, x + c * pooling.features.channel_stride,
                                                box, bins.top + row, bins.left + column)
                                : nothing.result();
        }
        return false;
    }
};

} // namespace gpu::roi::forward
