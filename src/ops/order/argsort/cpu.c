#include "args.h"
#include "engines/rank/cpu/ranking.h"

static oar_status run(const oar_call *call) {
    const oar_ranking ranking = oar_argsort_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_argsort_cpu_kernels[] = {
    {"argsort", "argsort_simd", run, OAR_DTYPES_ORDERED,
     .strided = OAR_STRIDED(oar_argsort_args, x)},
    {0},
};
