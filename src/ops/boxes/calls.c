// The family's typed calls.
#include <oarlock/boxes.h>

#include "ops/boxes/args.h"
#include "ops/describe.h"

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

// From here, `make generate` writes this file.

oar_status oar_box_iou(const oar_context *context, const oar_tensor *boxes1,
                       const oar_tensor *boxes2, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(boxes1), oar_arg_tensor(boxes2), oar_arg_output(out)};
    return oar_op_call(&oar_box_iou_op, context, args);
}

oar_status oar_box_clip(const oar_context *context, const oar_tensor *input,
                        const oar_tensor *im_info, const oar_tensor *rois_num, bool padded,
                        oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(input), oar_arg_tensor(im_info),
                            oar_arg_tensor(rois_num), oar_arg_bool(padded), oar_arg_output(out)};
    return oar_op_call(&oar_box_clip_op, context, args);
}

// End of the generated part.
