#include "engines/reduce/extreme.h"

static oar_status run(const oar_call *call) { return oar_extreme_cpu(call, false); }

const oar_kernel oar_argmax_cpu_kernels[] = {
    {"argmax", "argmax_simd", run, OAR_EXTREME_DTYPES},
    {"argmax", "argmax_simd_strided", run, OAR_EXTREME_DTYPES, OAR_STRIDED(oar_extreme_args, x), 0,
     oar_extreme_in_place_on_cpu},
    {0},
};
