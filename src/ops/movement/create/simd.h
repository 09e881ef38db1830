#pragma once

#include "args.h"
#include "simd/dispatch.h"

// Over the elements of an oar_series.
typedef void oar_series_range(void *series, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_series_range, oar_write_series);
