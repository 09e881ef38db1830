#include "engines/rank/gpu/engine.cuh"

#include "args.h"

namespace {

oar_status run(const oar_call *call) { return gpu::rank::run(call, oar_kthvalue_ranking(call)); }

} // namespace

OAR_GPU_KERNELS(kthvalue) = {
    {"kthvalue", "kthvalue_gpu", run, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_kthvalue_args, x)},
    {},
};
