#include "gpu/runtime.cuh"

#include "engines/reduce/extreme.h"

static oar_status run(const oar_call *call) { return oar_extreme_gpu(call, true); }

OAR_GPU_KERNELS(argmin) = {
    {"argmin", "argmin_gpu", run, OAR_EXTREME_DTYPES},
    {"argmin", "argmin_gpu_strided", run, OAR_EXTREME_DTYPES, OAR_STRIDED(oar_extreme_args, x), 0,
     oar_extreme_in_place},
    {},
};
