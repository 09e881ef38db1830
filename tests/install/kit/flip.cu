#include "gpu/kernel.cuh"

#include "ops/movement/args.h"

static oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_flip_args>(call);
    const oar_tensor view = oar_flip_view(&args);
    return gpu::relayout(call, &view, args.out.output);
}

OAR_GPU_KERNELS(flip) = {
    {"flip", "the_vendors_flip", run, OAR_DTYPES_ALL, OAR_STRIDED_ALL},
    {},
};
