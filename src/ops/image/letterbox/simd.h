#pragma once

#include "args.h"
#include "simd/dispatch.h"

typedef struct oar_letterbox_worker {
    _Alignas(64) char painter[1024]; // private to each build of the SIMD source
    int32_t tensor;                  // the one that `painter` has a plan for; at first -1
} oar_letterbox_worker;

// A row of the canvas is one run of samples in each plane: three planes in NCHW, and otherwise one,
// whose samples go through the channels in turn.
typedef struct oar_letterbox_job {
    const oar_letterbox_args *args;
    oar_canvas canvas;
    int planes, period;          // period: samples to a pixel
    const int64_t *first_images; // of each tensor
    const char *padding;         // a row of each plane
    oar_letterbox_worker *workers;
    char *scratch; // of each worker: OAR_LETTERBOX_SCRATCH bytes to a slot
    int64_t slots; // a row's samples in one plane, rounded up to whole vectors
} oar_letterbox_job;

enum { OAR_LETTERBOX_SCRATCH = 56, OAR_LETTERBOX_SLOT_STEP = 64 };

// Paints rows of the canvas, which are numbered through all images.
typedef void oar_letterbox_range(void *job, int64_t begin, int64_t end, int32_t worker);
OAR_SIMD_DECLARE(oar_letterbox_range, oar_letterbox_paint);
