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

// End of the generated part.
