#pragma once

#include "args.h"
#include "simd/dispatch.h"

// `in` and `out` are dense, and may be the same.
typedef struct oar_yolo_job {
    const char *in;
    char *out;
    oar_dtype dtype;
    oar_yolo_period period;
} oar_yolo_job;

typedef void oar_yolo_range(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_yolo_range, oar_yolo_activate);
