// The family's typed calls.
#include <oarlock/windows.h>

#include "ops/windows/args.h"

// From here, `make generate` writes this file.

oar_status oar_max_pool2d(const oar_context *context, const oar_tensor *x,
                          const int64_t *kernel_size, int32_t kernel_size_count,
                          const int64_t *stride, int32_t stride_count, const int64_t *padding,
                          int32_t padding_count, bool ceil_mode, const char *data_format,
                          const char *padding_algorithm, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_ints(kernel_size, kernel_size_count),
                            stride ? oar_arg_ints(stride, stride_count) : oar_arg_absent(),
                            padding ? oar_arg_ints(padding, padding_count) : oar_arg_absent(),
                            oar_arg_bool(ceil_mode),
                            oar_arg_text(data_format),
                            oar_arg_text(padding_algorithm),
                            oar_arg_output(out)};
    return oar_op_call(&oar_max_pool2d_op, context, args);
}

oar_status oar_max_pool2d_with_index(const oar_context *context, const oar_tensor *x,
                                     const int64_t *kernel_size, int32_t kernel_size_count,
                                     const int64_t *stride, int32_t stride_count,
                                     const int64_t *padding, int32_t padding_count, bool ceil_mode,
                                     const char *data_format, const char *padding_algorithm,
                                     oar_tensor *out, oar_tensor *mask) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_ints(kernel_size, kernel_size_count),
                            stride ? oar_arg_ints(stride, stride_count) : oar_arg_absent(),
                            padding ? oar_arg_ints(padding, padding_count) : oar_arg_absent(),
                            oar_arg_bool(ceil_mode),
                            oar_arg_text(data_format),
                            oar_arg_text(padding_algorithm),
                            oar_arg_output(out),
                            oar_arg_output(mask)};
    return oar_op_call(&oar_max_pool2d_with_index_op, context, args);
}

oar_status oar_avg_pool2d(const oar_context *context, const oar_tensor *x,
                          const int64_t *kernel_size, int32_t kernel_size_count,
                          const int64_t *stride, int32_t stride_count, const int64_t *padding,
                          int32_t padding_count, bool ceil_mode, bool exclusive,
                          const double *divisor_override, const char *data_format,
                          const char *padding_algorithm, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_ints(kernel_size, kernel_size_count),
                            stride ? oar_arg_ints(stride, stride_count) : oar_arg_absent(),
                            padding ? oar_arg_ints(padding, padding_count) : oar_arg_absent(),
                            oar_arg_bool(ceil_mode),
                            oar_arg_bool(exclusive),
                            divisor_override ? oar_arg_float(*divisor_override) : oar_arg_absent(),
                            oar_arg_text(data_format),
                            oar_arg_text(padding_algorithm),
                            oar_arg_output(out)};
    return oar_op_call(&oar_avg_pool2d_op, context, args);
}

oar_status oar_adaptive_avg_pool2d(const oar_context *context, const oar_tensor *x,
                                   const int64_t *output_size, int32_t output_size_count,
                                   const char *data_format, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(output_size, output_size_count),
                            oar_arg_text(data_format), oar_arg_output(out)};
    return oar_op_call(&oar_adaptive_avg_pool2d_op, context, args);
}

oar_status oar_avg_pool2d_grad(const oar_context *context, const oar_tensor *x,
                               const oar_tensor *out_grad, const int64_t *kernel_size,
                               int32_t kernel_size_count, const int64_t *stride,
                               int32_t stride_count, const int64_t *padding, int32_t padding_count,
                               bool ceil_mode, bool exclusive, const double *divisor_override,
                               const char *data_format, const char *padding_algorithm,
                               oar_tensor *x_grad) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_tensor(out_grad),
                            oar_arg_ints(kernel_size, kernel_size_count),
                            stride ? oar_arg_ints(stride, stride_count) : oar_arg_absent(),
                            padding ? oar_arg_ints(padding, padding_count) : oar_arg_absent(),
                            oar_arg_bool(ceil_mode),
                            oar_arg_bool(exclusive),
                            divisor_override ? oar_arg_float(*divisor_override) : oar_arg_absent(),
                            oar_arg_text(data_format),
                            oar_arg_text(padding_algorithm),
                            oar_arg_output(x_grad)};
    return oar_op_call(&oar_avg_pool2d_grad_op, context, args);
}

oar_status oar_adaptive_avg_pool2d_grad(const oar_context *context, const oar_tensor *x,
                                        const oar_tensor *out_grad, const char *data_format,
                                        oar_tensor *x_grad) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(out_grad), oar_arg_text(data_format),
                            oar_arg_output(x_grad)};
    return oar_op_call(&oar_adaptive_avg_pool2d_grad_op, context, args);
}

// End of the generated part.
