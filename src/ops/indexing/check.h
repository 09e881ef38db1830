// What the family's references and cases share.
#pragma once

#include "check/case.h"

// Indices into an axis of `extent` elements: spread, crowded or negative, and at times with one
// that is out of range. Those of a workload are spread and all in range.
oar_tensor *oar_draw_indices(oar_case *c, int rank, const int64_t *shape, int64_t extent);
oar_tensor *oar_spread_indices(oar_case *c, int rank, const int64_t *shape, int64_t extent);

// The shapes of an array and of indices along `*axis` of it, which agree on every other axis.
// Returns the rank, at most 4.
int oar_draw_along_axis(oar_case *c, int64_t *shape, int64_t *index_shape, int *axis);

// The position of the `i`th element of `shape`, in row-major order.
static inline void oar_unravel(int64_t i, int rank, const int64_t *shape, int64_t *position) {
    for (int axis = rank - 1; axis >= 0; i /= shape[axis--])
        // NOLINTNEXTLINE(clang-analyzer-core.*): the rank is checked, and no extent is 0
        position[axis] = i % shape[axis];
}

// Which element of a dense tensor is at `position`, after broadcasting it to `rank`.
static inline int64_t oar_ravel(const oar_tensor *tensor, int rank, const int64_t *position) {
    int64_t i = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            i = i * tensor->shape[axis] + position[axis + rank - tensor->rank];
    return i;
}
