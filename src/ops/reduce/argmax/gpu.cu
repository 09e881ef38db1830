#include "gpu/runtime.cuh"

#include "engines/reduce/extreme.h"

static oar_status run(const oar_call *call) { return oar_extreme_gpu(call, false); }

OAR_GPU_KERNELS(argmax) = {
    {"argmax", "argmax_gpu", run, OAR_EXTREME_DTYPES},
    {"argmax", "argmax_gpu_strided", run, OAR_EXTREME_DTYPES, OAR_STRIDED(oar_extreme_args, x), 0,
     oar_extreme_in_place},
    {},
};
