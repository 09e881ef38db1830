// The family's typed calls.
#include <oarlock/reduce.h>

#include "ops/reduce/args.h"

// From here, `make generate` writes this file.

oar_status oar_argmax(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      bool keepdim, oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_dtype(dtype), oar_arg_output(out)};
    return oar_op_call(&oar_argmax_op, context, args);
}

oar_status oar_argmin(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      bool keepdim, oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_dtype(dtype), oar_arg_output(out)};
    return oar_op_call(&oar_argmin_op, context, args);
}

oar_status oar_sum(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, oar_dtype dtype, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_bool(keepdim),
                            oar_arg_output(out)};
    return oar_op_call(&oar_sum_op, context, args);
}

// End of the generated part.
