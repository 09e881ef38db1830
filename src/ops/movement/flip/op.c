#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_flip_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(oar_check_distinct_axes("axis", &args->axis, x->rank, false));
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, x->shape);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_ALL)},
    {OAR_ATTRIBUTE("axis", OAR_ARG_INTS)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_flip_op = {
    .name = "flip",
    .doc = "Reverse `x` along each axis in `axis`.\n\n"
           "An axis may be negative, but not repeated. An empty list gives a copy.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_flip(const oar_context *context, const oar_tensor *x, const int64_t *axes,
                    int32_t axis_count, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(axes, axis_count), oar_arg_output(out)};
    return oar_op_call(&oar_flip_op, context, args);
}
