#include "args.h"
#include "ops/suppression/suppression_checks.h"

static oar_status check_length(const char *name, const oar_arg *list, int32_t length) {
    if (list->count == length)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s has %d values; it needs %d", name, list->count, length);
}

static oar_status check_positive(const char *name, const oar_arg *list, bool or_zero) {
    for (int32_t i = 0; i < list->count; i++) {
        const double value = list->reals[i];
        if (!isfinite(value) || value < 0 || (value == 0 && !or_zero))
            return oar_fail(OAR_BAD_VALUE, "%s[%d] is %g; it must be finite and %s 0", name, i,
                            value, or_zero ? "at least" : "above");
    }
    return OAR_OK;
}

static oar_status check_lists(const oar_prior_box_args *args) {
    OAR_TRY(oar_check_range("the length of min_sizes", args->min_sizes.count, 1, INT32_MAX));
    if (args->max_sizes.count > 0)
        OAR_TRY(check_length("max_sizes", &args->max_sizes, args->min_sizes.count));
    OAR_TRY(oar_check_range("the length of aspect_ratios", args->aspect_ratios.count, 0,
                            OAR_PRIOR_MOST_RATIOS));
    OAR_TRY(check_length("variance", &args->variance, 4));
    OAR_TRY(check_length("steps", &args->steps, 2));
    OAR_TRY(check_positive("min_sizes", &args->min_sizes, false));
    OAR_TRY(check_positive("max_sizes", &args->max_sizes, false));
    for (int32_t i = 0; i < args->max_sizes.count; i++)
        if (args->max_sizes.reals[i] <= args->min_sizes.reals[i])
            return oar_fail(OAR_BAD_VALUE,
                            "max_sizes[%d] is %g; it must be above min_sizes[%d], %g", i,
                            args->max_sizes.reals[i], i, args->min_sizes.reals[i]);
    OAR_TRY(check_positive("aspect_ratios", &args->aspect_ratios, false));
    return check_positive("steps", &args->steps, true);
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    static const int64_t any[] = {OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT};
    const oar_prior_box_args *args = (const void *)list;
    const oar_tensor *input = args->input.tensor, *image = args->image.tensor;
    OAR_TRY(oar_check_shape("input", input, 4, any));
    OAR_TRY(oar_check_shape("image", image, 4, any));
    OAR_TRY(oar_check_map_sides("input", input));
    OAR_TRY(oar_check_range("the height of image", image->shape[2], 1, INT64_MAX));
    OAR_TRY(oar_check_range("the width of image", image->shape[3], 1, INT64_MAX));
    OAR_TRY(check_lists(args));
    if (!isfinite(args->offset.real))
        return oar_fail(OAR_BAD_VALUE, "offset is %g; it must be finite", args->offset.real);
    oar_prior_ratios ratios;
    oar_prior_list_ratios(args, &ratios);
    const int64_t priors = (int64_t)ratios.count * args->min_sizes.count + args->max_sizes.count;
    for (int i = 0; i < 2; i++)
        oar_tensor_set_shape(&outputs[i], input->dtype,
                             OAR_SHAPE(input->shape[2], input->shape[3], priors, 4));
    return OAR_OK;
}

#define FLOATS_OR(label, values)                                                                   \
    OAR_ATTRIBUTE(label, OAR_ARG_FLOATS), OAR_OPTIONAL,                                            \
        .preset = {OAR_ARG_FLOATS, sizeof(values) / sizeof(double), .reals = (values)}

static const double usual_variance[] = {0.1, 0.1, 0.2, 0.2}, no_steps[] = {0, 0};

static const oar_param params[] = {
    {OAR_INPUT("input", OAR_DTYPES_FLOAT)},
    {OAR_INPUT("image", OAR_DTYPES_ALL)},
    {OAR_ATTRIBUTE("min_sizes", OAR_ARG_FLOATS)},
    {OAR_ATTRIBUTE("max_sizes", OAR_ARG_FLOATS), OAR_OPTIONAL},
    {OAR_ATTRIBUTE("aspect_ratios", OAR_ARG_FLOATS), OAR_OPTIONAL},
    {FLOATS_OR("variance", usual_variance)},
    {OAR_BOOL_OR("flip", false)},
    {OAR_BOOL_OR("clip", false)},
    {FLOATS_OR("steps", no_steps)},
    {OAR_FLOAT_OR("offset", 0.5)},
    {OAR_BOOL_OR("min_max_aspect_ratios_order", false)},
    {OAR_OUTPUT("box")},
    {OAR_OUTPUT("var")},
};

const oar_op oar_prior_box_op = {
    .name = "prior_box",
    .doc = "SSD's default boxes for each cell of `input` [N, C, H, W], in fractions of `image`.\n\n"
           "Each of `min_sizes` gives a box of ratio 1 and of each of `aspect_ratios`, and a\n"
           "square between it and its max size. Only the shapes of the two tensors are read.\n"
           "Returns the boxes [H, W, P, 4], and `variance` repeated to the same shape.",
    OAR_PARAMS(params, 2),
    .infer = infer,
};

oar_status oar_prior_box(const oar_context *context, const oar_tensor *input,
                         const oar_tensor *image, const oar_prior_box_options *options,
                         oar_tensor *box, oar_tensor *var) {
    if (!options)
        return oar_fail(OAR_BAD_VALUE, "prior_box: options is NULL");
    const oar_arg args[] = {
        oar_arg_tensor(input),
        oar_arg_tensor(image),
        oar_arg_floats(options->min_sizes, options->size_count),
        oar_arg_floats(options->max_sizes, options->max_sizes ? options->size_count : 0),
        oar_arg_floats(options->aspect_ratios, options->ratio_count),
        oar_arg_floats(options->variance, 4),
        oar_arg_bool(options->flip),
        oar_arg_bool(options->clip),
        oar_arg_floats(options->steps, 2),
        oar_arg_float(options->offset),
        oar_arg_bool(options->min_max_aspect_ratios_order),
        oar_arg_output(box),
        oar_arg_output(var)};
    return oar_op_call(&oar_prior_box_op, context, args);
}
