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

// End of the generated part.
