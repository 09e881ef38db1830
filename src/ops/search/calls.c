// The family's typed calls.
#include <oarlock/search.h>

#include "ops/search/args.h"

oar_status oar_searchsorted(const oar_context *context, const oar_tensor *sorted_sequence,
                            const oar_tensor *values, bool out_int32, bool right,
                            const oar_tensor *sorter, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(sorted_sequence),
                            oar_arg_tensor(values),
                            oar_arg_bool(out_int32),
                            oar_arg_bool(right),
                            oar_arg_absent(),
                            oar_arg_tensor(sorter),
                            oar_arg_output(out)};
    return oar_op_call(&oar_searchsorted_op, context, args);
}

// From here, `make generate` writes this file.

oar_status oar_bucketize(const oar_context *context, const oar_tensor *x,
                         const oar_tensor *sorted_sequence, bool out_int32, bool right,
                         oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_tensor(sorted_sequence),
                            oar_arg_bool(out_int32), oar_arg_bool(right), oar_arg_output(out)};
    return oar_op_call(&oar_bucketize_op, context, args);
}

// End of the generated part.
