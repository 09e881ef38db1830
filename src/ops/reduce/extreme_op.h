// The parts of a descriptor that argmax and argmin share.
#pragma once

#include "engines/reduce/extreme.h"
#include "ops/describe.h"

extern const oar_param oar_extreme_params[5];

oar_status oar_extreme_infer(const oar_arg *list, oar_tensor *outputs);
oar_status oar_extreme_call(const oar_op *op, const oar_context *context, const oar_tensor *x,
                            const int64_t *axis, bool keepdim, oar_dtype dtype, oar_tensor *out);
