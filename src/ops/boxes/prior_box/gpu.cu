#include "ops/boxes/rows.cuh"

#include "args.h"

namespace {

using namespace gpu::boxes;

constexpr int priors_per_launch = 64; // their sizes travel as parameters
constexpr int most_rows_each = 4;

template <typename T>
struct layout {
    box<T> frame, variance;
    gpu::wide<T> offset;
    bool clip;
    int64_t width, priors; // of the result
    int64_t first;         // the first prior of this launch
    splitter cells;        // divides by the number of priors in this launch
    gpu::wide<T> widths[priors_per_launch], heights[priors_per_launch];
};

// A column of the plan is one prior of one column of the map.
template <typename T>
__global__ void __launch_bounds__(block_threads)
    place_priors(rows<T> boxes, rows<T> variances, matrix_plan plan,
                 const __grid_constant__ layout<T> of) {
    using real = gpu::wide<T>;
    if (gpu::grid_thread() >= plan.threads)
        return;
    const matrix_plan::start start = plan.start_of(gpu::grid_thread());
    const auto [column, prior] = of.cells(start.column);
    xywh<T> cell = {real(int32_t(column)), 0, of.widths[prior], of.heights[prior]};
    for (int64_t row = start.row; row < plan.height; row += plan.groups.by) {
        const int64_t i = (row * of.width + column) * of.priors + of.first + prior;
        cell.y = real(int32_t(row));
        boxes.store(i, OAR_FORMULA(T, place_prior, cell, of.frame, of.offset, of.clip));
        variances.store(i, of.variance);
    }
}

template <typename T>
oar_status place_all(const oar_call *call, const oar_prior_box_args &args) {
    const int64_t *shape = args.box.output->shape;
    double frame[4];
    oar_prior_frame(&args, frame);
    oar_prior_ratios ratios;
    oar_prior_list_ratios(&args, &ratios);
    layout<T> of = {four_of<T>(frame),
                    four_of<T>(args.variance.reals),
                    gpu::wide<T>(args.offset.real),
                    args.clip.integer != 0,
                    shape[1],
                    shape[2]};
    for (; of.first < of.priors; of.first += priors_per_launch) {
        const int64_t count = oar_min_i64(of.priors - of.first, priors_per_launch);
        for (int64_t i = 0; i < count; i++) {
            const oar_prior_size size = oar_prior_size_at(&args, &ratios, of.first + i);
            of.widths[i] = gpu::wide<T>(size.width);
            of.heights[i] = gpu::wide<T>(size.height);
        }
        of.cells = splitter(count, of.width * count);
        const matrix_plan plan(call, 1, shape[0], of.width * count, most_rows_each);
        OAR_TRY(gpu::launch(call, place_priors<T>, plan.shape(), rows<T>(args.box.output),
                            rows<T>(args.var.output), plan, of));
    }
    return OAR_OK;
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_prior_box_args>(call);
    return gpu::for_float(args.box.output->dtype,
                          [&](auto sample) { return place_all<decltype(sample)>(call, args); });
}

} // namespace

OAR_GPU_KERNELS(prior_box) = {
    {"prior_box", "prior_box_gpu", run, OAR_DTYPES_FLOAT, OAR_PRIOR_STRIDED},
    {},
};
