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

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
