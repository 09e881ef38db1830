// The window engine on a GPU.
#pragma once

#include "gpu/kernel.cuh"

#include "engines/window/window.h"

namespace gpu::window {

// No extent of the request is 0.
oar_status run(const oar_call *call, const oar_windows *request);

} // namespace gpu::window
