// What the family's references and cases share.
#pragma once

#include "check/case.h"
#include "ops/position_ref.h"

// Indices into an axis of `extent` elements: spread, crowded or negative, and at times with one
// that is out of range. Those of a workload are spread and all in range.
oar_tensor *oar_draw_indices(oar_case *c, int rank, const int64_t *shape, int64_t extent);
oar_tensor *oar_spread_indices(oar_case *c, int rank, const int64_t *shape, int64_t extent);

// The shapes of an array and of indices along `*axis` of it, which agree on every other axis.
// Returns the rank, at most 4.
int oar_draw_along_axis(oar_case *c, int64_t *shape, int64_t *index_shape, int *axis);

// The shape of an array, of rank at most 4, and tuples of indices for its first axes.
oar_tensor *oar_draw_tuples(oar_case *c, int64_t *shape, int *rank);
// Where tuple `i` of `index` is among the first axes of `x`; INT64_MAX if it is out of range.
int64_t oar_tuple_position(const oar_tensor *x, const oar_tensor *index, int64_t i);
