// The family's argument checks and CPU kernels.
#include "engines/scan/cpu/scan.h"
#include "engines/scan/cpu/running_max.h"
#include "ops/describe.h"
#include "ops/position_dtype.h"
#include "ops/scan/args.h"

static oar_status set_shape(const oar_scan_args *args, const char *axis_name, oar_dtype dtype,
                            oar_tensor *out) {
    const oar_tensor *x = args->x.tensor;
    if (args->axis.kind == OAR_ARG_ABSENT)
        oar_tensor_set_shape(out, dtype, OAR_SHAPE(oar_tensor_count(x)));
    else
        oar_tensor_set_shape(out, dtype, x->rank, x->shape);
    return oar_check_distinct_axes(axis_name, &args->axis, x->rank, true);
}

// Without a `dtype`, those before `least_kept` give int64.
static oar_status infer(const oar_scan_args *args, const char *axis_name, oar_dtype least_kept,
                        oar_tensor *out) {
    const oar_dtype given = args->x.tensor->dtype;
    const oar_dtype dtype = args->dtype.kind == OAR_ARG_DTYPE ? (oar_dtype)args->dtype.integer
                            : given < least_kept              ? OAR_I64
                                                              : given;
    if (!(OAR_DTYPE(dtype) & OAR_SCAN_RESULT_DTYPES))
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; expected %s", oar_dtype_name(dtype),
                        oar_format_dtypes(OAR_SCAN_RESULT_DTYPES).text);
    return set_shape(args, axis_name, dtype, out);
}

oar_status oar_cumsum_infer(const oar_arg *list, oar_tensor *outputs) {
    return infer((const void *)list, "axis", OAR_I64, outputs);
}

oar_status oar_cumprod_infer(const oar_arg *list, oar_tensor *outputs) {
    return infer((const void *)list, "dim", OAR_I32, outputs);
}

oar_status oar_cummax_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_scan_args *args = (const void *)list;
    const oar_tensor *values = &outputs[0];
    OAR_TRY(set_shape(args, "axis", args->x.tensor->dtype, &outputs[0]));
    const oar_dtype dtype = (oar_dtype)args->dtype.integer;
    oar_tensor_set_shape(&outputs[1], dtype, values->rank, values->shape);
    const int64_t axis = args->axis.kind == OAR_ARG_ABSENT ? 0 : args->axis.integer;
    return oar_check_position_dtype(
        dtype, values->rank ? values->shape[oar_wrap_axis(axis, values->rank)] : 1);
}

static oar_status run_scan(const oar_call *call) {
    const oar_scan scan = oar_scan_of(call, call->op == &oar_cumprod_op);
    return oar_scan_cpu(call, &scan);
}

static oar_status run_cummax(const oar_call *call) {
    const oar_running_max job = oar_running_max_of(call);
    oar_running_max_cpu(call, &job);
    return OAR_OK;
}

const oar_kernel oar_cumsum_cpu_kernels[] = {OAR_SCAN_KERNEL(cumsum, "simd", run_scan), {0}};
const oar_kernel oar_cumprod_cpu_kernels[] = {OAR_SCAN_KERNEL(cumprod, "simd", run_scan), {0}};
const oar_kernel oar_cummax_cpu_kernels[] = {
    {"cummax", "cummax_simd", run_cummax, OAR_DTYPES_SCANNED}, {0}};
