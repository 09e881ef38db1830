#include "engines/reduce/gpu/reduce.cuh"

#include "ops/reduce/folds.h"

namespace {

template <bool Least>
oar_status run_extreme(const oar_call *call) {
    return gpu::reduce::find_extreme(call, oar_reduction_of(call, Least));
}

template <oar_status ByFolds(const oar_call *, oar_fold_fn *)>
oar_status run_folds(const oar_call *call) {
    return ByFolds(call, gpu::reduce::run_fold);
}

} // namespace

OAR_GPU_KERNELS(argmax) = {OAR_REDUCE_KERNEL(argmax, "gpu", run_extreme<false>), {}};
OAR_GPU_KERNELS(argmin) = {OAR_REDUCE_KERNEL(argmin, "gpu", run_extreme<true>), {}};

#define OAR_FOLDING(name)                                                                          \
    OAR_GPU_KERNELS(name) = {OAR_REDUCE_KERNEL(name, "gpu", run_folds<oar_##name##_by_folds>), {}};
#include "ops/reduce/folding.def"
