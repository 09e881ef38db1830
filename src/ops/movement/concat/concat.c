#include "args.h"
#include "cpu/device.h"
#include "engines/copy/cpu/join.h"
#include "ops/describe.h"

static oar_status check_input(const oar_tensor *inputs, int32_t i, int axis) {
    const oar_tensor *first = &inputs[0], *x = &inputs[i];
    if (x->dtype != first->dtype)
        return oar_fail(OAR_BAD_TYPE, "x[%d] has dtype %s but x[0] has %s", i,
                        oar_dtype_name(x->dtype), oar_dtype_name(first->dtype));
    bool fits = x->rank == first->rank;
    for (int a = 0; fits && a < x->rank; a++)
        fits = a == axis || x->shape[a] == first->shape[a];
    if (fits)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "x[%d] has shape %s but x[0] has %s; only axis %d may differ", i,
                    oar_format_shape(x).text, oar_format_shape(first).text, axis);
}

oar_status oar_concat_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_concat_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(oar_check_axis("axis", args->axis.integer, x->rank));
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    for (int32_t i = 1; i < args->x.count; i++) {
        OAR_TRY(check_input(x, i, axis));
        if (__builtin_add_overflow(shape[axis], x[i].shape[axis], &shape[axis]))
            return oar_fail(OAR_BAD_VALUE, "the extents of x along axis %d overflow", axis);
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, shape);
    return OAR_OK;
}

enum { STACK_PIECES = 64 };

static oar_status run(const oar_call *call) {
    const oar_concat_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    oar_concat_route route;
    OAR_TRY(oar_concat_route_make(&route, call));
    const int axis = route.axis;
    char *spare = route.spare;
    for (int32_t i = 0; route.copies && i < args->x.count; i++) {
        oar_tensor target;
        if (oar_concat_next_copy(&route, &args->x.tensor[i], &target))
            OAR_TRY(oar_cpu_relayout(call, &args->x.tensor[i], &target));
    }
    if (!route.joins)
        return OAR_OK;

    oar_piece few[STACK_PIECES], *pieces = few;
    if (args->x.count > STACK_PIECES)
        OAR_WORKSPACE(call, pieces, args->x.count);
    int32_t count = 0;
    for (int32_t i = 0; i < args->x.count; i++) {
        pieces[count] = oar_concat_next_piece(&args->x.tensor[i], axis, &spare);
        count += pieces[count].width > 0;
    }
    const int64_t rows = oar_tensor_extent(out, 0, axis);
    oar_join join;
    oar_join_prepare(&join, call, pieces, count, rows, NULL);
    oar_join_all(&join, call, oar_tensor_data(out), rows);
    return OAR_OK;
}

const oar_kernel oar_concat_cpu_kernels[] = {
    {"concat", "concat_simd", run, OAR_DTYPES_ALL, .strided = OAR_STRIDED(oar_concat_args, x)},
    {0},
};
