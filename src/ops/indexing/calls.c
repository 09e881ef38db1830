// The family's typed calls.
#include <oarlock/indexing.h>

#include "ops/indexing/args.h"

// From here, `make generate` writes this file.

oar_status oar_gather(const oar_context *context, const oar_tensor *x, const oar_tensor *index,
                      int64_t axis, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(index), oar_arg_int(axis),
                            oar_arg_output(out)};
    return oar_op_call(&oar_gather_op, context, args);
}

oar_status oar_gather_nd(const oar_context *context, const oar_tensor *x, const oar_tensor *index,
                         oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(index), oar_arg_output(out)};
    return oar_op_call(&oar_gather_nd_op, context, args);
}

oar_status oar_take_along_axis(const oar_context *context, const oar_tensor *arr,
                               const oar_tensor *indices, int64_t axis, bool broadcast,
                               oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(arr), oar_arg_tensor(indices), oar_arg_int(axis),
                            oar_arg_bool(broadcast), oar_arg_output(out)};
    return oar_op_call(&oar_take_along_axis_op, context, args);
}

oar_status oar_put_along_axis(const oar_context *context, const oar_tensor *arr,
                              const oar_tensor *indices, const oar_tensor *values, int64_t axis,
                              const char *reduce, bool include_self, bool broadcast,
                              oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(arr),     oar_arg_tensor(indices),
                            oar_arg_tensor(values),  oar_arg_int(axis),
                            oar_arg_text(reduce),    oar_arg_bool(include_self),
                            oar_arg_bool(broadcast), oar_arg_output(out)};
    return oar_op_call(&oar_put_along_axis_op, context, args);
}

oar_status oar_put_along_axis_mixed(const oar_context *context, const oar_tensor *arr,
                                    const oar_tensor *indices, oar_arg values, int64_t axis,
                                    const char *reduce, bool include_self, bool broadcast,
                                    oar_tensor *out) {
    const oar_arg args[] = {
        oar_arg_tensor(arr),     oar_arg_tensor(indices), values,
        oar_arg_int(axis),       oar_arg_text(reduce),    oar_arg_bool(include_self),
        oar_arg_bool(broadcast), oar_arg_output(out)};
    return oar_op_call(&oar_put_along_axis_op, context, args);
}

oar_status oar_index_add(const oar_context *context, const oar_tensor *x, const oar_tensor *index,
                         int64_t axis, const oar_tensor *value, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(index), oar_arg_int(axis),
                            oar_arg_tensor(value), oar_arg_output(out)};
    return oar_op_call(&oar_index_add_op, context, args);
}

oar_status oar_scatter_nd_add(const oar_context *context, const oar_tensor *x,
                              const oar_tensor *index, const oar_tensor *updates, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(index), oar_arg_tensor(updates),
                            oar_arg_output(out)};
    return oar_op_call(&oar_scatter_nd_add_op, context, args);
}

// End of the generated part.
