// The family's arguments, and what its kernels on every device make of them.
#pragma once

#include "engines/copy/matrix.h"
#include "engines/index/take.h"
#include "engines/index/tuples.h"

#define OAR_FAMILY "ops/indexing/operators.def"
#include "ops/structs.h"

static inline void oar_gather_problem(const oar_call *call, oar_take *take) {
    const oar_gather_args *args = (const oar_gather_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    oar_take_slices(take, x, oar_wrap_axis(args->axis.integer, x->rank), args->index.tensor,
                    OAR_BAD_INDEX_MESSAGE("index"), oar_tensor_data(args->out.output));
}

static inline oar_status oar_gather_nd_problem(const oar_call *call, oar_relayout_fn *relayout,
                                               oar_flatten_fn *flatten, oar_take *take) {
    const oar_gather_nd_args *args = (const oar_gather_nd_args *)call->args;
    const oar_tensor *index = args->index.tensor;
    const char *message = OAR_BAD_INDEX_MESSAGE("index");
    const int width = (int)index->shape[index->rank - 1];
    oar_tensor x = *args->x.tensor, positions;
    OAR_TRY(oar_positions_of(call, flatten, index, &x, message, &positions));
    if (width != 1)
        OAR_TRY(oar_as_matrix(call, relayout, args->x.tensor, width, &x));
    oar_take_slices(take, &x, 0, &positions, message, oar_tensor_data(args->out.output));
    return OAR_OK;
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

// Checks that the last axis of `index` holds tuples for `x`, and describes the slices that they
// name.
oar_status oar_describe_slices(const oar_tensor *x, const oar_tensor *index, oar_tensor *slices);
