#include "ops/boxes/rows.cuh"

#include "engines/index/gpu/counts.cuh"
#include "args.h"

namespace {

using namespace gpu::boxes;

template <typename T>
constexpr int boxes_each = 16 / sizeof(T);

struct stretch {
    int64_t image, end;
};

struct images {
    const void *info;
    oar_dtype dtype;
    gpu::count_vector vector; // if `counted`
    bool counted;
    splitter rows; // from a box to its row, or without counts to its image

    // All threads call this. It returns each image's first row, followed by the number of rows in
    // use, or by -1 if the counts are bad.
    __device__ const int32_t *find_starts() const {
        if (vector.starts)
            return vector.starts;
        auto *starts = static_cast<int32_t *>(port::dynamic_shared());
        if (gpu::warp() == 0) {
            const int32_t used =
                vector.scan(blockIdx.x == 0, [&](int64_t image, int64_t begin, int64_t) {
                    starts[image] = int32_t(begin);
                });
            if (gpu::lane() == 0)
                starts[vector.counts.images] = used;
        }
        __syncthreads();
        return starts;
    }

    // The image of box `i`, and the box where it ends. Rows that are not in use are image -1.
    __device__ stretch owner(int64_t i, const int32_t *starts) const {
        const int64_t row = rows(i).quotient;
        if (!starts)
            return {row, (row + 1) * rows.by};
        auto high = uint32_t(vector.counts.images);
        if (row >= starts[high])
            return {-1, INT64_MAX};
        uint32_t low = 0;
        while (high - low > 1) {
            const uint32_t middle = (low + high) / 2;
            (starts[middle] <= row ? low : high) = middle;
        }
        return {low, starts[high] * rows.by};
    }
};

template <typename T>
__global__ void __launch_bounds__(block_threads)
    clip_boxes(rows<T> in, rows<T> out, int64_t count, images of) {
    const int64_t first = int64_t(blockIdx.x) * (boxes_each<T> * block_threads) + threadIdx.x;
    typename rows<T>::row boxes[boxes_each<T>] = {};
#pragma unroll
    for (int k = 0; k < boxes_each<T>; k++)
        if (first + k * block_threads < count)
            boxes[k] = in.load_stored(first + k * block_threads);
    const int32_t *starts = of.counted ? of.find_starts() : nullptr;
    if (starts && starts[of.vector.counts.images] < 0)
        return of.vector.results.mark_undefined();
    stretch own = {-1, 0};
    gpu::wide<T> right = 0, bottom = 0;
#pragma unroll
    for (int k = 0; k < boxes_each<T>; k++) {
        const int64_t i = first + k * block_threads;
        if (i >= count)
            break;
        if (i >= own.end) {
            own = of.owner(i, starts);
            right = own.image < 0 ? 0 : OAR_FORMULA(T, last_pixel, of.info, of.dtype, own.image, 1);
            bottom =
                own.image < 0 ? 0 : OAR_FORMULA(T, last_pixel, of.info, of.dtype, own.image, 0);
        }
        const box<T> clipped = OAR_FORMULA(T, clamp_box, rows<T>::widened(boxes[k]), right, bottom);
        out.store(i, own.image < 0 ? box<T>{} : clipped);
    }
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_box_clip_args>(call);
    const oar_tensor *input = args.input.tensor, *info = args.im_info.tensor;
    const int64_t count = oar_tensor_count(input) / 4;
    images of = {oar_tensor_data(info), info->dtype, {}, args.rois_num.tensor != nullptr, {}};
    of.rows = splitter(oar_ceil_div(count, (of.counted ? input : info)->shape[0]), count);
    gpu::grid shape = {0, block_threads};
    if (of.counted) {
        OAR_TRY(of.vector.prepare(call, oar_clip_counts(&args)));
        shape.shared_bytes = of.vector.starts ? 0 : size_t(info->shape[0] + 1) * sizeof(int32_t);
    }
    return gpu::for_float(input->dtype, [&](auto sample) {
        using T = decltype(sample);
        shape.blocks = oar_ceil_div(count, int64_t(boxes_each<T>) * block_threads);
        return gpu::launch(call, clip_boxes<T>, shape, rows<T>(input), rows<T>(args.out.output),
                           count, of);
    });
}

} // namespace

OAR_GPU_KERNELS(box_clip) = {
    {"box_clip", "box_clip_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
