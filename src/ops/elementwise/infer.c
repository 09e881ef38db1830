// The family's argument checks.
#include <float.h>
#include <math.h>

#include "ops/describe.h"
#include "ops/elementwise/args.h"

// A finite number must not turn into an infinity.
static oar_status check_held(const char *name, const oar_arg *number, oar_dtype dtype) {
    if (number->kind == OAR_ARG_TENSOR || dtype < OAR_F16)
        return OAR_OK;
    const uint64_t bits = oar_map_number_bits(number, dtype);
    const double value = oar_number_value(number);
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

oar_status oar_bitwise_infer(const oar_arg *list, oar_tensor *outputs) {
    if (outputs->dtype < OAR_F16)
        return OAR_OK;
    for (int i = 0; i < 2; i++)
        if (list[i].kind == OAR_ARG_FLOAT)
            return oar_fail(OAR_BAD_TYPE, "%s is the float %g; it must be an integer",
                            i == 0 ? "x" : "y", list[i].real);
    return oar_fail(OAR_BAD_TYPE,
                    "of x and y one is uint64 and one is signed, and no integer holds both");
}

oar_status oar_round_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_round_args *args = (const void *)list;
    const int most = outputs->dtype == OAR_F64 ? DBL_MAX_10_EXP : FLT_MAX_10_EXP;
    return oar_check_range("decimals", args->decimals.integer, -most, most);
}

static bool is_number(const oar_arg *arg) {
    return arg->kind == OAR_ARG_INT || arg->kind == OAR_ARG_FLOAT;
}

oar_status oar_clip_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_clip_args *args = (const void *)list;
    const double least = is_number(&args->min) ? oar_number_value(&args->min) : -INFINITY;
    const double most = is_number(&args->max) ? oar_number_value(&args->max) : INFINITY;
    OAR_TRY(oar_check_not_nan("min", least));
    OAR_TRY(oar_check_not_nan("max", most));
    return least <= most
               ? OAR_OK
               : oar_fail(OAR_BAD_VALUE, "min is %g, which is above max, %g", least, most);
}

static oar_status check_whole(const char *name, double value, oar_dtype dtype) {
    if (dtype >= OAR_F16 || (value == floor(value) && fabs(value) < 0x1p63))
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s is %g, but for %s it must be an integer; cast x to a float",
                    name, value, oar_dtype_name(dtype));
}

oar_status oar_scale_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_scale_args *args = (const void *)list;
    OAR_TRY(check_whole("scale", args->scale.real, outputs->dtype));
    OAR_TRY(check_whole("bias", args->bias.real, outputs->dtype));
    if (args->act.kind != OAR_ARG_TEXT)
        return OAR_OK;
    if (oar_activation_named(args->act.text) == OAR_FORMULA_COUNT)
        return oar_fail(OAR_BAD_VALUE, "act is '%s'; it may be 'relu', 'sigmoid' or 'tanh'",
                        args->act.text);
    return outputs->dtype >= OAR_F16
               ? OAR_OK
               : oar_fail(OAR_BAD_TYPE, "act is '%s', which needs a float x, not %s",
                          args->act.text, oar_dtype_name(outputs->dtype));
}

oar_status oar_softplus_infer(const oar_arg *list, oar_tensor *outputs) {
    const double beta = ((const oar_softplus_args *)list)->beta.real;
    if (fabs(beta) >= FLT_MIN && fabs(beta) <= 1 / FLT_MIN)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "beta is %g; its size must be from 2^-126 to 2^126", beta);
}
