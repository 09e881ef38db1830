#include "args.h"
#include "ops/search/search_shape.h"

static oar_status check_side(const char *side, bool right) {
    const bool left = strcmp(side, "left") == 0;
    if (!left && strcmp(side, "right") != 0)
        return oar_fail(OAR_BAD_VALUE, "side is '%s'; it must be 'left' or 'right'", side);
    return left && right ? oar_fail(OAR_BAD_VALUE, "side is 'left', but right is true") : OAR_OK;
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_searchsorted_args *args = (const void *)list;
    const oar_tensor *table = args->sorted_sequence.tensor, *values = args->values.tensor;
    if (table->rank == 0)
        return oar_fail(OAR_BAD_VALUE, "sorted_sequence has rank 0; it needs an axis to search");
    if (table->rank > 1) {
        int64_t shape[OAR_MAX_RANK];
        memcpy(shape, table->shape, sizeof shape);
        shape[table->rank - 1] = OAR_ANY_EXTENT;
        OAR_TRY(oar_check_shape("values", values, table->rank, shape));
    }
    if (args->sorter.tensor)
        OAR_TRY(oar_check_shape("sorter", args->sorter.tensor, table->rank, table->shape));
    if (args->side.kind == OAR_ARG_TEXT)
        OAR_TRY(check_side(args->side.text, args->right.integer));
    return oar_set_search_shape(table, values, args->out_int32.integer, &outputs[0]);
}

static const oar_param params[] = {
    {OAR_INPUT("sorted_sequence", OAR_DTYPES_REAL)},
    {OAR_INPUT("values", OAR_DTYPES_REAL)},
    {OAR_BOOL_OR("out_int32", false)},
    {OAR_BOOL_OR("right", false)},
    {OAR_ATTRIBUTE("side", OAR_ARG_TEXT), .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_KEYWORD},
    {OAR_INDICES("sorter", OAR_PARAM_OPTIONAL | OAR_PARAM_KEYWORD)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_searchsorted_op = {
    .name = "searchsorted",
    .doc = "Find where each of `values` goes in the ascending last axis of `sorted_sequence`.\n\n"
           "The result counts the elements below the value; with `right` (or `side='right'`), the\n"
           "equal ones too. A 1-D sequence takes values of any shape; otherwise all axes but the\n"
           "last must match. NaN is the greatest value, and two dtypes compare by exact value.\n"
           "`sorter` holds the indices that would sort each row of an unsorted sequence.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_searchsorted(const oar_context *context, const oar_tensor *sorted_sequence,
                            const oar_tensor *values, bool out_int32, bool right,
                            const oar_tensor *sorter, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(sorted_sequence),
                            oar_arg_tensor(values),
                            oar_arg_bool(out_int32),
                            oar_arg_bool(right),
                            oar_arg_absent(),
                            oar_arg_tensor(sorter),
                            oar_arg_output(out)};
    return oar_op_call(&oar_searchsorted_op, context, args);
}
