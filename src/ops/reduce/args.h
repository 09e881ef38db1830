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

// The elements behind each result.
static inline int64_t oar_reduced_count(const oar_tensor *x, uint32_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= axes >> axis & 1 ? x->shape[axis] : 1;
    return count;
}

static inline double oar_var_correction(const oar_var_args *args) {
    return args->unbiased.kind == OAR_ARG_ABSENT ? args->correction.real
                                                 : (double)args->unbiased.integer;
}

// Whether the norm is a bound over the sums of a matrix's rows or columns.
static inline bool oar_is_matrix_norm(const oar_norm_args *args) {
    return args->p.kind != OAR_ARG_ABSENT && args->axis.kind == OAR_ARG_INTS &&
           args->axis.count == 2;
}
