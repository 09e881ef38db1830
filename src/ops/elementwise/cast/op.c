#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_cast_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    oar_tensor_set_shape(&outputs[0], (oar_dtype)args->dtype.integer, x->rank, x->shape);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_ALL)},
    {OAR_ATTRIBUTE("dtype", OAR_ARG_DTYPE)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_cast_op = {
    .name = "cast",
    .doc = "Convert `x` to `dtype`, with the same result on every device.\n\n"
           "A float result is rounded once, to nearest even. To an integer dtype, floats are cut\n"
           "towards zero and saturate, NaN gives 0, and integers wrap. To bool, all but zero is\n"
           "true. To any other real dtype, a complex number gives its real part.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_cast(const oar_context *context, const oar_tensor *x, oar_dtype dtype,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_dtype(dtype), oar_arg_output(out)};
    return oar_op_call(&oar_cast_op, context, args);
}
