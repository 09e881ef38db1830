#pragma once

#include "engines/copy/plan.h"
#include "engines/iterate/stride.h"

// `x` with two axes: those before `split`, and the others. It is a view if it can be, and otherwise
// a dense copy in workspace.
static inline oar_status oar_as_matrix(const oar_call *call, oar_relayout_fn *relayout,
                                       const oar_tensor *x, int split, oar_tensor *matrix) {
    const int64_t shape[] = {oar_tensor_extent(x, 0, split), oar_tensor_extent(x, split, x->rank)};
    int64_t strides[] = {shape[1], 1};
    *matrix = *x;
    if (!oar_tensor_is_dense(x) && !(oar_single_stride(x, 0, split, &strides[0]) &&
                                     oar_single_stride(x, split, x->rank, &strides[1]))) {
        OAR_TRY(oar_make_dense(call, relayout, x, matrix));
        strides[0] = shape[1], strides[1] = 1;
    }
    matrix->rank = 2;
    memcpy(matrix->shape, shape, sizeof shape);
    memcpy(matrix->strides, strides, sizeof strides);
    return OAR_OK;
}
