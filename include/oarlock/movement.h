// Operators that move elements.
// operator.h says how every call treats its outputs.
#ifndef OARLOCK_MOVEMENT_H
#define OARLOCK_MOVEMENT_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// Moves the elements of `x` on by shifts[i] along axes[i], wrapping around. With NULL `axes` and a
// `count` of 1, `x` is rolled as if flattened.
OAR_API oar_status oar_roll(const oar_context *context, const oar_tensor *x, const int64_t *shifts,
                            const int64_t *axes, int32_t count, oar_tensor *out);

// From here, `make generate` writes this file.

// Reverse `x` along each axis in `axis`.
//
// An axis may be negative, but not repeated. An empty list gives a copy.
OAR_API oar_status oar_flip(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                            int32_t axis_count, oar_tensor *out);

// Copy `x` with its axes reordered: axis i of the result is axis `perm[i]` of `x`.
//
// `perm` lists every axis once. The result is never a view.
OAR_API oar_status oar_transpose(const oar_context *context, const oar_tensor *x,
                                 const int64_t *perm, int32_t perm_count, oar_tensor *out);

// Join the tensors of the list `x` along `axis`.
//
// They must have one dtype, and the same extents on every other axis.
OAR_API oar_status oar_concat(const oar_context *context, const oar_tensor *x, int32_t x_count,
                              int64_t axis, oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
