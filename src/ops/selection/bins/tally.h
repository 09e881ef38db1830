// Counting elements by their bins on the CPU.
#pragma once

#include "engines/map/cpu/convert.h"
#include "ops/selection/bins/simd.h"

// Reads a dense tensor in another dtype, a slab at a time.
typedef struct oar_slab_reader {
    const char *data;
    oar_dtype dtype, carrier;
    oar_cast_plan plan;
    oar_cast_fn *convert;
} oar_slab_reader;

oar_slab_reader oar_slab_reader_of(const oar_call *call, const oar_tensor *x, oar_dtype carrier);
// The elements from `first` on: where they are, or in `buffer`.
const void *oar_read_slab(const oar_slab_reader *reader, int64_t first, int64_t count,
                          uint64_t buffer[OAR_SLAB]);

oar_status oar_find_extent(const oar_call *call, const oar_binning *b, oar_extent *extent);

// A count, or a sum of weights.
typedef union oar_bin {
    int64_t count;
    double sum;
} oar_bin;

typedef struct oar_tally {
    oar_edges edges; // of a histogram
    int64_t origin;  // of integers: the one in bin 0
    // The results. Unless `bins` is given, it is workspace that has room for one more. `top` is the
    // greatest integer less `origin`, as unsigned.
    oar_bin *bins;
    uint64_t top;
} oar_tally;

// A negative element of bincount is an error, which leaves `bins` alone.
oar_status oar_take_tally(const oar_call *call, const oar_binning *b, oar_tally *tally);
