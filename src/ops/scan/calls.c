// The family's typed calls.
#include <oarlock/scan.h>

#include "ops/scan/args.h"

// From here, `make generate` writes this file.

oar_status oar_cumsum(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&oar_cumsum_op, context, args);
}

oar_status oar_cumprod(const oar_context *context, const oar_tensor *x, const int64_t *dim,
                       oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), dim ? oar_arg_int(*dim) : oar_arg_absent(),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&oar_cumprod_op, context, args);
}

oar_status oar_cummax(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      oar_dtype dtype, oar_tensor *values, oar_tensor *indices) {
    const oar_arg args[] = {oar_arg_tensor(x), axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            oar_arg_dtype(dtype), oar_arg_output(values), oar_arg_output(indices)};
    return oar_op_call(&oar_cummax_op, context, args);
}

// End of the generated part.
