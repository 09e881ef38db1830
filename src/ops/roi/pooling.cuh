// What the GPU kernels of roi_align, roi_pool and their gradients share.
#pragma once

#include "engines/index/gpu/counts.cuh"
#include "ops/roi/args.h"

namespace gpu::roi {

// A block takes a box's bins in patches of at most this side.
constexpr int max_patch_side = 16;

struct patch {
    int top, left, height, width;
};

// Cuts the bins into patches of about equal size.
struct patching {
    int height, width;
    int64_t count;
    divisor<uint32_t> per_box, across;

    patching() = default;
    patching(const oar_roi_maps &pooled, int most_rows) {
        const int64_t rows = oar_ceil_div(pooled.height, most_rows);
        const int64_t columns = oar_ceil_div(pooled.width, max_patch_side);
        height = int(oar_ceil_div(pooled.height, rows));
        width = int(oar_ceil_div(pooled.width, columns));
        count = rows * columns;
        per_box = divisor<uint32_t>(count);
        across = divisor<uint32_t>(columns);
    }

    // Patches are numbered through all boxes, below 2^31. Returns the box.
    __device__ int locate(const oar_roi_maps &pooled, uint32_t number, patch &bins) const {
        const uint32_t index = per_box.remainder(number);
        const int top = int(across.quotient(index)) * height;
        const int left = int(across.remainder(index)) * width;
        bins = {top, left, min(height, pooled.height - top), min(width, pooled.width - left)};
        return int(per_box.quotient(number));
    }
};

template <typename T, bool Maximum>
__device__ oar_roi_axis axis_of(const oar_roi_pooling &pooling, int64_t box, bool vertical) {
    oar_roi_rule rule = pooling.rule;
    rule.maximum = Maximum;
    rule.single = !std::is_same_v<T, double>;
    return oar_roi_box_axis(&pooling, rule, box, vertical);
}

struct part_range {
    uint32_t begin, end;
};

// This block's range of an image's parts, where each box has `parts` and they are numbered through
// all boxes. The blocks along gridDim.y share the image's parts evenly.
__device__ inline part_range share_of_rows(const placement &image, uint32_t parts) {
    const uint32_t all = (image.end - image.begin) * parts;
    const uint32_t each = (all + gridDim.y - 1) / gridDim.y, before = min(blockIdx.y * each, all);
    const uint32_t begin = image.begin * parts + before;
    return {begin, begin + min(each, all - before)};
}

// Divides numbers below 2^20 through a float reciprocal, for a divisor that the host cannot know.
struct small_divisor {
    int value;
    float inverse;

    __device__ explicit small_divisor(int by) : value(by), inverse(1 / float(by)) {}
    __device__ int quotient(int n) const { return int((float(n) + 0.5F) * inverse); }
};

// Adds an offset in bytes. Scaling an index by the element's size would double the instructions.
template <typename T>
__device__ const T *past(const void *from, int64_t bytes) {
    return reinterpret_cast<const T *>(static_cast<const char *>(from) + bytes);
}

// Whether each pixel's channels can be moved `count` at a time.
template <typename T>
bool packs_channels(const oar_roi_pooling &pooling, const oar_roi_maps &maps, int count) {
    return maps.channel_stride == 1 &&
           (pooling.channels | maps.item_stride | maps.row_stride | maps.column_stride) % count ==
               0 &&
           aligned(count * sizeof(T), maps.data);
}

// roi_align or roi_pool. `x` is the tensor of `pooling.features`.
oar_status pool(const oar_call *call, const oar_tensor *x, const oar_roi_pooling &pooling);

// As roi_pool, but each result is a uint32_t: where the bin's greatest pixel lies in its plane, or
// 2^31 or more if it has none.
oar_status find_winners(const oar_call *call, const oar_tensor *x, const oar_roi_pooling &pooling,
                        const count_vector &counts);

} // namespace gpu::roi
