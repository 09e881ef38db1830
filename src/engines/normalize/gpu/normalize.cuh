// The normalize engine on a GPU.
#pragma once

#include "gpu/kernel.cuh"

#include "engines/normalize/normalize.h"

namespace gpu::normalize {

// No extent of the request is 0.
oar_status run(const oar_call *call, const oar_normalization &request);

} // namespace gpu::normalize
