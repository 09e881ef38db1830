#include "ops/roi/pooling.h"
#include "ops/roi/pooling_shape.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roi_pool_args *args = (const void *)list;
    return oar_roi_infer_pooled(args->x.tensor, args->boxes.tensor, args->boxes_num.tensor,
                                &args->output_size, args->spatial_scale.real, outputs);
}

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_FLOAT)},
    {OAR_INPUT("boxes", OAR_DTYPES_FLOAT), .flags = OAR_PARAM_WIDENED},
    {OAR_INDICES("boxes_num", OAR_PARAM_OPTIONAL)},
    {OAR_ATTRIBUTE("output_size", OAR_ARG_INTS)},
    {OAR_FLOAT_OR("spatial_scale", 1.0)},
    {OAR_ROI_PADDED},
    {OAR_OUTPUT("out")},
};

const oar_op oar_roi_pool_op = {
    .name = "roi_pool",
    .doc =
        "Take the greatest value of `x` [N, C, H, W] in each bin of each box.\n\n"
        "`boxes` [R, 4] are (x1, y1, x2, y2), grouped by image, and `boxes_num` [N] counts\n"
        "them. The result is [R, C, *output_size]. NaN is the greatest value, and a bin outside\n"
        "the image gives 0. With `padded`, rows past the sum of the counts give zeros.\n"
        "If `boxes_num` is None, `boxes` [R, 5] begin with their image, in any order.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_roi_pool(const oar_context *context, const oar_tensor *x, const oar_tensor *boxes,
                        const oar_tensor *boxes_num, int64_t height, int64_t width,
                        double spatial_scale, bool padded, oar_tensor *out) {
    const int64_t size[] = {height, width};
    const oar_arg args[] = {
        oar_arg_tensor(x),     oar_arg_tensor(boxes),        oar_arg_tensor(boxes_num),
        oar_arg_ints(size, 2), oar_arg_float(spatial_scale), oar_arg_bool(padded),
        oar_arg_output(out)};
    return oar_op_call(&oar_roi_pool_op, context, args);
}
