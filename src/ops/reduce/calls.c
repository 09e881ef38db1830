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

oar_status oar_mean(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                    int32_t axis_count, bool keepdim, oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), dtype ? oar_arg_dtype(dtype) : oar_arg_absent(),
                            oar_arg_output(out)};
    return oar_op_call(&oar_mean_op, context, args);
}

oar_status oar_prod(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                    int32_t axis_count, bool keepdim, oar_dtype dtype, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), dtype ? oar_arg_dtype(dtype) : oar_arg_absent(),
                            oar_arg_output(out)};
    return oar_op_call(&oar_prod_op, context, args);
}

oar_status oar_max(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_max_op, context, args);
}

oar_status oar_min(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_min_op, context, args);
}

oar_status oar_all(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_all_op, context, args);
}

oar_status oar_any(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_any_op, context, args);
}

oar_status oar_count_nonzero(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                             int32_t axis_count, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_count_nonzero_op, context, args);
}

oar_status oar_var(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, const bool *unbiased, bool keepdim, double correction,
                   oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            unbiased ? oar_arg_bool(*unbiased) : oar_arg_absent(),
                            oar_arg_bool(keepdim),
                            oar_arg_float(correction),
                            oar_arg_output(out)};
    return oar_op_call(&oar_var_op, context, args);
}

oar_status oar_std(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                   int32_t axis_count, bool unbiased, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(unbiased), oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_std_op, context, args);
}

oar_status oar_logsumexp(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                         int32_t axis_count, bool keepdim, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim), oar_arg_output(out)};
    return oar_op_call(&oar_logsumexp_op, context, args);
}

oar_status oar_norm(const oar_context *context, const oar_tensor *x, const double *p,
                    const int64_t *axis, int32_t axis_count, bool keepdim, oar_dtype dtype,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            p ? oar_arg_float(*p) : oar_arg_absent(),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(),
                            oar_arg_output(out)};
    return oar_op_call(&oar_norm_op, context, args);
}

// End of the generated part.
