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

// Surround `x` with the number `value`, or with its own elements.
//
// `mode` is 'constant', 'reflect', 'replicate' or 'circular'. `pad` holds pairs of widths (before,
// after), and a negative one crops. A pair for every axis starts at the first axis if
// `pad_from_left_axis`. Any other list starts at the last axis, but one for the spatial axes of a
// `data_format` such as 'NHWC' passes over the channels.
//
// `mode` may be NULL for "constant". `data_format` may be NULL for None.
OAR_API oar_status oar_pad(const oar_context *context, const oar_tensor *x, const int64_t *pad,
                           int32_t pad_count, const char *mode, double value,
                           const char *data_format, bool pad_from_left_axis, oar_tensor *out);

// As oar_pad, with `value` from oar_arg_int or oar_arg_float.
OAR_API oar_status oar_pad_mixed(const oar_context *context, const oar_tensor *x,
                                 const int64_t *pad, int32_t pad_count, const char *mode,
                                 oar_arg value, const char *data_format, bool pad_from_left_axis,
                                 oar_tensor *out);

// Lay `repeat_times[i]` copies of `x` side by side along axis i.
//
// The shorter of the list and the shape of `x` is first extended with leading ones.
OAR_API oar_status oar_tile(const oar_context *context, const oar_tensor *x,
                            const int64_t *repeat_times, int32_t repeat_times_count,
                            oar_tensor *out);

// Repeat each slice of `x` along `axis`, or with no axis each of its elements.
//
// `repeats` is a number, or a tensor with one for each slice. A tensor needs `output_size`, which
// is its sum. With `padded` the sum may be less, and the last slice fills the rest.
//
// `axis` may be NULL for None. `output_size` may be NULL for None.
OAR_API oar_status oar_repeat_interleave(const oar_context *context, const oar_tensor *x,
                                         const oar_tensor *repeats, const int64_t *axis,
                                         const int64_t *output_size, bool padded, oar_tensor *out);

// As oar_repeat_interleave, with `repeats` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_repeat_interleave_mixed(const oar_context *context, const oar_tensor *x,
                                               oar_arg repeats, const int64_t *axis,
                                               const int64_t *output_size, bool padded,
                                               oar_tensor *out);

// Make a tensor of `shape` that holds `fill_value`, a number or a tensor of one element.
//
// The default `dtype` is float32. The result is on the device of `like`, whose elements are not
// read.
//
// `dtype` may be OAR_DTYPE_NONE for None. `like` may be NULL for None.
OAR_API oar_status oar_full(const oar_context *context, const int64_t *shape, int32_t shape_count,
                            const oar_tensor *fill_value, oar_dtype dtype, const oar_tensor *like,
                            oar_tensor *out);

// As oar_full, with `fill_value` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_full_mixed(const oar_context *context, const int64_t *shape,
                                  int32_t shape_count, oar_arg fill_value, oar_dtype dtype,
                                  const oar_tensor *like, oar_tensor *out);

// Count from `start` by `step`, and stop before `end`. With no `end`, count from 0 to `start`.
//
// The default `dtype` is int64 if all three are integers, and otherwise float32. The result is on
// the device of `like`, whose elements are not read.
//
// `end` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None. `like` may be NULL for None.
OAR_API oar_status oar_arange(const oar_context *context, int64_t start, const int64_t *end,
                              int64_t step, oar_dtype dtype, const oar_tensor *like,
                              oar_tensor *out);

// As oar_arange, with `start`, `end` and `step` from oar_arg_int or oar_arg_float.
OAR_API oar_status oar_arange_mixed(const oar_context *context, oar_arg start, oar_arg end,
                                    oar_arg step, oar_dtype dtype, const oar_tensor *like,
                                    oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
