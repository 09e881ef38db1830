#include "gpu/runtime.cuh"

#include "ops/indexing/args.h"

static oar_status run_gather(const oar_call *call) {
    oar_take take;
    oar_gather_problem(call, &take);
    return oar_take_gpu(call, &take);
}

OAR_GPU_KERNELS(gather) = {
    {"gather", "gather_gpu", run_gather, OAR_DTYPES_ALL, OAR_STRIDED(oar_gather_args, x)},
    {},
};

static oar_status run_gather_nd(const oar_call *call) {
    oar_take take;
    OAR_TRY(oar_gather_nd_problem(call, gpu::relayout, oar_flatten_gpu, &take));
    return oar_take_gpu(call, &take);
}

OAR_GPU_KERNELS(gather_nd) = {
    {"gather_nd", "gather_nd_gpu", run_gather_nd, OAR_DTYPES_ALL,
     OAR_STRIDED(oar_gather_nd_args, x)},
    {},
};

static oar_status run_take_along_axis(const oar_call *call) {
    oar_take take;
    OAR_TRY(oar_take_along_axis_problem(call, gpu::relayout, &take));
    return oar_take_gpu(call, &take);
}

OAR_GPU_KERNELS(take_along_axis) = {
    {"take_along_axis", "take_along_axis_gpu", run_take_along_axis, OAR_DTYPES_ALL,
     OAR_TAKE_ALONG_AXIS_STRIDED},
    {},
};
