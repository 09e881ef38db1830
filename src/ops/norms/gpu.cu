#include "engines/map/gpu/map.cuh"
#include "engines/normalize/gpu/normalize.cuh"

#include "ops/norms/args.h"

static oar_status run(const oar_call *call, const oar_normalization &n) {
    const oar_tensor *x = call->args->tensor;
    if (n.length == 0) // only `scales` has elements, and the mean of nothing is NaN
        return n.scales ? gpu::fill_bytes(call, n.scales, 0xFF,
                                          n.slabs * oar_dtype_size(oar_norm_lane(n.dtype)))
                        : OAR_OK;
    if (x->dtype != n.dtype) {
        oar_tensor cast = oar_tensor_view(n.out, n.dtype, x->rank, x->shape);
        cast.place = x->place;
        OAR_TRY(gpu::map::convert(call, x, &cast));
    }
    return gpu::normalize::run(call, n);
}

#define KERNELS(name, dtypes)                                                                      \
    static oar_status run_##name(const oar_call *call) {                                           \
        return run(call, oar_##name##_request(call->args));                                        \
    }                                                                                              \
    OAR_GPU_KERNELS(name) = {                                                                      \
        {#name, #name "_gpu", run_##name, dtypes, 0, 0, nullptr, OAR_KERNEL_IN_PLACE}, {}};
OAR_EACH_NORM(KERNELS)
