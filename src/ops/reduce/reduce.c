// The family's argument checks and CPU kernels.
#include "engines/reduce/cpu/fold.h"
#include "ops/position_dtype.h"
#include "ops/reduce/folds.h"

static oar_status refuse_empty(const oar_tensor *x) {
    return oar_fail(OAR_BAD_VALUE, "x of shape %s has no elements to choose among",
                    oar_format_shape(x).text);
}

oar_status oar_extreme_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_argmax_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const int64_t length = oar_reduced_count(x, oar_reduced_axes(&args->axis, x->rank));
    OAR_TRY(oar_check_position_dtype(outputs[0].dtype, length));
    return length ? OAR_OK : refuse_empty(x);
}

oar_status oar_bound_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_max_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    return oar_reduced_count(x, oar_reduced_axes(&args->axis, x->rank)) ? OAR_OK : refuse_empty(x);
}

// Without a `dtype`, those before `least_kept` give int64.
static oar_status choose_number(const oar_arg *dtype, oar_dtype least_kept, oar_tensor *out) {
    if (out->dtype >= OAR_C64)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be bool, an integer or a real float",
                        oar_dtype_name(out->dtype));
    if (dtype->kind == OAR_ARG_ABSENT && out->dtype < least_kept)
        out->dtype = OAR_I64;
    return OAR_OK;
}

oar_status oar_sum_infer(const oar_arg *list, oar_tensor *outputs) {
    return choose_number(&((const oar_sum_args *)list)->dtype, OAR_I64, outputs);
}

oar_status oar_prod_infer(const oar_arg *list, oar_tensor *outputs) {
    return choose_number(&((const oar_prod_args *)list)->dtype, OAR_I32, outputs);
}

oar_status oar_real_result_infer(const oar_arg *list, oar_tensor *outputs) {
    if (outputs[0].dtype < OAR_F16)
        outputs[0].dtype = OAR_F32;
    return OAR_OK;
}

static oar_status choose_float(const oar_arg *dtype, oar_tensor *out) {
    if (dtype->kind != OAR_ARG_ABSENT && !(OAR_DTYPE(out->dtype) & OAR_DTYPES_FLOAT))
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be a real float",
                        oar_dtype_name(out->dtype));
    return oar_real_result_infer(NULL, out);
}

oar_status oar_mean_infer(const oar_arg *list, oar_tensor *outputs) {
    return choose_float(&((const oar_mean_args *)list)->dtype, outputs);
}

oar_status oar_var_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_var_args *args = (const void *)list;
    OAR_TRY(oar_check_not_nan("correction", args->correction.real));
    if (args->unbiased.kind != OAR_ARG_ABSENT && args->correction.real != 1)
        return oar_fail(OAR_BAD_VALUE, "correction is %g and unbiased is given too; give only one",
                        args->correction.real);
    return oar_real_result_infer(list, outputs);
}

oar_status oar_norm_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_norm_args *args = (const void *)list;
    if (args->p.kind != OAR_ARG_ABSENT)
        OAR_TRY(oar_check_not_nan("p", args->p.real));
    if (oar_is_matrix_norm(args) && fabs(args->p.real) != 1 && !isinf(args->p.real))
        return oar_fail(OAR_BAD_VALUE,
                        "p is %g and axis names a matrix, %s; p must be 1, -1, inf or -inf, or "
                        "absent for the Frobenius norm",
                        args->p.real,
                        fabs(args->p.real) == 2 ? "whose norm would need an SVD"
                                                : "which has no such norm");
    return choose_float(&args->dtype, outputs);
}

static oar_status run_extreme(const oar_call *call) {
    const oar_reduction reduction = oar_reduction_of(call, call->op == &oar_argmin_op);
    return oar_extreme_cpu(call, &reduction);
}

const oar_kernel oar_argmax_cpu_kernels[] = {OAR_REDUCE_KERNEL(argmax, "simd", run_extreme), {0}};
const oar_kernel oar_argmin_cpu_kernels[] = {OAR_REDUCE_KERNEL(argmin, "simd", run_extreme), {0}};

#define OAR_FOLDING(name)                                                                          \
    static oar_status run_##name(const oar_call *call) {                                           \
        return oar_##name##_by_folds(call, oar_fold_cpu);                                          \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] = {OAR_REDUCE_KERNEL(name, "simd", run_##name),    \
                                                   {0}};
#include "ops/reduce/folding.def"
