#pragma once

#include "core/kernel.h"

typedef struct oar_flip_args {
    oar_arg x, axis, out;
} oar_flip_args;

// The result, as a view of x.
static inline oar_tensor oar_flip_view(const oar_flip_args *args) {
    oar_tensor view = *args->x.tensor;
    for (int32_t i = 0; i < args->axis.count; i++) {
        const int axis = oar_wrap_axis(args->axis.integers[i], view.rank);
        if (view.shape[axis] > 1) {
            view.offset += (view.shape[axis] - 1) * view.strides[axis] * oar_dtype_size(view.dtype);
            view.strides[axis] = -view.strides[axis];
        }
    }
    return view;
}
