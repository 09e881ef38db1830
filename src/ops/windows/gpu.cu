#include "engines/window/gpu/window.cuh"

#include "ops/windows/kernels.h"

#define KERNELS(name, kernel, pooling, strided)                                                    \
    static oar_status run_##name(const oar_call *call) {                                           \
        return kernel(call, pooling(call->args), gpu::window::run);                                \
    }                                                                                              \
    OAR_GPU_KERNELS(name) = {{#name, #name "_gpu", run_##name, OAR_DTYPES_FLOAT, strided}, {}};
OAR_EACH_POOLING(KERNELS)
