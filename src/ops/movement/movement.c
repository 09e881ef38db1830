// The argument checks and CPU kernels of flip and transpose.
#include "cpu/device.h"
#include "ops/describe.h"
#include "ops/movement/args.h"

oar_status oar_flip_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_flip_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    return oar_check_distinct_axes("axis", &args->axis, x->rank, false);
}

static oar_status run_flip(const oar_call *call) {
    const oar_flip_args *args = (const void *)call->args;
    const oar_tensor view = oar_flip_view(args);
    return oar_cpu_relayout(call, &view, args->out.output);
}

const oar_kernel oar_flip_cpu_kernels[] = {
    {"flip", "flip_simd", run_flip, OAR_DTYPES_ALL, .strided = OAR_STRIDED_ALL},
    {0},
};

oar_status oar_transpose_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_transpose_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    if (args->perm.count != x->rank)
        return oar_fail(OAR_BAD_VALUE, "perm %s must list each of the %d axes of x",
                        oar_format_ints(args->perm.integers, args->perm.count).text, x->rank);
    OAR_TRY(oar_check_distinct_axes("perm", &args->perm, x->rank, false));
    const oar_tensor view = oar_transpose_view(args);
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, view.shape);
    return OAR_OK;
}

static oar_status run_transpose(const oar_call *call) {
    const oar_transpose_args *args = (const void *)call->args;
    const oar_tensor view = oar_transpose_view(args);
    return oar_cpu_relayout(call, &view, args->out.output);
}

const oar_kernel oar_transpose_cpu_kernels[] = {
    {"transpose", "transpose_simd", run_transpose, OAR_DTYPES_ALL, .strided = OAR_STRIDED_ALL},
    {0},
};
