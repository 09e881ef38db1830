// Products and extremes on the CPU.
#pragma once

#include "put.h"

// A row of values, and the row that it goes to, in bytes. A row may be a single element.
typedef struct oar_row_pair {
    int64_t picked, ordered;
} oar_row_pair;

typedef void oar_combine_fn(char *picked, const char *ordered, const oar_row_pair *pairs, int count,
                            int64_t width);

// NULL to assign or add. Otherwise `dtype` is one of oar_put_lanes.
oar_combine_fn *oar_combiner(oar_put_reduce reduce, oar_dtype dtype);
