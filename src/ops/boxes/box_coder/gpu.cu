#include "ops/boxes/rows.cuh"

#include "args.h"

namespace {

using namespace gpu::boxes;

constexpr int most_rows_each = 4;

template <typename T>
struct operands {
    rows<T> priors, variances, targets, out;
    box<T> listed_variance;
    gpu::wide<T> offset;

    __device__ box<T> variance(int64_t i) const {
        return variances.elements ? variances.load(i) : listed_variance;
    }
};

template <typename T, bool Decode, oar_pairing Priors>
__global__ void __launch_bounds__(block_threads) code_boxes(operands<T> of, matrix_plan plan) {
    if (gpu::grid_thread() >= plan.threads)
        return;
    const matrix_plan::start start = plan.start_of(gpu::grid_thread());
    // All loads come first, as the compiler cannot move one ahead of a store that might alias it.
    box<T> targets[most_rows_each] = {}, priors[most_rows_each] = {},
           variances[most_rows_each] = {};
#pragma unroll
    for (int k = 0; k < most_rows_each; k++) {
        const int64_t row = start.row + k * plan.groups.by;
        if (row >= plan.height)
            break;
        targets[k] = of.targets.load(Decode ? row * plan.columns.by + start.column : row);
        if (k == 0 || Priors == OAR_PAIR_ROW) {
            priors[k] = of.priors.load(Priors == OAR_PAIR_ROW ? row : start.column);
            variances[k] = of.variance(Priors == OAR_PAIR_ROW ? row : start.column);
        }
    }
#pragma unroll
    for (int k = 0; k < most_rows_each; k++) {
        const int64_t row = start.row + k * plan.groups.by;
        if (row >= plan.height)
            break;
        const int own = Priors == OAR_PAIR_ROW ? k : 0;
        of.out.store(
            row * plan.columns.by + start.column,
            OAR_FORMULA(T, code_box, priors[own], variances[own], targets[k], of.offset, Decode));
    }
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_box_coder_args>(call);
    const oar_coding coding = oar_coding_of(&args);
    const matrix_plan plan(call, 1, coding.rows, coding.columns, most_rows_each);
    return gpu::for_float(args.out.output->dtype, [&](auto sample) {
        using T = decltype(sample);
        const operands<T> of = {rows<T>(args.prior_box.tensor),  rows<T>(args.prior_box_var.tensor),
                                rows<T>(args.target_box.tensor), rows<T>(args.out.output),
                                four_of<T>(coding.variance),     gpu::wide<T>(coding.offset)};
        const auto kernel = !coding.decode                  ? code_boxes<T, false, OAR_PAIR_COLUMN>
                            : coding.priors == OAR_PAIR_ROW ? code_boxes<T, true, OAR_PAIR_ROW>
                                                            : code_boxes<T, true, OAR_PAIR_COLUMN>;
        return gpu::launch(call, kernel, plan.shape(), of, plan);
    });
}

} // namespace

OAR_GPU_KERNELS(box_coder) = {
    {"box_coder", "box_coder_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
