// Chooses and launches the kernels of roi_align and roi_pool. The threads of a warp run along
// whichever axis of the features is dense, so that their reads share cache lines.
#include <algorithm>

#include "ops/roi/pooling_pixels.cuh"
#include "ops/roi/pooling_planes.cuh"

namespace gpu::roi {
namespace forward {
namespace {

// How many taps a patch with `bins` of a box's `all_bins` along one axis needs room for, if the box
// is at most twice the size of the image. The number is even, to keep what follows aligned.
int tap_capacity(const oar_roi_rule &rule, int bins, int all_bins, int extent, int limit) {
    const int64_t adaptive = 2 * int64_t(extent) / all_bins + 5;
    const int64_t fixed = 2 * oar_min_i64(rule.sampling_ratio, limit);
    const int64_t each = rule.sampling_ratio > 0 ? oar_min_i64(fixed, adaptive) : adaptive;
    return int(oar_round_up(oar_min_i64(each * bins, limit), 2));
}

// Sizes the two lists of taps in shared memory, and returns their bytes. A tap holds a 32-bit
// offset, so a plane too large for that gets no lists, and its bins go through walk_bin.
size_t make_room_for_taps(job &work, int64_t most_taps, int tap_bytes, int unit) {
    const oar_roi_pooling &pooling = work.pooling;
    const oar_roi_maps &features = pooling.features, &pooled = pooling.pooled;
    const bool near = std::abs(features.row_stride) * (features.height - 1.0) +
                          std::abs(features.column_stride) * (features.width - 1.0) <
                      double(INT32_MAX) / unit;
    work.tap_strides[0] = int(features.column_stride * unit);
    work.tap_strides[1] = int(features.row_stride * unit);
    const int most = near ? int(most_taps) : 0;
    work.capacity[0] =
        tap_capacity(pooling.rule, work.patches.width, pooled.width, features.width, most);
    work.capacity[1] =
        tap_capacity(pooling.rule, work.patches.height, pooled.height, features.height, most);
    return size_t(work.capacity[0] + work.capacity[1]) * tap_bytes;
}

// A guess at the columns that a box reads, as the host cannot see the boxes: a quarter of the image
// if bins read every pixel. With a fixed number of samples the width does not matter, and this is
// 0.
int likely_columns(const oar_roi_pooling &pooling) {
    return pooling.rule.sampling_ratio <= 0 ? pooling.features.width / 4 : 0;
}

// While there are too few blocks to fill the device, each gets fewer channels and then fewer rows.
// Channels are then evened out, in multiples of `step`.
void share_out(const oar_call *call, job &work, int rows, int64_t channels, int64_t least_channels,
               int step) {
    const oar_roi_pooling &pooling = work.pooling;
    const int64_t wanted = oar_ceil_div(4 * limits(call).processors, pooling.counts.rows);
    work.patches = patching(pooling.pooled, rows);
    while (work.patches.count * oar_ceil_div(pooling.channels, channels) < wanted && rows > 1) {
        if (channels > least_channels)
            channels /= 2;
        else
            work.patches = patching(pooling.pooled, rows /= 2);
    }
    const int64_t parts = oar_min_i64(oar_ceil_div(pooling.channels, channels), max_rows);
    work.block_channels = oar_round_up(oar_ceil_div(pooling.channels, parts), step);
}

// The other warps of a block wait while its taps are listed. So blocks shrink while the grid has
// more threads than the device holds at once and each thread would get only a few `items`.
grid grid_of(const oar_call *call, const job &work, int64_t items, int least_threads) {
    grid shape{work.pooling.counts.rows * work.patches.count, most_threads, 0,
               oar_ceil_div(work.pooling.channels, work.block_channels)};
    const int64_t resident = int64_t(resident_threads) * limits(call).processors;
    // Bins that read every pixel may be large, which only the device knows.
    const int few = work.pooling.rule.sampling_ratio > 0 ? 4 : 2;
    while (shape.threads / 2 >= oar_max_i64(least_threads, 64) && items < few * shape.threads &&
           shape.blocks > resident / (shape.rows * shape.threads))
        shape.threads /= 2;
    return shape;
}

template <typename Sum, int Width>
oar_status launch_pixels(const oar_call *call, job &work) {
    using output = typename Sum::output;
    constexpr int tap_bytes = sizeof(tap<typename Sum::weight>), most_bins = 64;
    constexpr int pack_bytes = Width * sizeof(output);
    const oar_roi_maps &pooled = work.pooling.pooled;
    // A block's results must fit in 32 KiB of shared memory to be transposed. Large boxes run
    // faster with half as many channels to a block.
    const bool light =
        int64_t(pooled.height) * pooled.width < most_bins && likely_columns(work.pooling) <= 32;
    const int packs = Width == 1 ? 32 : (light ? 512 : 256) / std::max(pack_bytes, 16);
    share_out(call, work, pooled.width > 8 ? 8 : max_patch_side, packs * Width, 8 * Width, Width);
    const int area = work.patches.height * work.patches.width;
    work.packed_out = packs_channels<output>(work.pooling, pooled, Width);
    work.whole_out = pack_bytes >= 16 && work.patches.count == 1 && area % 2 == 1 &&
                     pooled.column_stride == 1 && pooled.row_stride == pooled.width &&
                     pooled.channel_stride == area && pooled.item_stride % Width == 0 &&
                     aligned(16, pooled.data);
    const size_t list_bytes =
        make_room_for_taps(work, 7168 / tap_bytes, tap_bytes, sizeof(typename Sum::input));
    const size_t turned_bytes =
        work.packed_out ? 0 : work.block_channels * (area | 1) * sizeof(output);
    grid shape = grid_of(call, work, area * work.block_channels / Width, area);
    shape.shared_bytes = list_bytes + turned_bytes;
    return launch(call, pool_pixels<Sum, Width>, shape, work);
}

template <typename Sum, int Quads>
oar_status launch_planes(const oar_call *call, job &work) {
    using T = typename Sum::input;
    constexpr int group = Quads * quad, tap_bytes = sizeof(tap<typename Sum::weight>);
    constexpr int slot_bytes = group * sizeof(typename Sum::partial);
    // Where bins read every pixel, boxes differ widely in work, and small blocks even that out.
    int channels = 64;
    while (work.pooling.rule.sampling_ratio <= 0 && channels > 16 &&
           work.pooling.counts.rows * oar_ceil_div(work.pooling.channels, channels) <
               int64_t(12) * limits(call).processors)
        channels /= 2;
    share_out(call, work, max_patch_side, channels, group, group);
    work.packed_out =
        packs_channels<typename Sum::output>(work.pooling, work.pooling.pooled, group);
    for (int c = 0; c < group; c++)
        work.plane_bytes[c] = oar_min_i64(c, work.pooling.channels - 1) *
                              work.pooling.features.channel_stride * int64_t(sizeof(T));
    const int fitting = (limits(call).shared_bytes - 1024) / (2 * tap_bytes + slot_bytes);
    const size_t list_bytes = make_room_for_taps(work, oar_min_i64(fitting, 2048), tap_bytes, 1);
    // A bin is taken to be at least three pixels wide.
    const int64_t columns = std::max(3 * work.patches.width,
                                     work.patches.count == 1 ? likely_columns(work.pooling) : 0);
    const int64_t items = work.block_channels / group * work.patches.height * columns;
    grid shape = grid_of(call, work, items, 0);
    work.buffer = int(oar_max_i64(work.capacity[0],
                                  oar_min_i64(fitting, (Sum::ordered ? 2 : 4) * shape.threads)));
    shape.shared_bytes = list_bytes + size_t(work.buffer) * slot_bytes;
    return launch(call, pool_planes<Sum, Quads>, shape, work);
}

template <typename Sum>
oar_status launch_pooling(const oar_call *call, job &work) {
    using T = typename Sum::input;
    constexpr int width = 16 / sizeof(T);
    const oar_roi_pooling &pooling = work.pooling;
    if (packs_channels<T>(pooling, pooling.features, width) &&
        pooling.channels <= max_rows * 8 * width)
        return launch_pixels<Sum, width>(call, work);
    if (pooling.features.channel_stride == 1 && pooling.channels >= 16 &&
        pooling.channels <= max_rows * 8)
        return launch_pixels<Sum, 1>(call, work);
    // Larger groups of channels share more of the work on indices, while they fill the device.
    if constexpr (sizeof(T) <= 4)
        if (pooling.channels >= 2 * quad &&
            pooling.counts.rows * pooling.channels >= 16 * limits(call).processors)
            return launch_planes<Sum, 2>(call, work);
    return launch_planes<Sum, 1>(call, work);
}

// Whether to copy the features to channels-last order first. That order is read with no waste,
// which repays the copy once the boxes cover the images many times over. The host cannot see their
// sizes, so it judges by the bins. A box gains most at about 7 x 7: with fewer bins it reads
// little, and with more its reads already share cache lines.
bool repays_channels_last(const oar_tensor *x, const oar_roi_pooling &pooling, int width) {
    const int64_t area = int64_t(pooling.pooled.height) * pooling.pooled.width;
    const double planes = double(pooling.counts.rows) * double(pooling.channels);
    const double pixels_repaid = area > 100 ? 8 : double(oar_min_i64(2 * area, 56));
    return pooling.features.channel_stride != 1 && pooling.channels % width == 0 &&
           pooling.channels >= 8 * width && oar_tensor_count(x) > 0 && planes >= 65536 &&
           planes * pixels_repaid >= double(oar_tensor_count(x));
}

oar_status copy_channels_last(const oar_call *call, const oar_tensor *x, oar_roi_maps &copy) {
    char *memory;
    OAR_WORKSPACE(call, memory, oar_tensor_bytes(x));
    oar_tensor turned = oar_tensor_view(memory, x->dtype, 4, x->shape);
    turned.place = x->place;
    turned.strides[1] = 1;
    turned.strides[2] = x->shape[3] * x->shape[1];
    turned.strides[3] = x->shape[1];
    copy = oar_roi_maps_of(&turned);
    return relayout(call, x, &turned);
}

template <template <typename> typename Sum>
oar_status reduce_bins(const oar_call *call, const oar_tensor *x, job work) {
    return for_float(work.pooling.dtype, [&](auto sample) {
        using T = decltype(sample);
        if (repays_channels_last(x, work.pooling, 16 / sizeof(T)))
            OAR_TRY(copy_channels_last(call, x, work.pooling.features));
        return launch_pooling<Sum<T>>(call, work);
    });
}

} // namespace
} // namespace forward

oar_status pool(const oar_call *call, const oar_tensor *x, const oar_roi_pooling &pooling) {
    using namespace forward;
    count_vector counts;
    OAR_TRY(counts.prepare(call, pooling.counts));
    return pooling.rule.maximum ? reduce_bins<greatest_value>(call, x, {pooling, counts})
                                : reduce_bins<weighted_sum>(call, x, {pooling, counts});
}

oar_status find_winners(const oar_call *call, const oar_tensor *x, const oar_roi_pooling &pooling,
                        const count_vector &counts) {
    return forward::reduce_bins<forward::greatest_position>(call, x, {pooling, counts});
}

} // namespace gpu::roi

static oar_status run_roi_align(const oar_call *call) {
    return gpu::roi::pool(call, gpu::args<oar_roi_align_args>(call).x.tensor,
                          oar_roi_align_pooling(call));
}

OAR_GPU_KERNELS(roi_align) = {
    {"roi_align", "roi_align_gpu", run_roi_align, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_roi_align_args, x) | OAR_STRIDED(oar_roi_align_args, out)},
    {},
};

static oar_status run_roi_pool(const oar_call *call) {
    return gpu::roi::pool(call, gpu::args<oar_roi_pool_args>(call).x.tensor,
                          oar_roi_pool_pooling(call));
}

OAR_GPU_KERNELS(roi_pool) = {
    {"roi_pool", "roi_pool_gpu", run_roi_pool, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_roi_pool_args, x) | OAR_STRIDED(oar_roi_pool_args, out)},
    {},
};
