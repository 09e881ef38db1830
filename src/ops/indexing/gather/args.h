#pragma once

#include "engines/index/take.h"

typedef struct oar_gather_args {
    oar_arg x, index, axis, out;
} oar_gather_args;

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
