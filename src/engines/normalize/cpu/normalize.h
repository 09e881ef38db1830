// The normalize engine on the CPU.
#pragma once

#include "engines/normalize/normalize.h"

// No extent of the request is 0.
oar_status oar_normalize_cpu(const oar_call *call, const oar_normalization *request);
