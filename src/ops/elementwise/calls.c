// The family's typed calls.
#include <oarlock/elementwise.h>

#include "ops/elementwise/args.h"

// From here, `make generate` writes this file.

oar_status oar_cast(const oar_context *context, const oar_tensor *x, oar_dtype dtype,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_dtype(dtype), oar_arg_output(out)};
    return oar_op_call(&oar_cast_op, context, args);
}

oar_status oar_abs(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_abs_op, context, args);
}

oar_status oar_neg(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_neg_op, context, args);
}

oar_status oar_sign(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_sign_op, context, args);
}

oar_status oar_square(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_square_op, context, args);
}

oar_status oar_sqrt(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_sqrt_op, context, args);
}

oar_status oar_rsqrt(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_rsqrt_op, context, args);
}

oar_status oar_reciprocal(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_reciprocal_op, context, args);
}

oar_status oar_exp(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_exp_op, context, args);
}

oar_status oar_expm1(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_expm1_op, context, args);
}

oar_status oar_log(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_log_op, context, args);
}

oar_status oar_log1p(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_log1p_op, context, args);
}

oar_status oar_log2(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_log2_op, context, args);
}

oar_status oar_sin(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_sin_op, context, args);
}

oar_status oar_cos(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_cos_op, context, args);
}

oar_status oar_tanh(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_tanh_op, context, args);
}

oar_status oar_erf(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_erf_op, context, args);
}

oar_status oar_floor(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_floor_op, context, args);
}

oar_status oar_ceil(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_ceil_op, context, args);
}

oar_status oar_round(const oar_context *context, const oar_tensor *x, int64_t decimals,
                     oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_int(decimals), oar_arg_output(out)};
    return oar_op_call(&oar_round_op, context, args);
}

oar_status oar_trunc(const oar_context *context, const oar_tensor *input, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(input), oar_arg_output(out)};
    return oar_op_call(&oar_trunc_op, context, args);
}

oar_status oar_isnan(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_isnan_op, context, args);
}

oar_status oar_isinf(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_isinf_op, context, args);
}

oar_status oar_isfinite(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_isfinite_op, context, args);
}

oar_status oar_logical_not(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_logical_not_op, context, args);
}

oar_status oar_bitwise_not(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_not_op, context, args);
}

oar_status oar_clip(const oar_context *context, const oar_tensor *x, const oar_tensor *min,
                    const oar_tensor *max, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(min), oar_arg_tensor(max),
                            oar_arg_output(out)};
    return oar_op_call(&oar_clip_op, context, args);
}

oar_status oar_clip_mixed(const oar_context *context, const oar_tensor *x, oar_arg min, oar_arg max,
                          oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), min, max, oar_arg_output(out)};
    return oar_op_call(&oar_clip_op, context, args);
}

oar_status oar_scale(const oar_context *context, const oar_tensor *x, double scale, double bias,
                     bool bias_after_scale, const char *act, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),   oar_arg_float(scale),
                            oar_arg_float(bias), oar_arg_bool(bias_after_scale),
                            oar_arg_text(act),   oar_arg_output(out)};
    return oar_op_call(&oar_scale_op, context, args);
}

oar_status oar_relu(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_relu_op, context, args);
}

oar_status oar_relu6(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_relu6_op, context, args);
}

oar_status oar_leaky_relu(const oar_context *context, const oar_tensor *x, double negative_slope,
                          oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_float(negative_slope), oar_arg_output(out)};
    return oar_op_call(&oar_leaky_relu_op, context, args);
}

oar_status oar_sigmoid(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_sigmoid_op, context, args);
}

oar_status oar_silu(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_silu_op, context, args);
}

oar_status oar_gelu(const oar_context *context, const oar_tensor *x, bool approximate,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_bool(approximate), oar_arg_output(out)};
    return oar_op_call(&oar_gelu_op, context, args);
}

oar_status oar_hardswish(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_hardswish_op, context, args);
}

oar_status oar_hardsigmoid(const oar_context *context, const oar_tensor *x, double slope,
                           double offset, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_float(slope), oar_arg_float(offset),
                            oar_arg_output(out)};
    return oar_op_call(&oar_hardsigmoid_op, context, args);
}

oar_status oar_softplus(const oar_context *context, const oar_tensor *x, double beta,
                        double threshold, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_float(beta), oar_arg_float(threshold),
                            oar_arg_output(out)};
    return oar_op_call(&oar_softplus_op, context, args);
}

oar_status oar_mish(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_mish_op, context, args);
}

oar_status oar_add(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                   oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_add_op, context, args);
}

oar_status oar_add_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_add_op, context, args);
}

oar_status oar_subtract(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                        oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_subtract_op, context, args);
}

oar_status oar_subtract_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_subtract_op, context, args);
}

oar_status oar_multiply(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                        oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_multiply_op, context, args);
}

oar_status oar_multiply_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_multiply_op, context, args);
}

oar_status oar_divide(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                      oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_divide_op, context, args);
}

oar_status oar_divide_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_divide_op, context, args);
}

oar_status oar_floor_divide(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                            oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_floor_divide_op, context, args);
}

oar_status oar_floor_divide_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                  oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_floor_divide_op, context, args);
}

oar_status oar_trunc_divide(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                            oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_trunc_divide_op, context, args);
}

oar_status oar_trunc_divide_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                  oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_trunc_divide_op, context, args);
}

oar_status oar_remainder(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                         oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_remainder_op, context, args);
}

oar_status oar_remainder_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_remainder_op, context, args);
}

oar_status oar_pow(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                   oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_pow_op, context, args);
}

oar_status oar_pow_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_pow_op, context, args);
}

oar_status oar_maximum(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                       oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_maximum_op, context, args);
}

oar_status oar_maximum_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_maximum_op, context, args);
}

oar_status oar_minimum(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                       oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_minimum_op, context, args);
}

oar_status oar_minimum_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_minimum_op, context, args);
}

oar_status oar_atan2(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                     oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_atan2_op, context, args);
}

oar_status oar_atan2_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_atan2_op, context, args);
}

oar_status oar_equal(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                     oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_equal_op, context, args);
}

oar_status oar_equal_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_equal_op, context, args);
}

oar_status oar_not_equal(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                         oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_not_equal_op, context, args);
}

oar_status oar_not_equal_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_not_equal_op, context, args);
}

oar_status oar_less_than(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                         oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_less_than_op, context, args);
}

oar_status oar_less_than_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_less_than_op, context, args);
}

oar_status oar_less_equal(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                          oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_less_equal_op, context, args);
}

oar_status oar_less_equal_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_less_equal_op, context, args);
}

oar_status oar_greater_than(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                            oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_greater_than_op, context, args);
}

oar_status oar_greater_than_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                  oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_greater_than_op, context, args);
}

oar_status oar_greater_equal(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                             oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_greater_equal_op, context, args);
}

oar_status oar_greater_equal_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                   oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_greater_equal_op, context, args);
}

oar_status oar_logical_and(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_logical_and_op, context, args);
}

oar_status oar_logical_and_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                 oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_logical_and_op, context, args);
}

oar_status oar_logical_or(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                          oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_logical_or_op, context, args);
}

oar_status oar_logical_or_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_logical_or_op, context, args);
}

oar_status oar_logical_xor(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_logical_xor_op, context, args);
}

oar_status oar_logical_xor_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                 oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_logical_xor_op, context, args);
}

oar_status oar_bitwise_and(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_and_op, context, args);
}

oar_status oar_bitwise_and_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                 oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_and_op, context, args);
}

oar_status oar_bitwise_or(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                          oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_or_op, context, args);
}

oar_status oar_bitwise_or_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_or_op, context, args);
}

oar_status oar_bitwise_xor(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_xor_op, context, args);
}

oar_status oar_bitwise_xor_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                 oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_xor_op, context, args);
}

oar_status oar_bitwise_left_shift(const oar_context *context, const oar_tensor *x,
                                  const oar_tensor *y, bool is_arithmetic, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_bool(is_arithmetic),
                            oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_left_shift_op, context, args);
}

oar_status oar_bitwise_left_shift_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                        bool is_arithmetic, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_bool(is_arithmetic), oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_left_shift_op, context, args);
}

oar_status oar_bitwise_right_shift(const oar_context *context, const oar_tensor *x,
                                   const oar_tensor *y, bool is_arithmetic, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_bool(is_arithmetic),
                            oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_right_shift_op, context, args);
}

oar_status oar_bitwise_right_shift_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                         bool is_arithmetic, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_bool(is_arithmetic), oar_arg_output(out)};
    return oar_op_call(&oar_bitwise_right_shift_op, context, args);
}

oar_status oar_where(const oar_context *context, const oar_tensor *condition, const oar_tensor *x,
                     const oar_tensor *y, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(condition), oar_arg_tensor(x), oar_arg_tensor(y),
                            oar_arg_output(out)};
    return oar_op_call(&oar_where_op, context, args);
}

oar_status oar_where_mixed(const oar_context *context, const oar_tensor *condition, oar_arg x,
                           oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(condition), x, y, oar_arg_output(out)};
    return oar_op_call(&oar_where_op, context, args);
}

// End of the generated part.
