#include "engines/window/gpu/window.cuh"

#include "engines/reduce/gpu/reduce.cuh"
#include "ops/windows/kernels.h"

#define KERNELS(name, kernel, like)                                                                \
    static oar_status run_##name(const oar_call *call) {                                           \
        return kernel(call, oar_##like##_pooling(call->args),                                      \
                      {gpu::window::run, gpu::reduce::run_fold, gpu::relayout});                   \
    }                                                                                              \
    OAR_GPU_KERNELS(name) = {                                                                      \
        {#name, #name "_gpu", run_##name, OAR_DTYPES_FLOAT, OAR_STRIDED(oar_##name##_args, x)},    \
        {}};
OAR_EACH_POOLING(KERNELS)
