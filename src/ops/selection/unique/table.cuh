#pragma once

#include "gpu/kernel.cuh"

#include "ops/selection/unique/args.h"

namespace gpu {

// unique of one-byte elements, without their first places. `line` is what oar_line_up_items gives.
oar_status unique_bytes(const oar_call *call, const oar_grouping &g, oar_tensor line);

} // namespace gpu
