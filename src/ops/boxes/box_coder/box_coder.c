#include "args.h"
#include "ops/describe.h"
#include "simd.h"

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

oar_status oar_box_coder_infer(const oar_arg *list, oar_tensor *outputs) {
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

enum { BOXES_PER_GRAIN = 8192 };

static oar_status run(const oar_call *call) {
    const oar_box_coder_args *args = (const void *)call->args;
    oar_coder_job job = {args, oar_coding_of(args)};
    oar_parallel_for(call, job.coding.rows * job.coding.columns, BOXES_PER_GRAIN,
                     OAR_SIMD_SELECT(call, oar_code_boxes), &job);
    return OAR_OK;
}

const oar_kernel oar_box_coder_cpu_kernels[] = {
    {"box_coder", "box_coder_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
