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

// Add `x` and `y`. Integers wrap, and the sum of two bools is true if either is.
OAR_API oar_status oar_add(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                           oar_tensor *out);

// As oar_add, with `x` and `y` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_add_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out);

// Give 0 for `x` up to -3, `x` from 3 on, and x * (x + 3) / 6 between them.
OAR_API oar_status oar_hardswish(const oar_context *context, const oar_tensor *x, oar_tensor *out);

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
