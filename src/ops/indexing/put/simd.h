#pragma once

#include <stdatomic.h>

#include "combine.h"
#include "deal.h"
#include "engines/index/cpu/walk.h"
#include "simd/dispatch.h"

// One item of work is a tile of one outer position: some of its columns, or a band of its rows. It
// takes its values in order, so the result does not depend on the threads.
typedef struct oar_put_job {
    oar_put put;
    int64_t tiles, tile_width, band_rows;
    int64_t batch; // whole outer positions that are copied at a time, to be changed in the cache
    bool in_rows;  // one index moves a row of values
    oar_walk walk; // along a row, over the indices, and over the outer positions
    float *sums;   // for adding halves: room for some batches in f32
    bool sums_by_item;   // or else by worker
    bool sparse_sums;    // only what the indices name passes through them
    oar_put_dealt dealt; // if so, its rows are the indices of `put`
    atomic_bool failed;
} oar_put_job;

typedef void oar_put_range(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_put_range, oar_put_tiles);
