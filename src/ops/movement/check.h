// For the references: one element of a dense tensor at a time, by its indices.
#pragma once

#include "core/kernel.h"

// The indices of the element at `position` in row-major order.
static inline void oar_unravel(const oar_tensor *tensor, int64_t position, int64_t *index) {
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        index[axis] = position % tensor->shape[axis];
        position /= tensor->shape[axis];
    }
}

static inline void oar_copy_element(const oar_tensor *source, const int64_t *index,
                                    const oar_tensor *target, int64_t position) {
    const int64_t size = oar_dtype_size(source->dtype);
    int64_t from = 0;
    for (int axis = 0; axis < source->rank; axis++)
        from = from * source->shape[axis] + index[axis];
    memcpy((char *)oar_tensor_data(target) + position * size,
           (const char *)oar_tensor_data(source) + from * size, (size_t)size);
}
