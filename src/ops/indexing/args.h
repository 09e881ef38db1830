// The family's arguments, and what its kernels on every device make of them.
#pragma once

#include "engines/index/take.h"

#define OAR_FAMILY "ops/indexing/operators.def"
#include "ops/structs.h"

static inline void oar_gather_problem(const oar_call *call, oar_take *take) {
    const oar_gather_args *args = (const oar_gather_args *)call->args;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    // The index, as a column that broadcasts over the axes after `axis`.
    oar_tensor column;
    column.data = index->data, column.offset = index->offset, column.dtype = index->dtype;
    column.rank = x->rank - axis;
    int64_t shape[OAR_MAX_RANK];
    for (int a = 0; a < x->rank; a++)
        shape[a] = x->shape[a], column.shape[a] = column.strides[a] = 1;
    shape[axis] = column.shape[0] = oar_tensor_count(index);
    oar_take_make(take, x, axis, &column, OAR_BAD_INDEX_MESSAGE("index"), shape,
                  oar_tensor_data(args->out.output));
}

#define OAR_TAKE_ALONG_AXIS_STRIDED                                                                \
    (OAR_STRIDED(oar_take_along_axis_args, arr) | OAR_STRIDED(oar_take_along_axis_args, indices))

static inline oar_status oar_take_along_axis_problem(const oar_call *call, oar_relayout_fn relayout,
                                                     oar_take *take) {
    const oar_take_along_axis_args *args = (const oar_take_along_axis_args *)call->args;
    const oar_tensor *x = args->arr.tensor, *indices = args->indices.tensor,
                     *out = args->out.output;
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    oar_tensor room;
    OAR_TRY(oar_compact_indices(call, relayout, &indices, &room));
    oar_take_make(take, x, axis, indices, OAR_BAD_INDEX_MESSAGE("indices"), out->shape,
                  oar_tensor_data(out));
    return OAR_OK;
}

// On every axis but `axis`: with `broadcast` the two extents are equal, or one that may stretch is
// 1; without it the indices reach no further than arr.
oar_status oar_check_along_axis(const oar_tensor *arr, const oar_tensor *indices, int64_t axis,
                                bool broadcast, bool arr_stretches);
