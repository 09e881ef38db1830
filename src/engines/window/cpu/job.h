// Windows are folded down and then across. Down, whole rows are combined, whatever their layout.
#pragma once

#include "engines/map/cpu/convert.h"
#include "engines/window/window.h"

enum {
    OAR_WINDOW_TAPS = 8,   // the most that are added one after another
    OAR_WINDOW_LANES = 16, // of the widest vector
};

// The ways across a row that was folded down.
typedef enum oar_window_way {
    OAR_WINDOW_BY_CHANNELS, // a vector has channels of one pixel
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

// They range over the output rows of all planes.
typedef void oar_window_rows_fn(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_window_rows_fn, oar_window_rows_f32);
OAR_SIMD_DECLARE(oar_window_rows_fn, oar_window_rows_f64);
