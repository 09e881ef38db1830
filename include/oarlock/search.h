// Operators that find positions. NaN of either sign is the greatest value, and -0 equals +0.
// operator.h says how every call treats its outputs.
#ifndef OARLOCK_SEARCH_H
#define OARLOCK_SEARCH_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// For each of `values`, counts the elements below it (with `right`, the equal ones too) in the
// ascending last axis of `sorted_sequence`. A 1-D sequence takes values of any shape; otherwise all
// axes but the last must match. The two dtypes may differ, and compare by exact value.
//
// `sorter` is NULL, or holds the indices that would sort each row; one out of range gives
// OAR_BAD_INDEX. `out` has the shape of `values`, and is int64 unless `out_int32`.
OAR_API oar_status oar_searchsorted(const oar_context *context, const oar_tensor *sorted_sequence,
                                    const oar_tensor *values, bool out_int32, bool right,
                                    const oar_tensor *sorter, oar_tensor *out);

// From here, `make generate` writes this file.

// Find the bucket of each element of `x` among the boundaries `sorted_sequence`.
//
// This is searchsorted(sorted_sequence, x) for a 1-D sequence.
OAR_API oar_status oar_bucketize(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *sorted_sequence, bool out_int32, bool right,
                                 oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
