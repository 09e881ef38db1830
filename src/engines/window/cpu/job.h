// Windows are folded down and then across. Down, whole rows are combined, whatever their layout.
#pragma once

#include "engines/map/cpu/convert.h"
#include "engines/window/window.h"

enum {
    OAR_WINDOW_TAPS = 8,    // the most that are added one after another
    OAR_WINDOW_PIXELS = 16, // the same, of one window
    OAR_WINDOW_LANES = 16,  // of the widest vector
};

// The ways across a row that was folded down.
typedef enum oar_window_way {
    OAR_WINDOW_BY_CHANNELS, // a vector has channels of one pixel
    OAR_WINDOW_DIRECT,      // the same, but windows are small enough to be read from x instead
    OAR_WINDOW_SLIDING,     // it has neighbouring windows, and margins stand for the padding
    OAR_WINDOW_TURNED       // it has the same window of several rows, which are transposed
} oar_window_way;

// An output row or column.
typedef struct oar_window_side {
    int64_t begin, length; // of the pixels that it takes
    double counted;        // a sum is divided by that of its row times that of its column
} oar_window_side;

typedef struct oar_window_job {
    oar_windows w;
    oar_window_way way;
    int64_t margin, pitch; // in lanes: before a row that was folded down, and from row to row
    int64_t batch;         // output rows that are folded down before any is folded across
    int64_t ahead;         // bytes from a load of x to one that is worth prefetching
    oar_window_side *rows, *columns;
    void *counts; // for sliding sums, in lanes: `counted` for each element of an output row
    oar_cast_fn *convert;
    oar_cast_plan store;
    // Each worker has room for a batch's folded rows and results, for turned rows, and for partial
    // folds.
    char *scratch;
    int64_t folded_lanes, result_lanes, turned_lanes, scratch_bytes;
} oar_window_job;

// Small planes of one channel are turned, so that OAR_WINDOW_LANES of them are the channels of one.
typedef struct oar_window_planes {
    oar_window_job turned; // of that one plane, in lanes. Each worker sets its tensors.
    const char *x;
    char *out;
    oar_dtype dtype;
    int64_t in_lanes, out_lanes; // of a group of planes, with room for a whole last square
    char *scratch;               // for each worker, twice the sum of those
} oar_window_planes;

typedef struct oar_window_loops {
    oar_range_fn rows;   // takes a job, and ranges over the output rows of all planes
    oar_range_fn planes; // takes oar_window_planes, and ranges over the groups
} oar_window_loops;

OAR_SIMD_DECLARE(const oar_window_loops, oar_window_loops_f32);
OAR_SIMD_DECLARE(const oar_window_loops, oar_window_loops_f64);
