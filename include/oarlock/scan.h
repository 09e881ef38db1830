// The operators of the family `scan`. operator.h says how every call treats its outputs.
#ifndef OARLOCK_SCAN_H
#define OARLOCK_SCAN_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// The running sums of `x` along `axis`, or of `x` flattened if there is none.
//
// `x` is first cast to `dtype`: a float, or an integer of 32 or 64 bits. By default floats and
// uint64 keep their dtype, and the others give int64. Integers wrap.
//
// `axis` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_cumsum(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                              oar_dtype dtype, oar_tensor *out);

// The running products of `x` along the axis `dim`, or of `x` flattened if there is none.
//
// `x` is first cast to `dtype`: a float, or an integer of 32 or 64 bits. By default those keep
// their dtype, and the others give int64. Integers wrap.
//
// `dim` may be NULL for None. `dtype` may be OAR_DTYPE_NONE for None.
OAR_API oar_status oar_cumprod(const oar_context *context, const oar_tensor *x, const int64_t *dim,
                               oar_dtype dtype, oar_tensor *out);

// The greatest element so far along `axis`, and its position; with no `axis`, in `x` flattened.
//
// NaN is the greatest value, and among equals the latest is taken. `dtype` is that of the
// positions: int32 or int64.
//
// `axis` may be NULL for None.
OAR_API oar_status oar_cummax(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                              oar_dtype dtype, oar_tensor *values, oar_tensor *indices);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
