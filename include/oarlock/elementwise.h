// Operators that compute each element of their result from the elements at the same position. Their
// inputs broadcast. operator.h says how every call treats its outputs.
#ifndef OARLOCK_ELEMENTWISE_H
#define OARLOCK_ELEMENTWISE_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// Convert `x` to `dtype`, with the same result on every device.
//
// A float result is rounded once, to nearest even. To an integer dtype, floats are cut towards zero
// and saturate, NaN gives 0, and integers wrap. To bool, all but zero is true. To any other real
// dtype, a complex number gives its real part.
OAR_API oar_status oar_cast(const oar_context *context, const oar_tensor *x, oar_dtype dtype,
                            oar_tensor *out);

// Give the absolute value of `x`. That of the least signed integer wraps to itself.
OAR_API oar_status oar_abs(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Negate `x`. Integers wrap.
OAR_API oar_status oar_neg(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give -1 where `x` is negative, 1 where it is positive, and otherwise its 0 or NaN.
OAR_API oar_status oar_sign(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Multiply `x` by itself. Integers wrap.
OAR_API oar_status oar_square(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the square root of `x`.
OAR_API oar_status oar_sqrt(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give 1 / sqrt(x).
OAR_API oar_status oar_rsqrt(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give 1 / x.
OAR_API oar_status oar_reciprocal(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Raise e to the power `x`.
OAR_API oar_status oar_exp(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give exp(x) - 1, accurately for a small `x` too.
OAR_API oar_status oar_expm1(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the natural logarithm of `x`.
OAR_API oar_status oar_log(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give log(1 + x), accurately for a small `x` too.
OAR_API oar_status oar_log1p(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the logarithm of `x` to base 2, which is exact for powers of 2.
OAR_API oar_status oar_log2(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the sine of `x`, in radians.
OAR_API oar_status oar_sin(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the cosine of `x`, in radians.
OAR_API oar_status oar_cos(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the hyperbolic tangent of `x`.
OAR_API oar_status oar_tanh(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Give the error function of `x`.
OAR_API oar_status oar_erf(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Round `x` down.
OAR_API oar_status oar_floor(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Round `x` up.
OAR_API oar_status oar_ceil(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Round `x` to `decimals` places, and halves to the even neighbour. Integers stay as they are.
OAR_API oar_status oar_round(const oar_context *context, const oar_tensor *x, int64_t decimals,
                             oar_tensor *out);

// Round `input` towards zero.
OAR_API oar_status oar_trunc(const oar_context *context, const oar_tensor *input, oar_tensor *out);

// Tell where `x` is NaN.
OAR_API oar_status oar_isnan(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Tell where `x` is infinite.
OAR_API oar_status oar_isinf(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Tell where `x` is neither infinite nor NaN.
OAR_API oar_status oar_isfinite(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Tell where `x` is zero.
OAR_API oar_status oar_logical_not(const oar_context *context, const oar_tensor *x,
                                   oar_tensor *out);

// Invert each bit of `x`.
OAR_API oar_status oar_bitwise_not(const oar_context *context, const oar_tensor *x,
                                   oar_tensor *out);

// Raise `x` to at least `min`, and then lower it to at most `max`. Each limit is a number, a tensor
// or None.
//
// `min` may be NULL for None. `max` may be NULL for None.
OAR_API oar_status oar_clip(const oar_context *context, const oar_tensor *x, const oar_tensor *min,
                            const oar_tensor *max, oar_tensor *out);

// As oar_clip, with `min` and `max` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_clip_mixed(const oar_context *context, const oar_tensor *x, oar_arg min,
                                  oar_arg max, oar_tensor *out);

// Give x * scale + bias, or without `bias_after_scale` (x + bias) * scale, in the dtype of `x`.
//
// Each step is rounded. Integers need a whole `scale` and `bias`, and wrap. For floats, `act` may
// name "relu", "sigmoid" or "tanh" to apply to the result.
//
// `act` may be NULL for None.
OAR_API oar_status oar_scale(const oar_context *context, const oar_tensor *x, double scale,
                             double bias, bool bias_after_scale, const char *act, oar_tensor *out);

// Give the greater of `x` and 0.
OAR_API oar_status oar_relu(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Clip `x` to the range from 0 to 6.
OAR_API oar_status oar_relu6(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Multiply `x` by `negative_slope` where it is negative.
OAR_API oar_status oar_leaky_relu(const oar_context *context, const oar_tensor *x,
                                  double negative_slope, oar_tensor *out);

// Give 1 / (1 + exp(-x)).
OAR_API oar_status oar_sigmoid(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Multiply `x` by its sigmoid.
OAR_API oar_status oar_silu(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Multiply `x` by the probability that a standard normal variable is below it.
//
// With `approximate`, that is (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2.
OAR_API oar_status oar_gelu(const oar_context *context, const oar_tensor *x, bool approximate,
                            oar_tensor *out);

// Give 0 for `x` up to -3, `x` from 3 on, and x * (x + 3) / 6 between them.
OAR_API oar_status oar_hardswish(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Clip x * slope + offset to the range from 0 to 1. Each step is rounded.
OAR_API oar_status oar_hardsigmoid(const oar_context *context, const oar_tensor *x, double slope,
                                   double offset, oar_tensor *out);

// Give log(1 + exp(t)) / beta for the rounded t = beta * x, or `x` where t is above `threshold`.
OAR_API oar_status oar_softplus(const oar_context *context, const oar_tensor *x, double beta,
                                double threshold, oar_tensor *out);

// Give x * tanh(log(1 + exp(x))).
OAR_API oar_status oar_mish(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// Add `x` and `y`. Integers wrap, and the sum of two bools is true if either is.
OAR_API oar_status oar_add(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out);

// As oar_add, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_add_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out);

// Subtract `y` from `x`. Integers wrap.
OAR_API oar_status oar_subtract(const oar_context *context, const oar_tensor *x,
                                const oar_tensor *y, oar_tensor *out);

// As oar_subtract, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_subtract_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                      oar_tensor *out);

// Multiply `x` by `y`. Integers wrap.
OAR_API oar_status oar_multiply(const oar_context *context, const oar_tensor *x,
                                const oar_tensor *y, oar_tensor *out);

// As oar_multiply, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_multiply_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                      oar_tensor *out);

// Divide `x` by `y`. Integers are divided as floats.
OAR_API oar_status oar_divide(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                              oar_tensor *out);

// As oar_divide, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_divide_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                    oar_tensor *out);

// Round the exact x / y down, as Python's // does. An integer `y` of 0 is an error, and the least
// signed integer over -1 wraps to itself.
OAR_API oar_status oar_floor_divide(const oar_context *context, const oar_tensor *x,
                                    const oar_tensor *y, oar_tensor *out);

// As oar_floor_divide, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_floor_divide_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                          oar_tensor *out);

// Round x / y towards zero; that of floats is first rounded as by divide. An integer `y` of 0 is an
// error, and the least signed integer over -1 wraps to itself.
OAR_API oar_status oar_trunc_divide(const oar_context *context, const oar_tensor *x,
                                    const oar_tensor *y, oar_tensor *out);

// As oar_trunc_divide, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_trunc_divide_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                          oar_tensor *out);

// Give what floor_divide leaves of `x`, which has the sign of `y`, as Python's % does. An integer
// `y` of 0 is an error.
OAR_API oar_status oar_remainder(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *y, oar_tensor *out);

// As oar_remainder, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_remainder_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                       oar_tensor *out);

// Raise `x` to the power `y`. Integers wrap, and a negative power of one is 0 unless `x` is 1 or
// -1.
OAR_API oar_status oar_pow(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out);

// As oar_pow, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_pow_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out);

// Give the greater of `x` and `y`, or NaN if either is.
OAR_API oar_status oar_maximum(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                               oar_tensor *out);

// As oar_maximum, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_maximum_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                     oar_tensor *out);

// Give the lesser of `x` and `y`, or NaN if either is.
OAR_API oar_status oar_minimum(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                               oar_tensor *out);

// As oar_minimum, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_minimum_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                     oar_tensor *out);

// Give the angle from -pi to pi whose sine and cosine are in the proportion of `x` to `y`.
OAR_API oar_status oar_atan2(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                             oar_tensor *out);

// As oar_atan2, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_atan2_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                   oar_tensor *out);

// Tell where x == y. NaN equals nothing.
OAR_API oar_status oar_equal(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                             oar_tensor *out);

// As oar_equal, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_equal_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                   oar_tensor *out);

// Tell where x != y, as it is if either is NaN.
OAR_API oar_status oar_not_equal(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *y, oar_tensor *out);

// As oar_not_equal, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_not_equal_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                       oar_tensor *out);

// Tell where x < y.
OAR_API oar_status oar_less_than(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *y, oar_tensor *out);

// As oar_less_than, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_less_than_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                       oar_tensor *out);

// Tell where x <= y.
OAR_API oar_status oar_less_equal(const oar_context *context, const oar_tensor *x,
                                  const oar_tensor *y, oar_tensor *out);

// As oar_less_equal, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_less_equal_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                        oar_tensor *out);

// Tell where x > y.
OAR_API oar_status oar_greater_than(const oar_context *context, const oar_tensor *x,
                                    const oar_tensor *y, oar_tensor *out);

// As oar_greater_than, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_greater_than_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                          oar_tensor *out);

// Tell where x >= y.
OAR_API oar_status oar_greater_equal(const oar_context *context, const oar_tensor *x,
                                     const oar_tensor *y, oar_tensor *out);

// As oar_greater_equal, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_greater_equal_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                           oar_tensor *out);

// Tell where neither `x` nor `y` is zero.
OAR_API oar_status oar_logical_and(const oar_context *context, const oar_tensor *x,
                                   const oar_tensor *y, oar_tensor *out);

// As oar_logical_and, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_logical_and_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                         oar_tensor *out);

// Tell where `x` or `y` is not zero.
OAR_API oar_status oar_logical_or(const oar_context *context, const oar_tensor *x,
                                  const oar_tensor *y, oar_tensor *out);

// As oar_logical_or, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_logical_or_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                        oar_tensor *out);

// Tell where just one of `x` and `y` is zero.
OAR_API oar_status oar_logical_xor(const oar_context *context, const oar_tensor *x,
                                   const oar_tensor *y, oar_tensor *out);

// As oar_logical_xor, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_logical_xor_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                         oar_tensor *out);

// Keep the bits that `x` and `y` both have.
OAR_API oar_status oar_bitwise_and(const oar_context *context, const oar_tensor *x,
                                   const oar_tensor *y, oar_tensor *out);

// As oar_bitwise_and, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_bitwise_and_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                         oar_tensor *out);

// Keep the bits that `x` or `y` has.
OAR_API oar_status oar_bitwise_or(const oar_context *context, const oar_tensor *x,
                                  const oar_tensor *y, oar_tensor *out);

// As oar_bitwise_or, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_bitwise_or_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                        oar_tensor *out);

// Keep the bits in which `x` and `y` differ.
OAR_API oar_status oar_bitwise_xor(const oar_context *context, const oar_tensor *x,
                                   const oar_tensor *y, oar_tensor *out);

// As oar_bitwise_xor, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_bitwise_xor_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                         oar_tensor *out);

// Shift `x` left by `y` bits. A `y` that is negative, or at least the width, gives 0.
// `is_arithmetic` has no effect.
OAR_API oar_status oar_bitwise_left_shift(const oar_context *context, const oar_tensor *x,
                                          const oar_tensor *y, bool is_arithmetic, oar_tensor *out);

// As oar_bitwise_left_shift, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_bitwise_left_shift_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                                bool is_arithmetic, oar_tensor *out);

// Shift `x` right by `y` bits, and fill with its sign if `is_arithmetic`, or else with zeros. A `y`
// that is negative, or at least the width, leaves only the filling.
OAR_API oar_status oar_bitwise_right_shift(const oar_context *context, const oar_tensor *x,
                                           const oar_tensor *y, bool is_arithmetic,
                                           oar_tensor *out);

// As oar_bitwise_right_shift, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_bitwise_right_shift_mixed(const oar_context *context, oar_arg x, oar_arg y,
                                                 bool is_arithmetic, oar_tensor *out);

// Take `x` where `condition` is true, and `y` elsewhere. Either may be a number.
OAR_API oar_status oar_where(const oar_context *context, const oar_tensor *condition,
                             const oar_tensor *x, const oar_tensor *y, oar_tensor *out);

// As oar_where, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_where_mixed(const oar_context *context, const oar_tensor *condition,
                                   oar_arg x, oar_arg y, oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
