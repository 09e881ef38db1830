// Operators that order the elements along one axis of `x`, which is bool or of any real dtype.
//
// NaN of either sign is the greatest value, -0 equals +0, and among equals the lower index comes
// first in either direction. Values keep the bits that they have in `x`, and indices are int64.
// operator.h says how every call treats its outputs.
#ifndef OARLOCK_ORDER_H
#define OARLOCK_ORDER_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

OAR_API oar_status oar_sort(const oar_context *context, const oar_tensor *x, int64_t axis,
                            bool descending, oar_tensor *out);

// The indices along `axis` of the elements that oar_sort gives.
OAR_API oar_status oar_argsort(const oar_context *context, const oar_tensor *x, int64_t axis,
                               bool descending, oar_tensor *out);

// The `k` largest or smallest elements, best first. `k` is from 0 to the extent of `axis`.
OAR_API oar_status oar_topk(const oar_context *context, const oar_tensor *x, int64_t k,
                            int64_t axis, bool largest, oar_tensor *values, oar_tensor *indices);

// From here, `make generate` writes this file.

// Return the `k`-th smallest element along `axis`, counted from 1, and its int64 index.
//
// It is the element that a stable sort puts in that place, with NaN as the greatest value. The
// results lack `axis`, or with `keepdim` have extent 1 there.
OAR_API oar_status oar_kthvalue(const oar_context *context, const oar_tensor *x, int64_t k,
                                int64_t axis, bool keepdim, oar_tensor *values,
                                oar_tensor *indices);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
