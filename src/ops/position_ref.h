// Positions in dense tensors, for references.
#pragma once

#include "core/kernel.h"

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

// Copies the element of `source` at `position` to the `i`th of `target`.
static inline void oar_copy_element(const oar_tensor *source, const int64_t *position,
                                    const oar_tensor *target, int64_t i) {
    const int64_t size = oar_dtype_size(source->dtype);
    const int64_t from = oar_ravel(source, source->rank, position);
    memcpy((char *)oar_tensor_data(target) + i * size,
           (const char *)oar_tensor_data(source) + from * size, (size_t)size);
}
