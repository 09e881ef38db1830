// On the CPU every box's taps are listed once, and then serve all channels.
#pragma once

#include "ops/roi/args.h"

typedef struct oar_roi_tap {
    int32_t at; // down: a row of the features; across: a slot
    float weight_f32;
    double weight_f64;
} oar_roi_tap;

// The columns that a box reads are covered by runs of a fixed width. Side by side these make a line
// of slots, which leaves out what lies between samples that are far apart.
typedef struct oar_roi_plan {
    int32_t image;              // -1 for a row of padding
    int32_t run_count;          // 0 if the box reads nothing
    oar_roi_span rows, columns; // that it reads
    int32_t *runs;              // first columns; the last is repeated OAR_ROI_RUN_PADDING times
    int32_t *down, *across;     // bin b has the taps [down[b], down[b + 1])
    oar_roi_tap *taps;
    int32_t room[2]; // for taps, across and down
} oar_roi_plan;

enum { OAR_ROI_RUN_PADDING = 3 };

// Kernels take this many rows of bins at once. It divides the usual output sizes.
enum { OAR_ROI_BAND = 7 };

typedef struct oar_roi_plans {
    oar_roi_plan *boxes;
    int64_t used;  // rows
    double pixels; // about how many all boxes read, in one channel
} oar_roi_plans;

// Points `pooling` at a snapshot of its boxes, checks the counts and makes room for the plans.
oar_status oar_roi_plans_create(const oar_call *call, oar_roi_pooling *pooling,
                                oar_roi_plans *plans);

// Lists the taps, and returns the greatest number of slots that a box has. Runs stay inside the
// image unless it is narrower than a run.
int64_t oar_roi_plans_fill(const oar_call *call, const oar_roi_pooling *pooling, int32_t run_width,
                           const oar_roi_plans *plans);

// The lanes of a vector of the dtype in which `pooling` is computed.
static inline int32_t oar_roi_lanes(const oar_call *call, const oar_roi_pooling *pooling) {
    const int32_t bytes = call->isa == OAR_ISA_AVX512 ? 64 : call->isa == OAR_ISA_AVX2 ? 32 : 16;
    return bytes / (pooling->dtype == OAR_F64 ? 8 : 4);
}

// Whether the lanes are better filled with columns of `features` than with their channels.
static inline bool oar_roi_has_few_channels(const oar_call *call, const oar_roi_pooling *pooling,
                                            const oar_roi_maps *features) {
    return features->column_stride == 1 && features->channel_stride != 1 &&
           pooling->channels <= oar_roi_lanes(call, pooling) / 3 + 1;
}
