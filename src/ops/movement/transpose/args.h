#pragma once

#include "core/kernel.h"

typedef struct oar_transpose_args {
    oar_arg x, perm, out;
} oar_transpose_args;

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
