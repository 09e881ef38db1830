// The operators of the family `selection`. operator.h says how every call treats its outputs.
#ifndef OARLOCK_SELECTION_H
#define OARLOCK_SELECTION_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// The indices [N, rank] of the elements of `x` that are not zero, in row-major order.
//
// NaN is not zero, and -0 is. It stops after `limit` rows. With `padded` it returns a row for each
// element, or `limit` rows if that is fewer, filled up with -1, and their count.
//
// `limit` may be NULL for None. `count` counts the rows in use of `indices`.
OAR_API oar_status oar_nonzero(const oar_context *context, const oar_tensor *x,
                               const int64_t *limit, oar_tensor *indices, oar_tensor *count);

// The elements [N] of `x` where `mask` is true, in row-major order.
//
// The two broadcast against each other. It stops after `limit` elements. With `padded` it returns
// room for all of them, or for `limit` if that is fewer, filled up with zeros, and their count.
//
// `limit` may be NULL for None. `count` counts the rows in use of `values`.
OAR_API oar_status oar_masked_select(const oar_context *context, const oar_tensor *x,
                                     const oar_tensor *mask, const int64_t *limit,
                                     oar_tensor *values, oar_tensor *count);

// The distinct elements of `x` in ascending order, or its distinct slices along `axis`.
//
// NaNs are one value, and so are -0 and +0. Slices are stacked along the first axis of `values`.
// `index` has the first place of each value, `inverse` the value of each place, and `counts` how
// often each value occurs, all of `dtype`. One that is not asked for has a second axis of extent 0.
// With `padded`, values and counts are filled up with 0 and `index` with -1.
//
// `axis` may be NULL for None. `count` counts the rows in use of `values`, `index` and `counts`.
OAR_API oar_status oar_unique(const oar_context *context, const oar_tensor *x, bool return_index,
                              bool return_inverse, bool return_counts, const int64_t *axis,
                              oar_dtype dtype, oar_tensor *values, oar_tensor *index,
                              oar_tensor *inverse, oar_tensor *counts, oar_tensor *count);

// The first of each run of equal elements of `x`, or of equal slices along `axis`.
//
// The results are as those of `unique`.
//
// `axis` may be NULL for None. `count` counts the rows in use of `values` and `counts`.
OAR_API oar_status oar_unique_consecutive(const oar_context *context, const oar_tensor *x,
                                          bool return_inverse, bool return_counts,
                                          const int64_t *axis, oar_dtype dtype, oar_tensor *values,
                                          oar_tensor *inverse, oar_tensor *counts,
                                          oar_tensor *count);

// Count how often each integer occurs in `x`, or add up its `weights`.
//
// There are `minlength` bins. `length` is one more than the greatest element. If that is above
// `minlength`, the greater elements were left out, and a call with so many bins gives them all.
// None may be negative.
//
// `weights` may be NULL for None.
OAR_API oar_status oar_bincount(const oar_context *context, const oar_tensor *x,
                                const oar_tensor *weights, int64_t minlength, oar_tensor *counts,
                                oar_tensor *length);

// Count the elements of `input` in `bins` bins of equal width from `min` to `max`.
//
// The last bin includes `max`, and NaN is in none. If `min` equals `max`, the range is that of the
// finite elements. With `weight` each element adds its own, and with `density` the result is scaled
// to an integral of 1. Either makes it float32 instead of int64.
//
// `weight` may be NULL for None.
OAR_API oar_status oar_histogram(const oar_context *context, const oar_tensor *input, int64_t bins,
                                 double min, double max, const oar_tensor *weight, bool density,
                                 oar_tensor *out);

// The median of `x` along `axis`, or of all its elements. It is NaN if any of them is.
//
// Of an even number, `mode='avg'` gives the mean of the middle two, as float32 unless `x` is
// float64, and `indices` is empty. 'min' gives the lesser one, and its int64 index.
//
// `axis` may be NULL for None. `mode` may be NULL for "avg".
OAR_API oar_status oar_median(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                              bool keepdim, const char *mode, oar_tensor *values,
                              oar_tensor *indices);

// The quantiles `q` of `x` along `axis`, or of all its elements. They are NaN if any is.
//
// Each `q` is in [0, 1], and several give the result a first axis. Between two elements,
// `interpolation` is 'linear', 'lower', 'higher', 'midpoint' or 'nearest'. Integers give float32.
//
// `axis` may be NULL for None. `interpolation` may be NULL for "linear".
OAR_API oar_status oar_quantile(const oar_context *context, const oar_tensor *x, const double *q,
                                int32_t q_count, const int64_t *axis, int32_t axis_count,
                                bool keepdim, const char *interpolation, oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
