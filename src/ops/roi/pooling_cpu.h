// roi_align and roi_pool on the CPU.
#pragma once

#include "ops/roi/pixels.h"
#include "ops/roi/plan.h"

oar_status oar_roi_pool_on_cpu(const oar_call *call, oar_roi_pooling *pooling);

// Where one block of channels of one image is read. Strides are in bytes.
typedef struct oar_roi_source {
    const char *data;
    oar_dtype dtype;
    bool by_rows;      // a channel's columns are adjacent, and runs are as wide as a vector
    int32_t channels;  // at most a vector's lanes
    int32_t run_width; // less than a vector's lanes in an image narrower than that
    int64_t channel_stride, row_stride, column_stride;
} oar_roi_source;

// Computes `height` (up to OAR_ROI_BAND) rows of `width` bins from the row `top` on. `lines` has
// room for OAR_ROI_BAND times `slots` vectors, and `bins` for OAR_ROI_BAND times `width`.
typedef struct oar_roi_band {
    bool maximum;
    int32_t top, height, width;
    void *lines, *bins;
    // If set, there are too few channels to fill the lanes, and the bins go straight here. The
    // source must be read by rows, and have this dtype.
    const oar_roi_window *direct;
} oar_roi_band;

typedef void oar_roi_band_fn(const oar_roi_source *source, const oar_roi_plan *plan,
                             const oar_roi_band *band);
OAR_SIMD_DECLARE(oar_roi_band_fn, oar_roi_pool_band);
