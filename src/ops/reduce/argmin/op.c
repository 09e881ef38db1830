#include "ops/reduce/extreme_op.h"

const oar_op oar_argmin_op = {
    .name = "argmin",
    .doc = "Find the position of the first least element along `axis`.\n\n"
           "With no `axis` the position is in `x` flattened. `dtype` is int32 or int64.\n"
           "NaN is the greatest value, so it is chosen only among NaNs.",
    OAR_PARAMS(oar_extreme_params, 1),
    .infer = oar_extreme_infer,
};

oar_status oar_argmin(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      bool keepdim, oar_dtype dtype, oar_tensor *out) {
    return oar_extreme_call(&oar_argmin_op, context, x, axis, keepdim, dtype, out);
}
