#include "ops/reduce/extreme_op.h"

const oar_op oar_argmax_op = {
    .name = "argmax",
    .doc = "Find the position of the first greatest element along `axis`.\n\n"
           "With no `axis` the position is in `x` flattened. `dtype` is int32 or int64.\n"
           "NaN is the greatest value, so the first NaN wins.",
    OAR_PARAMS(oar_extreme_params, 1),
    .infer = oar_extreme_infer,
};

oar_status oar_argmax(const oar_context *context, const oar_tensor *x, const int64_t *axis,
                      bool keepdim, oar_dtype dtype, oar_tensor *out) {
    return oar_extreme_call(&oar_argmax_op, context, x, axis, keepdim, dtype, out);
}
