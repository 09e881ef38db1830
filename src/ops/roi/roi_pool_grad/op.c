#include "ops/roi/pooling.h"
#include "ops/roi/pooling_shape.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roi_pool_grad_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(oar_roi_infer_gradient(x, args->boxes.tensor, args->boxes_num.tensor,
                                   args->out_grad.tensor, &args->output_size,
                                   args->spatial_scale.real, outputs));
    return oar_check_range("the height times the width of x", oar_tensor_extent(x, 2, 4), 0,
                           INT32_MAX);
}

static const oar_param params[] = {
    {OAR_REALS("x", 0)},
    {OAR_INPUT("boxes", OAR_DTYPES_FLOAT), .flags = OAR_PARAM_WIDENED},
    {OAR_INDICES("boxes_num", OAR_PARAM_OPTIONAL)},
    {OAR_REALS("out_grad", 0)},
    {OAR_ATTRIBUTE("output_size", OAR_ARG_INTS)},
    {OAR_FLOAT_OR("spatial_scale", 1.0)},
    {OAR_ROI_PADDED},
    {OAR_OUTPUT("x_grad")},
};

const oar_op oar_roi_pool_grad_op = {
    .name = "roi_pool_grad",
    .doc = "The gradient of `roi_pool` with respect to `x`, given that of its result.\n\n"
           "Each bin gives all of its gradient to its greatest pixel in `x`, the first among\n"
           "equals. The result is the same from run to run.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_roi_pool_grad(const oar_context *context, const oar_tensor *x,
                             const oar_tensor *boxes, const oar_tensor *boxes_num,
                             const oar_tensor *out_grad, int64_t height, int64_t width,
                             double spatial_scale, bool padded, oar_tensor *x_grad) {
    const int64_t size[] = {height, width};
    const oar_arg args[] = {oar_arg_tensor(x),         oar_arg_tensor(boxes),
                            oar_arg_tensor(boxes_num), oar_arg_tensor(out_grad),
                            oar_arg_ints(size, 2),     oar_arg_float(spatial_scale),
                            oar_arg_bool(padded),      oar_arg_output(x_grad)};
    return oar_op_call(&oar_roi_pool_grad_op, context, args);
}
