#pragma once

#include "ops/roi/pixels.h"

// One band of one box's bins, in one block of channels. No bin is empty.
typedef struct oar_roi_search {
    oar_roi_window window;              // of x: at least the pixels of those bins
    oar_roi_window bins;                // of out_grad
    const oar_roi_span *rows, *columns; // of the bins
    // The window as vectors. With `by_planes`, where the lanes are columns and the window has one
    // channel, it is instead room for a vector for each column, and one more.
    void *pixels;
    bool by_planes;
    void *winners; // room for a vector for each bin: positions in a plane, as wide as a lane
    void *sums;    // a dense plane for each channel, of the type of a lane
} oar_roi_search;

// Adds each bin's gradient to the sum of its greatest pixel.
typedef void oar_roi_search_fn(const oar_roi_search *search);
OAR_SIMD_DECLARE(oar_roi_search_fn, oar_roi_add_to_winners);
