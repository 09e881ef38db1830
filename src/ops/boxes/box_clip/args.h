#pragma once

#include <math.h>

#include "engines/index/counts.h"
#include "math/decode.h"

typedef struct oar_box_clip_args {
    oar_arg input, im_info, rois_num, padded, out;
} oar_box_clip_args;

// Of a call with `rois_num`.
static inline oar_counts oar_clip_counts(const oar_box_clip_args *args) {
    return oar_counts_of(args->rois_num.tensor, args->input.tensor->shape[0], args->padded.integer,
                         OAR_COUNTS_MESSAGES("rois_num", "input"));
}

#define LANE_TEMPLATE "ops/boxes/box_clip/bounds_tmpl.h"
#include "math/for_scalars.h"
