// The family's typed calls.
#include <oarlock/order.h>

#include "ops/order/args.h"

oar_status oar_sort(const oar_context *context, const oar_tensor *x, int64_t axis, bool descending,
                    oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_int(axis), oar_arg_bool(descending),
                            oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&oar_sort_op, context, args);
}

oar_status oar_argsort(const oar_context *context, const oar_tensor *x, int64_t axis,
                       bool descending, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_int(axis), oar_arg_bool(descending),
                            oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&oar_argsort_op, context, args);
}

oar_status oar_topk(const oar_context *context, const oar_tensor *x, int64_t k, int64_t axis,
                    bool largest, oar_tensor *values, oar_tensor *indices) {
    const oar_arg args[] = {oar_arg_tensor(x),      oar_arg_int(k),   oar_arg_int(axis),
                            oar_arg_bool(largest),  oar_arg_absent(), oar_arg_output(values),
                            oar_arg_output(indices)};
    return oar_op_call(&oar_topk_op, context, args);
}

// From here, `make generate` writes this file.

oar_status oar_kthvalue(const oar_context *context, const oar_tensor *x, int64_t k, int64_t axis,
                        bool keepdim, oar_tensor *values, oar_tensor *indices) {
    const oar_arg args[] = {oar_arg_tensor(x),     oar_arg_int(k),         oar_arg_int(axis),
                            oar_arg_bool(keepdim), oar_arg_output(values), oar_arg_output(indices)};
    return oar_op_call(&oar_kthvalue_op, context, args);
}

// End of the generated part.
