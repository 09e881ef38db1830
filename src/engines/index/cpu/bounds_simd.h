#pragma once

#include <stdatomic.h>

#include "engines/index/bounds.h"
#include "simd/dispatch.h"

typedef struct oar_index_scan {
    const oar_index_list *list;
    atomic_bool failed;
} oar_index_scan;

typedef void oar_index_scan_range(void *scan, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_index_scan_range, oar_scan_indices);
