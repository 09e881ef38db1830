// The family's typed calls.
#include <oarlock/image.h>

#include "ops/describe.h"
#include "ops/image/letterbox/args.h"

oar_letterbox_options oar_letterbox_defaults(int64_t height, int64_t width, oar_dtype dtype) {
    const double scale = oar_letterbox_usual_scale(dtype);
    const int64_t fill = OAR_PARAM_OF(letterbox, fill).preset.integers[0];
    return (oar_letterbox_options){.height = height,
                                   .width = width,
                                   .dtype = dtype,
                                   .upscale = true,
                                   .fill = {fill, fill, fill},
                                   .scale = {scale, scale, scale}};
}

oar_status oar_letterbox(const oar_context *context, const oar_tensor *images, int32_t count,
                         const oar_letterbox_options *options, oar_tensor *batch,
                         oar_tensor *transform) {
    static const char *const modes[] = {"center", "corner", "stretch"};
    if (!options)
        return oar_fail(OAR_BAD_VALUE, "letterbox: options is NULL");
    OAR_TRY(oar_check_range("letterbox: mode", options->mode, 0, OAR_LETTERBOX_STRETCH));
    const int64_t size[] = {options->height, options->width};
    const oar_arg args[] = {oar_arg_tensors(images, count),
                            oar_arg_ints(size, 2),
                            oar_arg_text(modes[options->mode]),
                            oar_arg_ints(options->fill, 3),
                            oar_arg_bool(options->swap_rb),
                            oar_arg_floats(options->mean, 3),
                            oar_arg_floats(options->scale, 3),
                            oar_arg_text(options->channels_last ? "NHWC" : "NCHW"),
                            oar_arg_dtype(options->dtype),
                            options->channels ? oar_arg_int(options->channels) : oar_arg_absent(),
                            oar_arg_bool(options->upscale),
                            oar_arg_bool(options->round_down),
                            oar_arg_output(batch),
                            oar_arg_output(transform)};
    return oar_op_call(&oar_letterbox_op, context, args);
}
