#pragma once

#include <math.h>

#include "math/decode.h"
#include "ops/boxes/args.h"

enum { OAR_PRIOR_MOST_RATIOS = 128 }; // before reciprocals are added

// Only their shapes are read.
#define OAR_PRIOR_STRIDED                                                                          \
    (OAR_STRIDED(oar_prior_box_args, input) | OAR_STRIDED(oar_prior_box_args, image))

typedef struct oar_prior_ratios {
    int count;
    double values[2 * OAR_PRIOR_MOST_RATIOS + 1];
} oar_prior_ratios;

// 1, and then each ratio that is not yet listed, followed by its reciprocal if `flip`.
static inline void oar_prior_list_ratios(const oar_prior_box_args *args, oar_prior_ratios *list) {
    list->values[0] = 1;
    list->count = 1;
    for (int given = 0; given < args->aspect_ratios.count; given++) {
        const double ratio = args->aspect_ratios.reals[given];
        bool listed = false;
        for (int i = 0; i < list->count; i++)
            listed |= fabs(ratio - list->values[i]) < 1e-6;
        if (listed)
            continue;
        list->values[list->count++] = ratio;
        if (args->flip.integer)
            list->values[list->count++] = 1 / ratio;
    }
}

typedef struct oar_prior_size {
    double width, height;
} oar_prior_size;

// Of the prior that comes at `position` in each cell.
static inline oar_prior_size oar_prior_size_at(const oar_prior_box_args *args,
                                               const oar_prior_ratios *ratios, int64_t position) {
    const bool squares = args->max_sizes.count > 0;
    const int64_t size = position / (ratios->count + squares);
    const int64_t kind = position % (ratios->count + squares);
    const int64_t square = squares && args->min_max_aspect_ratios_order.integer ? 1 : ratios->count;
    const double least = args->min_sizes.reals[size];
    if (kind == square) {
        const double side = sqrt(least * args->max_sizes.reals[size]);
        const oar_prior_size result = {side, side};
        return result;
    }
    const double root = sqrt(ratios->values[kind - (kind > square)]);
    const oar_prior_size result = {least * root, least / root};
    return result;
}

// The `frame` of place_tmpl.h: the steps across and down, and the image's width and height.
static inline void oar_prior_frame(const oar_prior_box_args *args, double frame[4]) {
    const double *steps = args->steps.reals;
    for (int k = 0; k < 2; k++) {
        frame[2 + k] = (double)args->image.tensor->shape[3 - k];
        frame[k] = steps[0] != 0 && steps[1] != 0
                       ? steps[k]
                       : frame[2 + k] / (double)args->input.tensor->shape[3 - k];
    }
}

#define LANE_TEMPLATE "ops/boxes/prior_box/place_tmpl.h"
#include "math/for_scalars.h"
