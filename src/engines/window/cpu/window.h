// The window engine on the CPU.
#pragma once

#include "engines/window/window.h"

// No extent of the request is 0.
oar_status oar_windows_cpu(const oar_call *call, const oar_windows *request);
