#include "ops/boxes/rows.cuh"

#include "ops/boxes/args.h"

namespace {

using namespace gpu::boxes;

constexpr int most_rows_each = 16;

template <typename T>
__global__ void __launch_bounds__(block_threads)
    fill_ious(rows<T> boxes1, rows<T> boxes2, gpu::wide<T> *__restrict__ out, matrix_plan plan) {
    if (gpu::grid_thread() >= plan.threads)
        return;
    const matrix_plan::start start = plan.start_of(gpu::grid_thread());
    const box<T> own = boxes2.load(start.matrix * plan.columns.by + start.column);
    const auto own_area = OAR_FORMULA(T, area, own, OAR_IOU_PLAIN);
    const int64_t top = start.matrix * plan.height, step = plan.groups.by;
    out += (top + start.row) * plan.columns.by + start.column;
#pragma unroll 4
    for (int64_t row = top + start.row; row < top + plan.height; row += step) {
        const box<T> other = boxes1.load(row);
        const auto area = OAR_FORMULA(T, area, other, OAR_IOU_PLAIN);
        // Most pairs are apart, and dividing 0 takes the division's slow path.
        const bool apart =
            OAR_FORMULA(T, intersection, other, own, OAR_IOU_PLAIN) == 0 && area + own_area > 0;
        *out = apart ? 0 : OAR_FORMULA(T, iou, other, area, own, own_area, OAR_IOU_PLAIN);
        out += step * plan.columns.by;
    }
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_box_iou_args>(call);
    const oar_iou_shape shape = oar_iou_shape_of(&args);
    const matrix_plan plan(call, shape.matrices, shape.rows, shape.columns, most_rows_each);
    return gpu::for_float(args.boxes1.tensor->dtype, [&](auto sample) {
        using T = decltype(sample);
        return gpu::launch(call, fill_ious<T>, plan.shape(), rows<T>(args.boxes1.tensor),
                           rows<T>(args.boxes2.tensor), gpu::data<gpu::wide<T>>(args.out.output),
                           plan);
    });
}

} // namespace

OAR_GPU_KERNELS(box_iou) = {
    {"box_iou", "box_iou_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
