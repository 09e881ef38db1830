// A block paints one tile of one image. Lanes take neighbouring pixels, so that their bytes share
// cache lines, and each thread goes down a few rows with its column's taps.
#include "gpu/kernel.cuh"

#include "args.h"

namespace {

constexpr int tile_width = 64, thread_rows = 4, tile_height = 16;
constexpr int block_threads = tile_width * tile_height / thread_rows;

// A launch copies its whole table of pictures, so a call with one tensor uses a table of one.
constexpr int most_pictures = 40;

// Every tensor but the last has one image.
template <int Capacity>
struct job {
    oar_canvas canvas;
    gpu::divisor<uint32_t> tiles_across;
    int64_t first_image;
    int count;
    oar_picture pictures[Capacity];
};

template <typename T>
__device__ T value_of(const oar_canvas &canvas, int channel, int level) {
    if constexpr (std::is_same_v<T, uint8_t>)
        return T(level);
    else
        return gpu::narrow<T>(oar_canvas_value(&canvas, channel, level));
}

template <typename T, int Channels, int Capacity>
__global__ void __launch_bounds__(block_threads) paint(const __grid_constant__ job<Capacity> work) {
    const oar_canvas &canvas = work.canvas;
    const int entry = Capacity == 1 ? 0 : min(int(blockIdx.y), work.count - 1);
    const oar_picture &picture = work.pictures[entry];
    const int64_t image = work.first_image + blockIdx.y;
    const int top = int(work.tiles_across.quotient(blockIdx.x)) * tile_height;
    const int x =
        int(work.tiles_across.remainder(blockIdx.x) * tile_width + threadIdx.x % tile_width);

    __shared__ oar_bilinear_tap downs[tile_height];
    if (threadIdx.x < tile_height) {
        const int y = min(top + int(threadIdx.x), picture.rows.pad + picture.rows.resized - 1);
        downs[threadIdx.x] = oar_picture_tap(&picture.rows, max(y, picture.rows.pad));
    }
    if (blockIdx.x == 0 && threadIdx.x == block_threads - 1)
        oar_picture_write_transform(&picture, &canvas, image);
    __syncthreads();
    if (x >= canvas.width)
        return;

    const int row = int(threadIdx.x) / tile_width * thread_rows, y = top + row;
    const bool touched = oar_picture_covers(&picture.columns, x) &&
                         y + thread_rows > picture.rows.pad &&
                         y < picture.rows.pad + picture.rows.resized;
    int levels[thread_rows][Channels] = {};
    if (touched) { // with no branch among the loads, so that all are in flight at once
        const uint8_t *source = picture.data + (int(blockIdx.y) - entry) * picture.image_stride;
        const oar_bilinear_tap across = oar_picture_tap(&picture.columns, x);
#pragma unroll
        for (int r = 0; r < thread_rows; r++)
#pragma unroll
            for (int c = 0; c < Channels; c++)
                levels[r][c] = oar_picture_level(&picture, source + c * picture.channel_stride,
                                                 downs[row + r], across);
    }

    const int64_t area = int64_t(canvas.height) * canvas.width;
    const int period = canvas.channels_last ? Channels : 1;
    const int64_t channel_stride = canvas.channels_last ? 1 : area;
    T *out = static_cast<T *>(canvas.data) + image * area * Channels +
             (int64_t(y) * canvas.width + x) * period;
#pragma unroll
    for (int r = 0; r < thread_rows; r++, out += canvas.width * period) {
        const bool covered = touched && oar_picture_covers(&picture.rows, y + r);
#pragma unroll
        for (int c = 0; c < Channels; c++)
            if (y + r < canvas.height)
                out[c * channel_stride] =
                    value_of<T>(canvas, c, covered ? levels[r][c] : canvas.fill[c]);
    }
}

template <typename T, int Capacity>
oar_status launch_as(const oar_call *call, const job<Capacity> &work, int64_t images) {
    const int64_t tiles = work.tiles_across.value * oar_ceil_div(work.canvas.height, tile_height);
    return gpu::launch(call,
                       work.canvas.channels == 1 ? paint<T, 1, Capacity> : paint<T, 3, Capacity>,
                       {tiles, block_threads, 0, images}, work);
}

template <int Capacity>
oar_status launch(const oar_call *call, const job<Capacity> &work, int64_t images) {
    switch (work.canvas.dtype) {
    case OAR_U8: return launch_as<uint8_t>(call, work, images);
    case OAR_F16: return launch_as<gpu::f16>(call, work, images);
    case OAR_BF16: return launch_as<gpu::bf16>(call, work, images);
    default: return launch_as<float>(call, work, images);
    }
}

template <int Capacity>
oar_status paint_all(const oar_call *call, const oar_letterbox_args &args) {
    job<Capacity> work{oar_canvas_of(&args)};
    work.tiles_across = gpu::divisor<uint32_t>(oar_ceil_div(work.canvas.width, tile_width));
    for (int32_t i = 0; i < args.images.count; i++) {
        oar_picture picture = oar_picture_of(&args, &work.canvas, &args.images.tensor[i]);
        for (int64_t left = oar_picture_count(&args.images.tensor[i]); left > 0;) {
            const int64_t some = oar_min_i64(left, gpu::max_rows - work.count);
            work.pictures[work.count++] = picture;
            left -= some;
            if (some == 1 && work.count < Capacity)
                continue;
            const int64_t images = work.count - 1 + some;
            OAR_TRY(launch(call, work, images));
            work.first_image += images;
            work.count = 0;
            picture.data += left > 0 ? some * picture.image_stride : 0;
        }
    }
    return launch(call, work, work.count);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_letterbox_args>(call);
    return args.images.count == 1 ? paint_all<1>(call, args) : paint_all<most_pictures>(call, args);
}

} // namespace

OAR_GPU_KERNELS(letterbox) = {
    {"letterbox", "letterbox_gpu", run, OAR_DTYPE(OAR_U8), OAR_STRIDED(oar_letterbox_args, images)},
    {},
};
