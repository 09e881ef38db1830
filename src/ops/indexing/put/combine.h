// Products, extremes and means on the CPU, in the dtypes of oar_put_lanes.
#pragma once

#include "put.h"
#include "simd/dispatch.h"

// A row of values, and the row that it goes to, in bytes. A row may be a single element.
typedef struct oar_row_pair {
    int64_t picked, ordered;
} oar_row_pair;

typedef void oar_combine_fn(const oar_put *put, char *picked, const char *ordered,
                            const oar_row_pair *pairs, int count, int64_t width);
OAR_SIMD_DECLARE(oar_combine_fn, oar_combine_pairs);

// Over the runs of an oar_put_means.
typedef void oar_divide_range(void *means, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_divide_range, oar_divide_runs);
