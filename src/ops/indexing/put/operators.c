// The argument checks and CPU kernels of the operators that scatter.
#include "cpu/device.h"
#include "ops/describe.h"
#include "problems.h"

// Without `broadcast`, values of the same rank may be larger than needed.
static oar_status check_values(const oar_scatter *s) {
    const oar_tensor *arr = s->arr, *values = s->values.tensor;
    OAR_TRY(oar_check_dtype_as("values", values, "arr", arr));
    int64_t shape[OAR_MAX_RANK] = {0};
    oar_scatter_shape(s, shape);
    const int missing = arr->rank - values->rank;
    bool fits = s->broadcast ? missing >= 0 : missing == 0 || values->rank == 0;
    for (int i = 0; fits && i < values->rank; i++) {
        const int64_t own = values->shape[i], needed = shape[i + missing];
        fits = s->broadcast ? own == needed || own == 1 : own >= needed;
    }
    if (fits)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "values of shape %s does not %s the indices' shape %s",
                    oar_format_shape(values).text, s->broadcast ? "broadcast to" : "cover",
                    oar_format_ints(shape, arr->rank).text);
}

// With no output to write, no kernel would see these indices.
static oar_status check_not_empty(const char *indices_name, const oar_tensor *indices,
                                  const char *name, const oar_tensor *x, int64_t axis) {
    if (x->shape[oar_wrap_axis(axis, x->rank)] > 0 || oar_tensor_count(indices) == 0)
        return OAR_OK;
    return oar_fail(OAR_BAD_INDEX, "%s has elements, but axis %" PRId64 " of %s is empty",
                    indices_name, axis, name);
}

oar_status oar_put_along_axis_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_put_along_axis_args *args = (const void *)list;
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor;
    OAR_TRY(oar_check_along_axis(arr, indices, args->axis.integer, args->broadcast.integer, false));
    oar_scatter s = oar_put_along_axis_problem(args);
    OAR_TRY(s.values.kind == OAR_ARG_TENSOR ? check_values(&s)
                                            : oar_check_number("values", &s.values, arr->dtype));
    if (!oar_put_reduce_named(args->reduce.text, &s.reduce))
        return oar_fail(OAR_BAD_VALUE,
                        "reduce is '%s'; it must be 'assign', 'add', 'mul', 'multiply', 'mean', "
                        "'amin' or 'amax'",
                        args->reduce.text);
    if (s.reduce != OAR_PUT_ASSIGN && !(OAR_DTYPE(arr->dtype) & OAR_DTYPES_REAL))
        return oar_fail(OAR_BAD_TYPE, "arr has dtype %s; reduce '%s' needs integers or floats",
                        oar_dtype_name(arr->dtype), args->reduce.text);
    return check_not_empty("indices", indices, "arr", arr, args->axis.integer);
}

static oar_status run_put_along_axis(const oar_call *call) {
    const oar_scatter s = oar_put_along_axis_problem((const void *)call->args);
    return oar_scatter_cpu(call, &s);
}

const oar_kernel oar_put_along_axis_cpu_kernels[] = {
    {"put_along_axis", "put_along_axis_cpu", run_put_along_axis, OAR_DTYPES_ALL,
     OAR_PUT_ALONG_AXIS_STRIDED, .flags = OAR_KERNEL_IN_PLACE},
    {0},
};

oar_status oar_index_add_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_index_add_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    OAR_TRY(oar_check_axis("axis", args->axis.integer, x->rank));
    OAR_TRY(oar_check_shape("index", index, OAR_SHAPE(OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_dtype_as("value", args->value.tensor, "x", x));
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, x->shape, (size_t)x->rank * sizeof *shape);
    shape[oar_wrap_axis(args->axis.integer, x->rank)] = index->shape[0];
    OAR_TRY(oar_check_shape("value", args->value.tensor, x->rank, shape));
    return check_not_empty("index", index, "x", x, args->axis.integer);
}

static oar_status run_index_add(const oar_call *call) {
    return oar_run_index_add(call, oar_scatter_cpu);
}

const oar_kernel oar_index_add_cpu_kernels[] = {
    {"index_add", "index_add_cpu", run_index_add, OAR_DTYPES_REAL, OAR_INDEX_ADD_STRIDED,
     .flags = OAR_KERNEL_IN_PLACE},
    {0},
};

oar_status oar_scatter_nd_add_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_scatter_nd_add_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    oar_tensor slices;
    OAR_TRY(oar_describe_slices(x, index, &slices));
    OAR_TRY(oar_check_dtype_as("updates", args->updates.tensor, "x", x));
    OAR_TRY(oar_check_shape("updates", args->updates.tensor, slices.rank, slices.shape));
    for (int axis = 0; axis < index->shape[index->rank - 1]; axis++)
        OAR_TRY(check_not_empty("index", index, "x", x, axis));
    return OAR_OK;
}

static oar_status run_scatter_nd_add(const oar_call *call) {
    return oar_run_scatter_nd_add(call, oar_cpu_relayout, oar_flatten_cpu, oar_scatter_cpu);
}

const oar_kernel oar_scatter_nd_add_cpu_kernels[] = {
    {"scatter_nd_add", "scatter_nd_add_cpu", run_scatter_nd_add, OAR_DTYPES_REAL,
     OAR_SCATTER_ND_ADD_STRIDED, .flags = OAR_KERNEL_IN_PLACE},
    {0},
};
