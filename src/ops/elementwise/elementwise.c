// The family's argument checks and CPU kernels.
#include <math.h>

#include "cpu/device.h"
#include "ops/describe.h"
#include "ops/elementwise/simd.h"

// A finite number must not turn into an infinity.
static oar_status check_held(const char *name, const oar_arg *number, oar_dtype dtype) {
    if (number->kind == OAR_ARG_TENSOR || dtype < OAR_F16)
        return OAR_OK;
    const uint64_t bits = oar_map_number_bits(number, dtype);
    const double value = number->kind == OAR_ARG_FLOAT ? number->real : (double)number->integer;
    if (isinf(value) || !isinf(oar_load_f64(&bits, dtype, 0)))
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s is %g, which %s cannot hold", name, value,
                    oar_dtype_name(dtype));
}

oar_status oar_where_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_where_args *args = (const void *)list;
    OAR_TRY(check_held("x", &args->x, outputs->dtype));
    return check_held("y", &args->y, outputs->dtype);
}

static oar_status run_formula(const oar_call *call, oar_formula formula, oar_lanes lanes,
                              int arity) {
    oar_formula_map f;
    oar_formula_map_of(call, lanes, arity, &f);
    const oar_map_leaf leaf = {OAR_SIMD_SELECT(call, oar_formula_leaves)->of[formula][f.lane],
                               .dtypes = {f.lane, f.lane, f.lane, f.lane}, .takes_constants = true};
    return oar_map_cpu(call, &f.map, &leaf);
}

#define OAR_FORMULA(name, lanes, arity, ...)                                                       \
    static oar_status run_##name(const oar_call *call) {                                           \
        return run_formula(call, OAR_FORMULA_##name, OAR_LANES_##lanes, arity);                    \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] = {                                                \
        OAR_FORMULA_KERNEL(name, lanes, "simd", run_##name), {0}};
#include "ops/elementwise/formulas.def"

static oar_status run_cast(const oar_call *call) {
    const oar_cast_args *args = (const void *)call->args;
    oar_tensor x = *args->x.tensor, out = *args->out.output;
    OAR_TRY(oar_cast_split_complex(call, oar_cpu_relayout, &x, &out));
    return oar_map_convert_cpu(call, &x, &out);
}

const oar_kernel oar_cast_cpu_kernels[] = {
    {"cast", "cast_simd", run_cast, OAR_DTYPES_ALL, OAR_STRIDED(oar_cast_args, x)},
    {0},
};
