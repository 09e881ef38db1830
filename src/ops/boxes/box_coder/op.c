#include "args.h"
#include "ops/describe.h"

static oar_status check_variances(const oar_box_coder_args *args) {
    const oar_tensor *priors = args->prior_box.tensor, *variances = args->prior_box_var.tensor;
    if (args->variance.count != 0 && args->variance.count != 4)
        return oar_fail(OAR_BAD_VALUE, "variance has %d values; it needs 4", args->variance.count);
    if (!variances)
        return OAR_OK;
    if (args->variance.count != 0)
        return oar_fail(OAR_BAD_VALUE, "prior_box_var and variance cannot both be given");
    return oar_check_shape("prior_box_var", variances, OAR_SHAPE(priors->shape[0], 4));
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_box_coder_args *args = (const void *)list;
    const oar_tensor *priors = args->prior_box.tensor, *targets = args->target_box.tensor;
    OAR_TRY(oar_check_shape("prior_box", priors, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    OAR_TRY(check_variances(args));
    OAR_TRY(oar_check_range("axis", args->axis.integer, 0, 1));
    if (oar_coder_decodes(args)) {
        int64_t shape[] = {OAR_ANY_EXTENT, OAR_ANY_EXTENT, 4};
        shape[1 - args->axis.integer] = priors->shape[0];
        OAR_TRY(oar_check_shape("target_box", targets, 3, shape));
        oar_tensor_set_shape(&outputs[0], priors->dtype, 3, targets->shape);
        return OAR_OK;
    }
    if (strcmp(args->code_type.text, "encode_center_size") != 0)
        return oar_fail(OAR_BAD_VALUE,
                        "code_type is '%s'; it must be 'encode_center_size' or "
                        "'decode_center_size'",
                        args->code_type.text);
    OAR_TRY(oar_check_shape("target_box", targets, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    oar_tensor_set_shape(&outputs[0], priors->dtype,
                         OAR_SHAPE(targets->shape[0], priors->shape[0], 4));
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("prior_box", 0)},
    {OAR_REALS("prior_box_var", OAR_PARAM_OPTIONAL)},
    {OAR_REALS("target_box", 0)},
    {OAR_TEXT_OR("code_type", "encode_center_size")},
    {OAR_BOOL_OR("box_normalized", true)},
    {OAR_INT_OR("axis", 0)},
    {OAR_ATTRIBUTE("variance", OAR_ARG_FLOATS), OAR_OPTIONAL},
    {OAR_OUTPUT("out")},
};

const oar_op oar_box_coder_op = {
    .name = "box_coder",
    .doc = "Encode boxes as deltas from `prior_box` [M, 4], or decode such deltas.\n\n"
           "Encoding pairs each of `target_box` [N, 4] with each prior, and gives [N, M, 4].\n"
           "Decoding takes [N, M, 4] if `axis` is 0 and [M, N, 4] if it is 1. The variances are\n"
           "`prior_box_var` [M, 4], or the four numbers of `variance`, or else 1.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_box_coder(const oar_context *context, const oar_tensor *prior_box,
                         const oar_tensor *prior_box_var, const oar_tensor *target_box,
                         const char *code_type, bool box_normalized, int64_t axis,
                         const double *variance, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(prior_box),
                            oar_arg_tensor(prior_box_var),
                            oar_arg_tensor(target_box),
                            oar_arg_text(code_type),
                            oar_arg_bool(box_normalized),
                            oar_arg_int(axis),
                            variance ? oar_arg_floats(variance, 4) : oar_arg_absent(),
                            oar_arg_output(out)};
    return oar_op_call(&oar_box_coder_op, context, args);
}
