#pragma once

#include "engines/reduce/extreme.h"
#include "simd/dispatch.h"

enum { OAR_EXTREME_TILE = 4096 }; // the most bytes of columns that are scanned together

// The greatest key wins.
typedef struct oar_candidate {
    uint64_t key;
    int64_t position;
} oar_candidate;

// The axis is cut into `parts`. One item of work is one part of one row, or of one tile of columns.
typedef struct oar_extreme_job {
    oar_extreme problem;
    int64_t parts, part_length;
    int64_t tiles, tile_width; // of `inner`
    oar_candidate *candidates; // [part][output], or NULL with one part
    bool prefetch;
    bool transposed; // the output is [inner][outer]
} oar_extreme_job;

// The last part is moved back to have the length of the others.
static inline int64_t oar_extreme_part_start(const oar_extreme_job *job, int64_t part) {
    return oar_min_i64(part * job->part_length, job->problem.length - job->part_length);
}

typedef void oar_extreme_scan(void *job, int64_t begin, int64_t end, int32_t worker);

OAR_SIMD_DECLARE(oar_extreme_scan, oar_extreme_long_rows);  // of at least a vector
OAR_SIMD_DECLARE(oar_extreme_scan, oar_extreme_short_rows); // of at most 256 elements
OAR_SIMD_DECLARE(oar_extreme_scan, oar_extreme_columns);
