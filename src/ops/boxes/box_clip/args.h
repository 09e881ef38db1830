#pragma once

#include <math.h>

#include "engines/index/counts.h"
#include "math/decode.h"
#include "ops/boxes/args.h"

// Of a call with `rois_num`.
static inline oar_counts oar_clip_counts(const oar_box_clip_args *args) {
    return oar_counts_of(args->rois_num.tensor, args->input.tensor->shape[0], args->padded.integer,
                         OAR_COUNTS_MESSAGES("rois_num", "input"));
}

#define LANE_TEMPLATE "ops/boxes/box_clip/bounds_tmpl.h"
#include "math/for_scalars.h"
