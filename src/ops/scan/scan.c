// The family's argument checks and CPU kernels.
#include "ops/describe.h"
#include "ops/scan/args.h"
#include "ops/scan/simd.h"

oar_status oar_scan_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_scan_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const oar_dtype dtype = args->dtype.kind == OAR_ARG_DTYPE ? (oar_dtype)args->dtype.integer
                            : x->dtype < OAR_I64              ? OAR_I64
                                                              : x->dtype;
    if (!(OAR_DTYPE(dtype) & OAR_SCAN_RESULT_DTYPES))
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; expected %s", oar_dtype_name(dtype),
                        oar_format_dtypes(OAR_SCAN_RESULT_DTYPES).text);
    if (args->axis.kind == OAR_ARG_ABSENT)
        oar_tensor_set_shape(outputs, dtype, OAR_SHAPE(oar_tensor_count(x)));
    else
        oar_tensor_set_shape(outputs, dtype, x->rank, x->shape);
    return oar_check_distinct_axes("axis", &args->axis, x->rank, true);
}

#define OAR_SCAN_FORMULA(name, ...)                                                                \
    static oar_status run_##name(const oar_call *call) {                                           \
        const oar_scan scan = oar_scan_of(call);                                                   \
        const oar_scan_formulas *formulas = OAR_SIMD_SELECT(call, oar_scan_formula_leaves);        \
        return oar_scan_cpu(call, &scan, formulas->name[oar_scan_lane(scan.out->dtype)]);          \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] = {OAR_SCAN_KERNEL(name, "simd", run_##name), {0}};
#include "ops/scan/formulas.def"
