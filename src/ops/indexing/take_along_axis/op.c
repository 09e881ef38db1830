#include "args.h"
#include "ops/indexing/along_axis_shape.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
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

static const oar_param params[] = {
    {OAR_INPUT("arr", OAR_DTYPES_ALL)},
    {OAR_INDICES("indices", 0)},
    {OAR_ATTRIBUTE("axis", OAR_ARG_INT)},
    {OAR_BOOL_OR("broadcast", true)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_take_along_axis_op = {
    .name = "take_along_axis",
    .doc = "Pick one element of `arr` along `axis` for each of `indices`.\n\n"
           "The two have one rank, and their other axes broadcast against each other. Without\n"
           "`broadcast` the result has the shape of `indices`, which may cover only a corner of\n"
           "`arr`. A negative index counts from the end.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_take_along_axis(const oar_context *context, const oar_tensor *arr,
                               const oar_tensor *indices, int64_t axis, bool broadcast,
                               oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(arr), oar_arg_tensor(indices), oar_arg_int(axis),
                            oar_arg_bool(broadcast), oar_arg_output(out)};
    return oar_op_call(&oar_take_along_axis_op, context, args);
}
