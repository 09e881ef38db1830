// The family's typed calls.
#include <oarlock/movement.h>

#include "ops/movement/args.h"

oar_status oar_roll(const oar_context *context, const oar_tensor *x, const int64_t *shifts,
                    const int64_t *axes, int32_t count, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(shifts, count),
                            axes ? oar_arg_ints(axes, count) : oar_arg_absent(),
                            oar_arg_output(out)};
    return oar_op_call(&oar_roll_op, context, args);
}

// From here, `make generate` writes this file.

oar_status oar_flip(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                    int32_t axis_count, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(axis, axis_count), oar_arg_output(out)};
    return oar_op_call(&oar_flip_op, context, args);
}

oar_status oar_transpose(const oar_context *context, const oar_tensor *x, const int64_t *perm,
                         int32_t perm_count, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(perm, perm_count), oar_arg_output(out)};
    return oar_op_call(&oar_transpose_op, context, args);
}

oar_status oar_concat(const oar_context *context, const oar_tensor *x, int32_t x_count,
                      int64_t axis, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensors(x, x_count), oar_arg_int(axis), oar_arg_output(out)};
    return oar_op_call(&oar_concat_op, context, args);
}

oar_status oar_pad(const oar_context *context, const oar_tensor *x, const int64_t *pad,
                   int32_t pad_count, const char *mode, double value, const char *data_format,
                   bool pad_from_left_axis, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),         oar_arg_ints(pad, pad_count),
                            oar_arg_text(mode),        oar_arg_float(value),
                            oar_arg_text(data_format), oar_arg_bool(pad_from_left_axis),
                            oar_arg_output(out)};
    return oar_op_call(&oar_pad_op, context, args);
}

oar_status oar_pad_mixed(const oar_context *context, const oar_tensor *x, const int64_t *pad,
                         int32_t pad_count, const char *mode, oar_arg value,
                         const char *data_format, bool pad_from_left_axis, oar_tensor *out) {
    const oar_arg args[] = {
        oar_arg_tensor(x),         oar_arg_ints(pad, pad_count),     oar_arg_text(mode), value,
        oar_arg_text(data_format), oar_arg_bool(pad_from_left_axis), oar_arg_output(out)};
    return oar_op_call(&oar_pad_op, context, args);
}

oar_status oar_tile(const oar_context *context, const oar_tensor *x, const int64_t *repeat_times,
                    int32_t repeat_times_count, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(repeat_times, repeat_times_count),
                            oar_arg_output(out)};
    return oar_op_call(&oar_tile_op, context, args);
}

oar_status oar_repeat_interleave(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *repeats, const int64_t *axis,
                                 const int64_t *output_size, bool padded, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_tensor(repeats),
                            axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            output_size ? oar_arg_int(*output_size) : oar_arg_absent(),
                            oar_arg_bool(padded),
                            oar_arg_output(out)};
    return oar_op_call(&oar_repeat_interleave_op, context, args);
}

oar_status oar_repeat_interleave_mixed(const oar_context *context, const oar_tensor *x,
                                       oar_arg repeats, const int64_t *axis,
                                       const int64_t *output_size, bool padded, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            repeats,
                            axis ? oar_arg_int(*axis) : oar_arg_absent(),
                            output_size ? oar_arg_int(*output_size) : oar_arg_absent(),
                            oar_arg_bool(padded),
                            oar_arg_output(out)};
    return oar_op_call(&oar_repeat_interleave_op, context, args);
}

oar_status oar_full(const oar_context *context, const int64_t *shape, int32_t shape_count,
                    const oar_tensor *fill_value, oar_dtype dtype, const oar_tensor *like,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_ints(shape, shape_count), oar_arg_tensor(fill_value),
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_tensor(like),
                            oar_arg_output(out)};
    return oar_op_call(&oar_full_op, context, args);
}

oar_status oar_full_mixed(const oar_context *context, const int64_t *shape, int32_t shape_count,
                          oar_arg fill_value, oar_dtype dtype, const oar_tensor *like,
                          oar_tensor *out) {
    const oar_arg args[] = {oar_arg_ints(shape, shape_count), fill_value,
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(), oar_arg_tensor(like),
                            oar_arg_output(out)};
    return oar_op_call(&oar_full_op, context, args);
}

oar_status oar_arange(const oar_context *context, int64_t start, const int64_t *end, int64_t step,
                      oar_dtype dtype, const oar_tensor *like, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_int(start),   end ? oar_arg_int(*end) : oar_arg_absent(),
                            oar_arg_int(step),    dtype ? oar_arg_dtype(dtype) : oar_arg_absent(),
                            oar_arg_tensor(like), oar_arg_output(out)};
    return oar_op_call(&oar_arange_op, context, args);
}

oar_status oar_arange_mixed(const oar_context *context, oar_arg start, oar_arg end, oar_arg step,
                            oar_dtype dtype, const oar_tensor *like, oar_tensor *out) {
    const oar_arg args[] = {start,
                            end,
                            step,
                            dtype ? oar_arg_dtype(dtype) : oar_arg_absent(),
                            oar_arg_tensor(like),
                            oar_arg_output(out)};
    return oar_op_call(&oar_arange_op, context, args);
}

// End of the generated part.
