#include "engines/rank/gpu/engine.cuh"

#include "args.h"

namespace {

oar_status run(const oar_call *call) { return gpu::rank::run(call, oar_topk_ranking(call)); }

bool accepts(int32_t, const oar_arg *list) {
    const auto *args = reinterpret_cast<const oar_topk_args *>(list);
    return gpu::rank::can_rank(args->x.tensor, args->axis.integer);
}

} // namespace

OAR_GPU_KERNELS(topk) = {
    {"topk", "topk_gpu", run, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_topk_args, x), 0, accepts},
    {},
};
