// The family's typed calls.
#include <oarlock/elementwise.h>

#include "ops/elementwise/args.h"

// From here, `make generate` writes this file.

oar_status oar_cast(const oar_context *context, const oar_tensor *x, oar_dtype dtype,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_dtype(dtype), oar_arg_output(out)};
    return oar_op_call(&oar_cast_op, context, args);
}

oar_status oar_add(const oar_context *context, const oar_tensor *x, const oar_tensor *y,
                   oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(y), oar_arg_output(out)};
    return oar_op_call(&oar_add_op, context, args);
}

oar_status oar_add_mixed(const oar_context *context, oar_arg x, oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {x, y, oar_arg_output(out)};
    return oar_op_call(&oar_add_op, context, args);
}

oar_status oar_hardswish(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_output(out)};
    return oar_op_call(&oar_hardswish_op, context, args);
}

oar_status oar_where(const oar_context *context, const oar_tensor *condition, const oar_tensor *x,
                     const oar_tensor *y, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(condition), oar_arg_tensor(x), oar_arg_tensor(y),
                            oar_arg_output(out)};
    return oar_op_call(&oar_where_op, context, args);
}

oar_status oar_where_mixed(const oar_context *context, const oar_tensor *condition, oar_arg x,
                           oar_arg y, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(condition), x, y, oar_arg_output(out)};
    return oar_op_call(&oar_where_op, context, args);
}

// End of the generated part.
