#include "extreme_op.h"

const oar_param oar_extreme_params[] = {
    {OAR_INPUT("x", OAR_EXTREME_DTYPES)},
    {OAR_ATTRIBUTE("axis", OAR_ARG_INT), OAR_OPTIONAL},
    {OAR_BOOL_OR("keepdim", false)},
    {OAR_PRESET("dtype", OAR_ARG_DTYPE, integer, OAR_I64)},
    {OAR_OUTPUT("out")},
};

oar_status oar_extreme_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_extreme_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const oar_dtype dtype = (oar_dtype)args->dtype.integer;
    const bool all = args->axis.kind == OAR_ARG_ABSENT;
    // A 0-d tensor passes for one of shape [1].
    if (!all && (x->rank > 0 || args->axis.integer < -1 || args->axis.integer > 0))
        OAR_TRY(oar_check_axis("axis", args->axis.integer, x->rank));
    if (dtype != OAR_I32 && dtype != OAR_I64)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be int32 or int64",
                        oar_dtype_name(dtype));

    int64_t shape[OAR_MAX_RANK], length = 1;
    int rank = 0;
    for (int i = 0; i < x->rank; i++) {
        const bool reduced = all || i == oar_wrap_axis(args->axis.integer, x->rank);
        length *= reduced ? x->shape[i] : 1;
        if (!reduced || args->keepdim.integer)
            shape[rank++] = reduced ? 1 : x->shape[i];
    }
    if (length == 0)
        return oar_fail(OAR_BAD_VALUE, "x of shape %s has no elements to choose among",
                        oar_format_shape(x).text);
    if (dtype == OAR_I32 && length - 1 > INT32_MAX)
        return oar_fail(OAR_BAD_VALUE,
                        "dtype int32 cannot hold positions among %" PRId64 " elements", length);
    oar_tensor_set_shape(&outputs[0], dtype, rank, shape);
    return OAR_OK;
}

oar_status oar_extreme_call(const oar_op *op, const oar_context *context, const oar_tensor *x,
                            const int64_t *axis, bool keepdim, oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_dtype(dtype), oar_arg_output(out)};
    return oar_op_call(op, context, args);
}
