// The family's typed calls.
#include <oarlock/norms.h>

#include "ops/norms/args.h"

// From here, `make generate` writes this file.

oar_status oar_softmax(const oar_context *context, const oar_tensor *x, int64_t axis,
                       oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_int(axis),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&oar_softmax_op, context, args);
}

oar_status oar_log_softmax(const oar_context *context, const oar_tensor *x, int64_t axis,
                           oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_int(axis),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&oar_log_softmax_op, context, args);
}

oar_status oar_layer_norm(const oar_context *context, const oar_tensor *x,
                          const int64_t *normalized_shape, int32_t normalized_shape_count,
                          const oar_tensor *weight, const oar_tensor *bias, double epsilon,
                          oar_tensor *out) {
    const oar_arg args[] = {
        oar_arg_tensor(x),      oar_arg_ints(normalized_shape, normalized_shape_count),
        oar_arg_tensor(weight), oar_arg_tensor(bias),
        oar_arg_float(epsilon), oar_arg_output(out)};
    return oar_op_call(&oar_layer_norm_op, context, args);
}

oar_status oar_group_norm(const oar_context *context, const oar_tensor *x, int64_t num_groups,
                          double epsilon, const oar_tensor *weight, const oar_tensor *bias,
                          const char *data_format, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),      oar_arg_int(num_groups),
                            oar_arg_float(epsilon), oar_arg_tensor(weight),
                            oar_arg_tensor(bias),   oar_arg_text(data_format),
                            oar_arg_output(out)};
    return oar_op_call(&oar_group_norm_op, context, args);
}

oar_status oar_rms_norm(const oar_context *context, const oar_tensor *input,
                        const int64_t *normalized_shape, int32_t normalized_shape_count,
                        const oar_tensor *weight, double eps, oar_tensor *out, oar_tensor *invvar) {
    const oar_arg args[] = {
        oar_arg_tensor(input),  oar_arg_ints(normalized_shape, normalized_shape_count),
        oar_arg_tensor(weight), oar_arg_float(eps),
        oar_arg_output(out),    oar_arg_output(invvar)};
    return oar_op_call(&oar_rms_norm_op, context, args);
}

// End of the generated part.
