// The family's argument checks and CPU kernels.
#include "ops/describe.h"
#include "ops/reduce/simd.h"

oar_status oar_extreme_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_argmax_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const oar_dtype dtype = outputs[0].dtype;
    if (dtype != OAR_I32 && dtype != OAR_I64)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be int32 or int64",
                        oar_dtype_name(dtype));
    const int64_t length = args->axis.kind == OAR_ARG_ABSENT || x->rank == 0
                               ? oar_tensor_count(x)
                               : x->shape[oar_wrap_axis(args->axis.integer, x->rank)];
    if (length == 0)
        return oar_fail(OAR_BAD_VALUE, "x of shape %s has no elements to choose among",
                        oar_format_shape(x).text);
    if (dtype == OAR_I32 && length - 1 > INT32_MAX)
        return oar_fail(OAR_BAD_VALUE,
                        "dtype int32 cannot hold positions among %" PRId64 " elements", length);
    return OAR_OK;
}

oar_status oar_sum_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_sum_args *args = (const void *)list;
    const oar_dtype dtype = outputs[0].dtype;
    if (dtype >= OAR_C64)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be bool, an integer or a real float",
                        oar_dtype_name(dtype));
    if (args->dtype.kind == OAR_ARG_ABSENT && dtype < OAR_I64)
        outputs[0].dtype = OAR_I64;
    return OAR_OK;
}

static oar_status run_extreme(const oar_call *call) {
    const oar_reduction reduction = oar_reduction_of(call, call->op == &oar_argmin_op);
    return oar_extreme_cpu(call, &reduction);
}

const oar_kernel oar_argmax_cpu_kernels[] = {OAR_REDUCE_KERNEL(argmax, "simd", run_extreme), {0}};
const oar_kernel oar_argmin_cpu_kernels[] = {OAR_REDUCE_KERNEL(argmin, "simd", run_extreme), {0}};

static oar_status run_fold(const oar_call *call, const oar_fold_loops *const *of_lane) {
    const oar_reduction reduction = oar_reduction_of(call, false);
    return oar_fold_cpu(call, reduction, of_lane[oar_fold_lane(reduction.out->dtype)]);
}

#define OAR_FOLD(name, ...)                                                                        \
    static oar_status run_##name(const oar_call *call) {                                           \
        return run_fold(call, OAR_SIMD_SELECT(call, oar_fold_table)->name);                        \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] = {OAR_REDUCE_KERNEL(name, "simd", run_##name),    \
                                                   {0}};
#include "ops/reduce/folds.def"
