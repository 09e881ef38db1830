// What the family's kernels share on every device.
#pragma once

#include "engines/reduce/fold.h"

#define OAR_FAMILY "ops/reduce/operators.def"
#include "ops/structs.h"

// The row of a kernel, which takes `x` with any strides.
#define OAR_REDUCE_KERNEL(name, device, run)                                                       \
    { #name, #name "_" device, run, OAR_DTYPES_REDUCED, OAR_STRIDED(oar_##name##_args, x) }

static inline oar_reduction oar_reduction_of(const oar_call *call, bool least) {
    const oar_tensor *x = call->args[0].tensor;
    const oar_arg *axes = call->args;
    for (const oar_param *param = call->op->params; !(param->flags & OAR_PARAM_REDUCED_AXES);
         param++)
        axes++;
    const oar_reduction reduction = {x, call->args[call->op->param_count - 1].output,
                                     oar_reduced_axes(axes, x->rank), least};
    return reduction;
}
