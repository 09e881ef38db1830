#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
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

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_ALL)},
    {OAR_INDICES("index", 0)},
    {OAR_INT_OR("axis", 0)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_gather_op = {
    .name = "gather",
    .doc = "Pick the slices of `x` at the positions `index` along `axis`.\n\n"
           "`index` is 1-D, or 0-d to drop the axis. A negative index counts from the end.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_gather(const oar_context *context, const oar_tensor *x, const oar_tensor *index,
                      int64_t axis, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(index), oar_arg_int(axis),
                            oar_arg_output(out)};
    return oar_op_call(&oar_gather_op, context, args);
}
