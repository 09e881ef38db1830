// The family's arguments, and what its kernels on every device make of them.
#pragma once

#define OAR_FAMILY "ops/movement/operators.def"
#include "ops/structs.h"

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

// The result, as a view of x.
static inline oar_tensor oar_transpose_view(const oar_transpose_args *args) {
    const oar_tensor *x = args->x.tensor;
    oar_tensor view = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        const int from = oar_wrap_axis(args->perm.integers[axis], x->rank);
        view.shape[axis] = x->shape[from];
        view.strides[axis] = x->strides[from];
    }
    return view;
}
