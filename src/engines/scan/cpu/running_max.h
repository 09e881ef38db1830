// The running maximum on the CPU. It turns each piece of x into keys, so that its loops are
// compiled for each width of an element and not for each dtype.
#pragma once

#include "engines/scan/running_max.h"
#include "simd/dispatch.h"

enum { OAR_RUNNING_MAX_STRIP = 512 }; // the most columns that are scanned together

void oar_running_max_cpu(const oar_call *call, const oar_running_max *job);

// Scans `columns` neighbouring columns of each slab, from those at which the job's pointers point.
typedef void oar_running_max_fn(const oar_running_max *job, int64_t columns);
OAR_SIMD_DECLARE(oar_running_max_fn, oar_running_max_slabs);
