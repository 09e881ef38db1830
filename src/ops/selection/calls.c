// The family's typed calls.
#include <oarlock/selection.h>

#include "ops/selection/args.h"

// From here, `make generate` writes this file.

oar_status oar_nonzero(const oar_context *context, const oar_tensor *x, const int64_t *limit,
                       oar_tensor *indices, oar_tensor *count) {
    const oar_arg args[] = {oar_arg_tensor(x), limit ? oar_arg_int(*limit) : oar_arg_absent(),
                            oar_arg_output(indices), oar_arg_output(count)};
    return oar_op_call(&oar_nonzero_op, context, args);
}

oar_status oar_masked_select(const oar_context *context, const oar_tensor *x,
                             const oar_tensor *mask, const int64_t *limit, oar_tensor *values,
                             oar_tensor *count) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(mask),
                            limit ? oar_arg_int(*limit) : oar_arg_absent(), oar_arg_output(values),
                            oar_arg_output(count)};
    return oar_op_call(&oar_masked_select_op, context, args);
}

oar_status oar_unique(const oar_context *context, const oar_tensor *x, bool return_index,
                      bool return_inverse, bool return_counts, const int64_t *axis, oar_dtype dtype,
                      oar_tensor *values, oar_tensor *index, oar_tensor *inverse,
                      oar_tensor *counts, oar_tensor *count) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_bool(return_index),
                            oar_arg_bool(return_inverse),
                            oar_arg_bool(return_counts),
                            axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            oar_arg_dtype(dtype),
                            oar_arg_output(values),
                            oar_arg_output(index),
                            oar_arg_output(inverse),
                            oar_arg_output(counts),
                            oar_arg_output(count)};
    return oar_op_call(&oar_unique_op, context, args);
}

oar_status oar_unique_consecutive(const oar_context *context, const oar_tensor *x,
                                  bool return_inverse, bool return_counts, const int64_t *axis,
                                  oar_dtype dtype, oar_tensor *values, oar_tensor *inverse,
                                  oar_tensor *counts, oar_tensor *count) {
    const oar_arg args[] = {
        oar_arg_tensor(x),           oar_arg_bool(return_inverse),
        oar_arg_bool(return_counts), axis ? oar_arg_int(*axis) : oar_arg_absent(),
        oar_arg_dtype(dtype),        oar_arg_output(values),
        oar_arg_output(inverse),     oar_arg_output(counts),
        oar_arg_output(count)};
    return oar_op_call(&oar_unique_consecutive_op, context, args);
}

oar_status oar_bincount(const oar_context *context, const oar_tensor *x, const oar_tensor *weights,
                        int64_t minlength, oar_tensor *counts, oar_tensor *length) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(weights), oar_arg_int(minlength),
                            oar_arg_output(counts), oar_arg_output(length)};
    return oar_op_call(&oar_bincount_op, context, args);
}

oar_status oar_histogram(const oar_context *context, const oar_tensor *input, int64_t bins,
                         double min, double max, const oar_tensor *weight, bool density,
                         oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(input), oar_arg_int(bins),      oar_arg_float(min),
                            oar_arg_float(max),    oar_arg_tensor(weight), oar_arg_bool(density),
                            oar_arg_output(out)};
    return oar_op_call(&oar_histogram_op, context, args);
}

oar_status oar_median(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      bool keepdim, const char *mode, oar_tensor *values, oar_tensor *indices) {
    const oar_arg args[] = {oar_arg_tensor(x),      axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            oar_arg_bool(keepdim),  oar_arg_text(mode),
                            oar_arg_output(values), oar_arg_output(indices)};
    return oar_op_call(&oar_median_op, context, args);
}

oar_status oar_quantile(const oar_context *context, const oar_tensor *x, const double *q,
                        int32_t q_count, const int64_t *axis, int32_t axis_count, bool keepdim,
                        const char *interpolation, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_floats(q, q_count),
                            axis ? oar_arg_ints(axis, axis_count) : oar_arg_absent(),
                            oar_arg_bool(keepdim),
                            oar_arg_text(interpolation),
                            oar_arg_output(out)};
    return oar_op_call(&oar_quantile_op, context, args);
}

// End of the generated part.
