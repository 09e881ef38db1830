// Operators that reduce `x` along axes. NaN of either sign is the greatest value, and -0 equals +0.
// operator.h says how every call treats its outputs.
#ifndef OARLOCK_REDUCE_H
#define OARLOCK_REDUCE_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// Find the position of the first greatest element along `axis`.
//
// With no `axis` the position is in `x` flattened. `dtype` is int32 or int64. The axis must not be
// empty. NaN is the greatest value, so the first NaN wins.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_argmax(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                              bool keepdim, oar_dtype dtype, oar_tensor *out);

// Find the position of the first least element along `axis`.
//
// With no `axis` the position is in `x` flattened. `dtype` is int32 or int64. The axis must not be
// empty. NaN is the greatest value, so it is chosen only among NaNs.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_argmin(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                              bool keepdim, oar_dtype dtype, oar_tensor *out);

// Add up the elements along `axis`, or all of them if it is absent or empty.
//
// Each element counts as if it were cast to the result's dtype: `dtype` if that is given, int64 for
// bool and narrower integers, and otherwise that of `x`. Halves are added in f32, and no sum
// depends on threads or timing.
//
// `axis` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_sum(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, oar_dtype dtype, bool keepdim, oar_tensor *out);

// Average the elements along `axis`, or all of them if it is absent or empty.
//
// `dtype` is a float. By default it is that of `x`, or f32 for bool and integers.
//
// `axis` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_mean(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                            int32_t axis_count, bool keepdim, oar_dtype dtype, oar_tensor *out);

// Multiply the elements along `axis`, or all of them if it is absent or empty.
//
// Each element counts as if it were cast to the result's dtype: `dtype` if that is given, int64 for
// bool and integers of 8 or 16 bits, and otherwise that of `x`. Integers wrap.
//
// `axis` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_prod(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                            int32_t axis_count, bool keepdim, oar_dtype dtype, oar_tensor *out);

// Find the greatest element along `axis`, or of all if it is absent or empty.
//
// There must be elements to choose among. If one is NaN, so is the result.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_max(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, bool keepdim, oar_tensor *out);

// Find the least element along `axis`, or of all if it is absent or empty.
//
// There must be elements to choose among. If one is NaN, so is the result.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_min(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, bool keepdim, oar_tensor *out);

// Test whether no element along `axis` is zero, or none at all if it is absent or empty.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_all(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, bool keepdim, oar_tensor *out);

// Test whether some element along `axis` is not zero, or any at all if it is absent or empty.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_any(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, bool keepdim, oar_tensor *out);

// Count the elements that are not zero along `axis`, or in all of `x` if it is absent or empty.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_count_nonzero(const oar_context *context, const oar_tensor *x,
                                     const int64_t *axis, int32_t axis_count, bool keepdim,
                                     oar_tensor *out);

// The variance along `axis`, or of all elements if it is absent or empty.
//
// The squared deviations from the mean are added up, and divided by their count less `correction`.
// `unbiased` is another way to say 1 or 0. Bool and integers give f32.
//
// `axis` may be NULL for None. `unbiased` may be NULL for None.
OAR_API oar_status oar_var(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, const bool *unbiased, bool keepdim,
                           double correction, oar_tensor *out);

// The standard deviation along `axis`, or of all elements if it is absent or empty.
//
// It is the square root of `var`.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_std(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                           int32_t axis_count, bool unbiased, bool keepdim, oar_tensor *out);

// The logarithm of the sum of exp(x) along `axis`, or of all if it is absent or empty.
//
// No step overflows. Bool and integers give f32.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_logsumexp(const oar_context *context, const oar_tensor *x,
                                 const int64_t *axis, int32_t axis_count, bool keepdim,
                                 oar_tensor *out);

// The norm of order `p` of the vectors along `axis`, or of matrices if `axis` names two.
//
// Without `p` it is the root of the sum of squares. With no `axis`, `x` is one vector. `dtype` is a
// float. By default it is that of `x`, or f32 for bool and integers.
//
// `p` may be NULL for None. `axis` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_norm(const oar_context *context, const oar_tensor *x, const double *p,
                            const int64_t *axis, int32_t axis_count, bool keepdim, oar_dtype dtype,
                            oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
