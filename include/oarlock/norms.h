// The operators of the family `norms`. operator.h says how every call treats its outputs.
#ifndef OARLOCK_NORMS_H
#define OARLOCK_NORMS_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// The exponentials of `x`, divided by their sum along `axis`.
//
// `x` is first cast to `dtype`, which must be given unless `x` is a float.
//
// `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_softmax(const oar_context *context, const oar_tensor *x, int64_t axis,
                               oar_dtype dtype, oar_tensor *out);

// The logarithm of `softmax`, which stays finite where that underflows.
//
// `x` is first cast to `dtype`, which must be given unless `x` is a float.
//
// `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_log_softmax(const oar_context *context, const oar_tensor *x, int64_t axis,
                                   oar_dtype dtype, oar_tensor *out);

// (x - mean) / sqrt(variance + epsilon) * weight + bias, over the last axes of `x`.
//
// Those axes have `normalized_shape`. So have `weight` and `bias`, unless they are flat. They have
// the dtype of `x`, or float32 if that is a half.
//
// `weight` may be NULL for None. `bias` may be NULL for None.
OAR_API oar_status oar_layer_norm(const oar_context *context, const oar_tensor *x,
                                  const int64_t *normalized_shape, int32_t normalized_shape_count,
                                  const oar_tensor *weight, const oar_tensor *bias, double epsilon,
                                  oar_tensor *out);

// (x - mean) / sqrt(variance + epsilon) * weight + bias, over each group of an item's channels.
//
// `x` is [N, C, ...] if `data_format` is NCL, NCHW or NCDHW, and [N, ..., C] if it is NLC, NHWC or
// NDHWC. `weight` and `bias` are [C], in the dtype of `x`, or float32 if that is a half.
//
// `weight` may be NULL for None. `bias` may be NULL for None. `data_format` may be NULL for "NCHW".
OAR_API oar_status oar_group_norm(const oar_context *context, const oar_tensor *x,
                                  int64_t num_groups, double epsilon, const oar_tensor *weight,
                                  const oar_tensor *bias, const char *data_format, oar_tensor *out);

// input * invvar * weight, and invvar: 1 / sqrt(mean square + eps) over the last axes.
//
// Those axes have `normalized_shape`, and `weight` is as for `layer_norm`. `invvar` has the other
// axes, and is float32 for halves.
//
// `weight` may be NULL for None.
OAR_API oar_status oar_rms_norm(const oar_context *context, const oar_tensor *input,
                                const int64_t *normalized_shape, int32_t normalized_shape_count,
                                const oar_tensor *weight, double eps, oar_tensor *out,
                                oar_tensor *invvar);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
