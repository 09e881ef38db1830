#include "engines/reduce/extreme.h"

static oar_status run(const oar_call *call) { return oar_extreme_cpu(call, true); }

const oar_kernel oar_argmin_cpu_kernels[] = {
    {"argmin", "argmin_simd", run, OAR_EXTREME_DTYPES},
    {"argmin", "argmin_simd_strided", run, OAR_EXTREME_DTYPES, OAR_STRIDED(oar_extreme_args, x), 0,
     oar_extreme_in_place_on_cpu},
    {0},
};
