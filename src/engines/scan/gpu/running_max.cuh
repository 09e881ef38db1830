// The running maximum on a GPU.
#pragma once

#include "gpu/kernel.cuh"

#include "engines/scan/running_max.h"

namespace gpu::scan {

oar_status running_max(const oar_call *call, const oar_running_max &scan);

} // namespace gpu::scan
