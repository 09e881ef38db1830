#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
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

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_ALL)},
    {OAR_ATTRIBUTE("perm", OAR_ARG_INTS)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_transpose_op = {
    .name = "transpose",
    .doc = "Copy `x` with its axes reordered: axis i of the result is axis `perm[i]` of `x`.\n\n"
           "The result is a new dense tensor, never a view.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_transpose(const oar_context *context, const oar_tensor *x, const int64_t *perm,
                         int32_t perm_count, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(perm, perm_count), oar_arg_output(out)};
    return oar_op_call(&oar_transpose_op, context, args);
}
