#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_box_clip_args *args = (const void *)list;
    const oar_tensor *input = args->input.tensor, *im_info = args->im_info.tensor;
    if (input->rank < 2 || input->shape[input->rank - 1] != 4)
        return oar_fail(OAR_BAD_VALUE, "input must have shape [R, ..., 4], not %s",
                        oar_format_shape(input).text);
    OAR_TRY(oar_check_shape("im_info", im_info, OAR_SHAPE(OAR_ANY_EXTENT, 3)));
    const int64_t images = im_info->shape[0], rows = input->shape[0];
    if (args->rois_num.tensor) {
        OAR_TRY(oar_check_shape("rois_num", args->rois_num.tensor, OAR_SHAPE(images)));
        OAR_TRY(oar_check_range("the number of rows of input", rows, 0, INT32_MAX));
        OAR_TRY(oar_check_range("the number of images", images, rows > 0 && !args->padded.integer,
                                INT32_MAX));
    } else if (images != 1 && images != rows) {
        return oar_fail(OAR_BAD_VALUE,
                        "im_info has %" PRId64 " rows; without rois_num it needs 1, or the %" PRId64
                        " of input",
                        images, rows);
    }
    oar_tensor_set_shape(&outputs[0], input->dtype, input->rank, input->shape);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("input", 0)},
    {OAR_INPUT("im_info", OAR_DTYPES_REAL)},
    {OAR_INDICES("rois_num", OAR_PARAM_OPTIONAL)},
    {OAR_ATTRIBUTE("padded", OAR_ARG_BOOL), .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_KEYWORD,
     .preset = {.kind = OAR_ARG_BOOL}},
    {OAR_OUTPUT("out")},
};

const oar_op oar_box_clip_op = {
    .name = "box_clip",
    .doc = "Clamp the boxes `input` [R, ..., 4] to their images as they were before scaling.\n\n"
           "`im_info` is [B, 3] as (height, width, scale), and `rois_num` [B] has the rows per\n"
           "image. Without it there is one image, or one for each row. With `padded`, rows past\n"
           "the sum of the counts give zeros.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_box_clip(const oar_context *context, const oar_tensor *input,
                        const oar_tensor *im_info, const oar_tensor *rois_num, bool padded,
                        oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(input), oar_arg_tensor(im_info),
                            oar_arg_tensor(rois_num), oar_arg_bool(padded), oar_arg_output(out)};
    return oar_op_call(&oar_box_clip_op, context, args);
}
