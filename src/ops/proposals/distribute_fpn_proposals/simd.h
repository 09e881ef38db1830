#pragma once

#include "args.h"
#include "simd/dispatch.h"

// Writes the level, from 0, of each of `count` dense boxes.
typedef void oar_fpn_classify_fn(const oar_fpn_levels *levels, const char *boxes, oar_dtype dtype,
                                 int64_t count, int32_t *found);
OAR_SIMD_DECLARE(oar_fpn_classify_fn, oar_fpn_classify);
