#include "args.h"
#include "engines/rank/cpu/ranking.h"

static oar_status run(const oar_call *call) {
    const oar_ranking ranking = oar_topk_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_topk_cpu_kernels[] = {
    {"topk", "topk_simd", run, OAR_DTYPES_ORDERED, .strided = OAR_STRIDED(oar_topk_args, x)},
    {0},
};
