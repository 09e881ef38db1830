// The family's typed calls.
#include <oarlock/roi.h>

#include "ops/roi/args.h"

oar_status oar_roi_align(const oar_context *context, const oar_tensor *x, const oar_tensor *boxes,
                         const oar_tensor *boxes_num, int64_t height, int64_t width,
                         double spatial_scale, int64_t sampling_ratio, bool aligned, bool padded,
                         oar_tensor *out) {
    const int64_t size[] = {height, width};
    const oar_arg args[] = {
        oar_arg_tensor(x),     oar_arg_tensor(boxes),        oar_arg_tensor(boxes_num),
        oar_arg_ints(size, 2), oar_arg_float(spatial_scale), oar_arg_int(sampling_ratio),
        oar_arg_bool(aligned), oar_arg_bool(padded),         oar_arg_output(out)};
    return oar_op_call(&oar_roi_align_op, context, args);
}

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

oar_status oar_roi_align_grad(const oar_context *context, const oar_tensor *x,
                              const oar_tensor *boxes, const oar_tensor *boxes_num,
                              const oar_tensor *out_grad, int64_t height, int64_t width,
                              double spatial_scale, int64_t sampling_ratio, bool aligned,
                              bool padded, oar_tensor *x_grad) {
    const int64_t size[] = {height, width};
    const oar_arg args[] = {oar_arg_tensor(x),           oar_arg_tensor(boxes),
                            oar_arg_tensor(boxes_num),   oar_arg_tensor(out_grad),
                            oar_arg_ints(size, 2),       oar_arg_float(spatial_scale),
                            oar_arg_int(sampling_ratio), oar_arg_bool(aligned),
                            oar_arg_bool(padded),        oar_arg_output(x_grad)};
    return oar_op_call(&oar_roi_align_grad_op, context, args);
}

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
