// Windows are folded down and then across. Down, whole rows are combined, whatever their layout.
#pragma once

#include "engines/map/cpu/convert.h"
#include "engines/window/window.h"

enum { OAR_WINDOW_TAPS = 8 }; // the most that are added one after another

typedef struct oar_window_job {
    oar_windows w;
    // Whether a whole row of windows is folded across at once. Its margins stand for the padding.
    bool slides;
    int64_t margin, pitch; // in lanes: before a row that was folded down, and from row to row
    int64_t batch;         // output rows that are folded down before any is folded across
    oar_interval *columns; // those that each output column takes
    void *counts;          // in lanes: for each element of an output row, its columns that count
    oar_cast_fn *convert;
    oar_cast_plan store;
    // Each worker has `batch` folded rows, room for its results, and rows for partial folds.
    char *scratch;
    int64_t folded_lanes, result_lanes, scratch_bytes;
} oar_window_job;

// They range over the output rows of all planes.
typedef void oar_window_rows_fn(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_window_rows_fn, oar_window_rows_f32);
OAR_SIMD_DECLARE(oar_window_rows_fn, oar_window_rows_f64);
