// The argument checks and CPU kernels of the operators that take.
#include "cpu/device.h"
#include "ops/describe.h"
#include "ops/indexing/args.h"

oar_status oar_check_along_axis(const oar_tensor *arr, const oar_tensor *indices, int64_t axis,
                                bool broadcast, bool arr_stretches) {
    OAR_TRY(oar_check_axis("axis", axis, arr->rank));
    if (indices->rank != arr->rank)
        return oar_fail(OAR_BAD_VALUE, "indices has rank %d but arr has %d", indices->rank,
                        arr->rank);
    for (int i = 0; i < arr->rank; i++) {
        const int64_t own = indices->shape[i], room = arr->shape[i];
        const bool fits =
            broadcast ? own == room || own == 1 || (arr_stretches && room == 1) : own <= room;
        if (!fits && i != oar_wrap_axis(axis, arr->rank))
            return oar_fail(OAR_BAD_VALUE, "indices of shape %s %s arr of shape %s on axis %d",
                            oar_format_shape(indices).text,
                            broadcast ? "does not broadcast to" : "is larger than",
                            oar_format_shape(arr).text, i);
    }
    return OAR_OK;
}

oar_status oar_gather_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_gather_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    OAR_TRY(oar_check_axis("axis", args->axis.integer, x->rank));
    if (index->rank > 2 || (index->rank == 2 && index->shape[1] != 1))
        return oar_fail(OAR_BAD_VALUE, "index must have shape [], [n] or [n, 1], not %s",
                        oar_format_shape(index).text);
    int64_t shape[OAR_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < x->rank; i++) {
        if (i != oar_wrap_axis(args->axis.integer, x->rank))
            shape[rank++] = x->shape[i];
        else if (index->rank > 0)
            shape[rank++] = index->shape[0];
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, rank, shape);
    return OAR_OK;
}

static oar_status run_gather(const oar_call *call) {
    oar_take take;
    oar_gather_problem(call, &take);
    return oar_take_cpu(call, &take);
}

const oar_kernel oar_gather_cpu_kernels[] = {
    {"gather", "gather_cpu", run_gather, OAR_DTYPES_ALL, OAR_STRIDED(oar_gather_args, x)},
    {0},
};

oar_status oar_describe_slices(const oar_tensor *x, const oar_tensor *index, oar_tensor *slices) {
    const int last = index->rank - 1;
    if (last < 0 || index->shape[last] > x->rank)
        return oar_fail(OAR_BAD_VALUE,
                        "index has shape %s; it needs a last axis of at most the rank of x, %d",
                        oar_format_shape(index).text, x->rank);
    const int width = (int)index->shape[last], rank = last + x->rank - width;
    OAR_TRY(oar_check_range("the rank of the slices that index names", rank, 0, OAR_MAX_RANK));
    int64_t shape[OAR_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = axis < last ? index->shape[axis] : x->shape[axis - last + width];
    oar_tensor_set_shape(slices, x->dtype, rank, shape);
    return OAR_OK;
}

oar_status oar_gather_nd_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_gather_nd_args *args = (const void *)list;
    return oar_describe_slices(args->x.tensor, args->index.tensor, &outputs[0]);
}

static oar_status run_gather_nd(const oar_call *call) {
    oar_take take;
    OAR_TRY(oar_gather_nd_problem(call, oar_cpu_relayout, oar_flatten_cpu, &take));
    return oar_take_cpu(call, &take);
}

const oar_kernel oar_gather_nd_cpu_kernels[] = {
    {"gather_nd", "gather_nd_cpu", run_gather_nd, OAR_DTYPES_ALL,
     OAR_STRIDED(oar_gather_nd_args, x)},
    {0},
};

oar_status oar_take_along_axis_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_take_along_axis_args *args = (const void *)list;
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor;
    OAR_TRY(oar_check_along_axis(arr, indices, args->axis.integer, args->broadcast.integer, true));
    int64_t shape[OAR_MAX_RANK] = {0};
    for (int i = 0; i < arr->rank; i++) {
        const bool stretches = args->broadcast.integer && indices->shape[i] == 1 &&
                               i != oar_wrap_axis(args->axis.integer, arr->rank);
        shape[i] = stretches ? arr->shape[i] : indices->shape[i];
    }
    oar_tensor_set_shape(&outputs[0], arr->dtype, arr->rank, shape);
    return OAR_OK;
}

static oar_status run_take_along_axis(const oar_call *call) {
    oar_take take;
    OAR_TRY(oar_take_along_axis_problem(call, oar_cpu_relayout, &take));
    return oar_take_cpu(call, &take);
}

const oar_kernel oar_take_along_axis_cpu_kernels[] = {
    {"take_along_axis", "take_along_axis_cpu", run_take_along_axis, OAR_DTYPES_ALL,
     OAR_TAKE_ALONG_AXIS_STRIDED},
    {0},
};
