#include "gpu/kernel.cuh"

#include "ops/movement/args.h"

static oar_status run_flip(const oar_call *call) {
    const auto &args = gpu::args<oar_flip_args>(call);
    const oar_tensor view = oar_flip_view(&args);
    return gpu::relayout(call, &view, args.out.output);
}

OAR_GPU_KERNELS(flip) = {
    {"flip", "flip_gpu", run_flip, OAR_DTYPES_ALL, OAR_STRIDED_ALL},
    {},
};

static oar_status run_transpose(const oar_call *call) {
    const auto &args = gpu::args<oar_transpose_args>(call);
    const oar_tensor view = oar_transpose_view(&args);
    return gpu::relayout(call, &view, args.out.output);
}

OAR_GPU_KERNELS(transpose) = {
    {"transpose", "transpose_gpu", run_transpose, OAR_DTYPES_ALL, OAR_STRIDED_ALL},
    {},
};
