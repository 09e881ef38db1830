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

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
