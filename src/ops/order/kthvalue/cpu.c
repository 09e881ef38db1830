#include "args.h"
#include "engines/rank/cpu/ranking.h"

static oar_status run(const oar_call *call) {
    const oar_ranking ranking = oar_kthvalue_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_kthvalue_cpu_kernels[] = {
    {"kthvalue", "kthvalue_simd", run, OAR_DTYPES_ORDERED,
     .strided = OAR_STRIDED(oar_kthvalue_args, x)},
    {0},
};
