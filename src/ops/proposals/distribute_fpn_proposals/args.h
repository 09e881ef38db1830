#pragma once

#include <math.h>

#include "engines/index/counts.h"
#include "math/rounding.h"
#include "ops/proposals/args.h"

enum { OAR_FPN_MAX_LEVELS = 100 };

// A box goes as many levels above the lowest as its area reaches thresholds. They are worked out on
// the host, so that no device's logarithm or square root has a say.
typedef struct oar_fpn_levels {
    int32_t count, pixel_offset;
    double thresholds[OAR_FPN_MAX_LEVELS - 1]; // rounded to f32, unless the boxes are f64
} oar_fpn_levels;

// Solves log2(sqrt(area) / refer_scale + 1e-6) + refer_level >= level for the area.
static inline void oar_fpn_levels_set(oar_fpn_levels *levels,
                                      const oar_distribute_fpn_proposals_args *args) {
    levels->count = (int32_t)(args->max_level.integer - args->min_level.integer + 1);
    levels->pixel_offset = (int32_t)args->pixel_offset.integer;
    double ratio = ldexp(1, (int)(args->min_level.integer - args->refer_level.integer));
    for (int32_t i = 0; i < levels->count - 1; i++) {
        ratio *= 2;
        const double side = ratio > 1e-6 ? (ratio - 1e-6) * (double)args->refer_scale.integer : 0;
        levels->thresholds[i] =
            args->fpn_rois.tensor->dtype == OAR_F64 ? side * side : oar_round_to_f32(side * side);
    }
}

static inline oar_counts oar_fpn_counts(const oar_distribute_fpn_proposals_args *args) {
    return oar_counts_of(args->rois_num.tensor, args->fpn_rois.tensor->shape[0],
                         args->padded.integer, OAR_COUNTS_MESSAGES("rois_num", "fpn_rois"));
}

#define LANE_TEMPLATE "ops/proposals/distribute_fpn_proposals/level_tmpl.h"
#include "math/for_scalars.h"
