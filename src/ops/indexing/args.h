// The family's arguments, and what its kernels on every device make of them.
#pragma once

#include "engines/index/take.h"

#define OAR_FAMILY "ops/indexing/operators.def"
#include "ops/structs.h"

static inline void oar_gather_problem(const oar_call *call, oar_take *take) {
    const oar_gather_args *args = (const oar_gather_args *)call->args;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    oar_take_start(take, x, axis, index, OAR_BAD_INDEX_MESSAGE("index"), args->out.output);
    for (int i = x->rank - 1; i >= 0; i--) {
        if (i == axis)
            oar_take_add_axis(take, take->indices.count, 0, 1);
        else
            oar_take_add_axis(take, x->shape[i], oar_broadcast_stride(x, i), 0);
    }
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
    oar_take_start(take, x, axis, indices, OAR_BAD_INDEX_MESSAGE("indices"), out);
    for (int i = x->rank - 1; i >= 0; i--)
        oar_take_add_axis(take, out->shape[i], i == axis ? 0 : oar_broadcast_stride(x, i),
                          oar_broadcast_stride(indices, i));
    return OAR_OK;
}

// On every axis but `axis`: with `broadcast` the two extents are equal, or one that may stretch is
// 1; without it the indices reach no further than arr.
oar_status oar_check_along_axis(const oar_tensor *arr, const oar_tensor *indices, int64_t axis,
                                bool broadcast, bool arr_stretches);
