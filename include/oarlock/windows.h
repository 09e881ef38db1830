// The operators of the family `windows`. operator.h says how every call treats its outputs.
#ifndef OARLOCK_WINDOWS_H
#define OARLOCK_WINDOWS_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// The greatest value in each window of `x`, which is NCHW or NHWC.
//
// `kernel_size` and `stride` are one size or (height, width), and the stride is by default the
// kernel's size. `padding` may also be (top, bottom, left, right), and `padding_algorithm` SAME or
// VALID replaces it. `ceil_mode` adds a window that reaches past the padding, if it takes pixels
// that would be left out. NaN is the greatest value.
//
// `stride` may be NULL for None. `padding` may be NULL for (0,). `data_format` may be NULL for
// "NCHW". `padding_algorithm` may be NULL for "EXPLICIT".
OAR_API oar_status oar_max_pool2d(const oar_context *context, const oar_tensor *x,
                                  const int64_t *kernel_size, int32_t kernel_size_count,
                                  const int64_t *stride, int32_t stride_count,
                                  const int64_t *padding, int32_t padding_count, bool ceil_mode,
                                  const char *data_format, const char *padding_algorithm,
                                  oar_tensor *out);

// As `max_pool2d`, and the int32 row * width + column of each window's first maximum.
//
// `stride` may be NULL for None. `padding` may be NULL for (0,). `data_format` may be NULL for
// "NCHW". `padding_algorithm` may be NULL for "EXPLICIT".
OAR_API oar_status oar_max_pool2d_with_index(const oar_context *context, const oar_tensor *x,
                                             const int64_t *kernel_size, int32_t kernel_size_count,
                                             const int64_t *stride, int32_t stride_count,
                                             const int64_t *padding, int32_t padding_count,
                                             bool ceil_mode, const char *data_format,
                                             const char *padding_algorithm, oar_tensor *out,
                                             oar_tensor *mask);

// The mean of each window of `x`, which is NCHW or NHWC.
//
// The windows are those of `max_pool2d`. Padding counts as zeros unless `exclusive` is set. With
// `divisor_override` each sum is divided by that instead.
//
// `stride` may be NULL for None. `padding` may be NULL for (0,). `divisor_override` may be NULL for
// None. `data_format` may be NULL for "NCHW". `padding_algorithm` may be NULL for "EXPLICIT".
OAR_API oar_status oar_avg_pool2d(const oar_context *context, const oar_tensor *x,
                                  const int64_t *kernel_size, int32_t kernel_size_count,
                                  const int64_t *stride, int32_t stride_count,
                                  const int64_t *padding, int32_t padding_count, bool ceil_mode,
                                  bool exclusive, const double *divisor_override,
                                  const char *data_format, const char *padding_algorithm,
                                  oar_tensor *out);

// The means of `output_size` windows that cover `x`, which is NCHW or NHWC.
//
// Of n windows over m pixels, window i is [floor(i * m / n), ceil((i + 1) * m / n)).
//
// `data_format` may be NULL for "NCHW".
OAR_API oar_status oar_adaptive_avg_pool2d(const oar_context *context, const oar_tensor *x,
                                           const int64_t *output_size, int32_t output_size_count,
                                           const char *data_format, oar_tensor *out);

// The gradient of `avg_pool2d` with respect to `x`, given that of its result.
//
// Only the shape and dtype of `x` are used, so a broadcast view will do.
//
// `stride` may be NULL for None. `padding` may be NULL for (0,). `divisor_override` may be NULL for
// None. `data_format` may be NULL for "NCHW". `padding_algorithm` may be NULL for "EXPLICIT".
OAR_API oar_status oar_avg_pool2d_grad(const oar_context *context, const oar_tensor *x,
                                       const oar_tensor *out_grad, const int64_t *kernel_size,
                                       int32_t kernel_size_count, const int64_t *stride,
                                       int32_t stride_count, const int64_t *padding,
                                       int32_t padding_count, bool ceil_mode, bool exclusive,
                                       const double *divisor_override, const char *data_format,
                                       const char *padding_algorithm, oar_tensor *x_grad);

// The gradient of `adaptive_avg_pool2d` with respect to `x`, given that of its result.
//
// Only the shape and dtype of `x` are used, so a broadcast view will do.
//
// `data_format` may be NULL for "NCHW".
OAR_API oar_status oar_adaptive_avg_pool2d_grad(const oar_context *context, const oar_tensor *x,
                                                const oar_tensor *out_grad, const char *data_format,
                                                oar_tensor *x_grad);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
