#pragma once

#include <stdatomic.h>

#include "engines/index/cpu/walk.h"
#include "engines/index/take.h"
#include "simd/dispatch.h"

enum { OAR_TAKE_WIDEST_ITEM = 128 }; // bytes

// The walk has the first axes of `take`. Runs are its first axis, and are copied whole.
typedef struct oar_take_job {
    const oar_take *take;
    oar_walk walk;
    bool in_runs, fetches_runs;
    atomic_bool failed;
} oar_take_job;

// Over the items of the output.
typedef void oar_take_range(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_take_range, oar_take_items);
