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

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
