#pragma once

#include "engines/index/take.h"

typedef struct oar_take_along_axis_args {
    oar_arg arr, indices, axis, broadcast, out;
} oar_take_along_axis_args;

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
