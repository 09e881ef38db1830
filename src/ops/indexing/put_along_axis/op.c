#include <math.h>

#include "args.h"
#include "ops/indexing/along_axis_shape.h"

// A float may be rounded, but not to an infinity.
static bool holds(oar_dtype dtype, const oar_arg *number, double value) {
    if (dtype >= OAR_F16) {
        const oar_element element = oar_element_of(number, dtype);
        return isinf(value) || !isinf(oar_load_f64(&element, oar_real_part(dtype), 0));
    }
    const bool is_signed =
        dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64;
    const double limit = dtype == OAR_BOOL ? 2 : ldexp(1, 8 * oar_dtype_size(dtype) - is_signed);
    return (number->kind == OAR_ARG_INT && dtype == OAR_I64) ||
           (value >= (is_signed ? -limit : 0) && value < limit && value == floor(value));
}

static oar_status check_number(const oar_arg *number, oar_dtype dtype) {
    const double value = number->kind == OAR_ARG_INT ? (double)number->integer : number->real;
    if (holds(dtype, number, value))
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "values is %.17g, which %s cannot hold", value,
                    oar_dtype_name(dtype));
}

// Without `broadcast`, values of the same rank may be larger than needed.
static oar_status check_values(const oar_put_along_axis_args *args) {
    const oar_tensor *arr = args->arr.tensor, *values = args->values.tensor;
    OAR_TRY(oar_check_dtype_as("values", values, "arr", arr));
    int64_t shape[OAR_MAX_RANK] = {0};
    oar_put_shape(args, shape);
    const int missing = arr->rank - values->rank;
    bool fits = args->broadcast.integer ? missing >= 0 : missing == 0 || values->rank == 0;
    for (int i = 0; fits && i < values->rank; i++) {
        const int64_t own = values->shape[i], needed = shape[i + missing];
        fits = args->broadcast.integer ? own == needed || own == 1 : own >= needed;
    }
    if (fits)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "values of shape %s does not %s the indices' shape %s",
                    oar_format_shape(values).text,
                    args->broadcast.integer ? "broadcast to" : "cover",
                    oar_format_ints(shape, arr->rank).text);
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_put_along_axis_args *args = (const void *)list;
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor;
    OAR_TRY(oar_check_along_axis(arr, indices, args->axis.integer, args->broadcast.integer, false));
    OAR_TRY(args->values.kind == OAR_ARG_TENSOR ? check_values(args)
                                                : check_number(&args->values, arr->dtype));
    if (!oar_put_adds(args) && strcmp(args->reduce.text, "assign") != 0)
        return oar_fail(OAR_BAD_VALUE, "reduce is '%s'; it must be 'assign' or 'add'",
                        args->reduce.text);
    if (oar_put_adds(args) && !(OAR_DTYPE(arr->dtype) & OAR_DTYPES_REAL))
        return oar_fail(OAR_BAD_TYPE, "arr has dtype %s; reduce 'add' needs integers or floats",
                        oar_dtype_name(arr->dtype));
    // With no output to write, no kernel would see these indices.
    if (arr->shape[oar_wrap_axis(args->axis.integer, arr->rank)] == 0 &&
        oar_tensor_count(indices) > 0)
        return oar_fail(OAR_BAD_INDEX, "indices has elements, but axis %" PRId64 " of arr is empty",
                        args->axis.integer);
    oar_tensor_set_shape(&outputs[0], arr->dtype, arr->rank, arr->shape);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUT("arr", OAR_DTYPES_ALL)},
    {OAR_INDICES("indices", 0)},
    {OAR_INPUT("values", OAR_DTYPES_ALL), .flags = OAR_PARAM_OR_NUMBER},
    {OAR_ATTRIBUTE("axis", OAR_ARG_INT)},
    {OAR_TEXT_OR("reduce", "assign")},
    {OAR_BOOL_OR("include_self", true)},
    {OAR_BOOL_OR("broadcast", true)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_put_along_axis_op = {
    .name = "put_along_axis",
    .doc =
        "Copy `arr`, with `values` put at the positions `indices` along `axis`.\n\n"
        "`values` is a number, or a tensor of the dtype of `arr`. With `reduce='assign'` the last\n"
        "of equal indices wins. With 'add' the values are added, to the element of `arr` if\n"
        "`include_self` and otherwise to 0. Every run gives the same result.\n"
        "Indices and values are broadcast to `arr` on its other axes; without `broadcast` they "
        "may\n"
        "cover only a corner of it. A negative index counts from the end.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_put_along_axis(const oar_context *context, const oar_tensor *arr,
                              const oar_tensor *indices, const oar_tensor *values, int64_t axis,
                              const char *reduce, bool include_self, bool broadcast,
                              oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(arr),     oar_arg_tensor(indices),
                            oar_arg_tensor(values),  oar_arg_int(axis),
                            oar_arg_text(reduce),    oar_arg_bool(include_self),
                            oar_arg_bool(broadcast), oar_arg_output(out)};
    return oar_op_call(&oar_put_along_axis_op, context, args);
}
