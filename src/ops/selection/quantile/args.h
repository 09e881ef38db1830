// median and quantile on every device. Each result lies between two neighbouring ranks of a row,
// which are selected for it, or read from the sorted row where many results are wanted.
#pragma once

#include <math.h>

#include "engines/rank/ranking.h"
#include "math/scalar.h"
#include "ops/selection/args.h"

typedef enum oar_interpolation {
    OAR_LINEAR,
    OAR_LOWER,
    OAR_HIGHER,
    OAR_MIDPOINT,
    OAR_NEAREST,
    OAR_INTERPOLATIONS
} oar_interpolation;

// OAR_INTERPOLATIONS if there is none of that name.
static inline oar_interpolation oar_interpolation_named(const char *name) {
    static const char *const names[] = {"linear", "lower", "higher", "midpoint", "nearest"};
    int found = 0;
    while (found < OAR_INTERPOLATIONS && strcmp(name, names[found]) != 0)
        found++;
    return (oar_interpolation)found;
}

typedef struct oar_quantiles {
    const oar_tensor *x;
    uint32_t axes; // bit i for axis i of x
    const double *q;
    int32_t count;
    oar_interpolation interpolation;
    const oar_tensor *out; // [count, rows]
    int64_t *indices;      // if set, the one result is an element, with its bits and its index
} oar_quantiles;

static inline bool oar_median_is_element(const oar_median_args *args) {
    return strcmp(args->mode.text, "min") == 0;
}

static inline oar_quantiles oar_median_quantiles(const oar_call *call) {
    static const double half = 0.5;
    const oar_median_args *args = (const oar_median_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    const bool element = oar_median_is_element(args);
    const oar_quantiles job = {x,
                               oar_reduced_axes(&args->axis, x->rank),
                               &half,
                               1,
                               element ? OAR_LOWER : OAR_LINEAR,
                               args->values.output,
                               element ? (int64_t *)oar_tensor_data(args->indices.output) : NULL};
    return job;
}

static inline oar_quantiles oar_quantile_quantiles(const oar_call *call) {
    const oar_quantile_args *args = (const oar_quantile_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    const oar_quantiles job = {x,
                               oar_reduced_axes(&args->axis, x->rank),
                               args->q.reals,
                               args->q.count,
                               oar_interpolation_named(args->interpolation.text),
                               args->out.output};
    return job;
}

// A result is `share` of the way from the element of `rank` to the next. With 0 that may not exist.
typedef struct oar_spot {
    int64_t rank;
    double share;
} oar_spot;

static inline oar_spot oar_spot_of(const oar_quantiles *job, int32_t nth, int64_t length) {
    const double position = job->q[nth] * (double)(length - 1);
    oar_spot spot = {(int64_t)position, 0};
    const double rest = position - (double)spot.rank;
    switch (job->interpolation) {
    case OAR_LINEAR: spot.share = rest; break;
    case OAR_MIDPOINT: spot.share = rest > 0 ? 0.5 : 0; break;
    case OAR_HIGHER: spot.rank += rest > 0; break;
    case OAR_NEAREST: spot.rank += rest > 0.5 || (rest == 0.5 && spot.rank % 2); break;
    default: break;
    }
    return spot;
}

// It steps from the nearer end, and neither overflows nor makes NaN of one infinity. Adding 0
// gives +0 for either zero, as the keys of a GPU do.
OAR_SHARED double oar_between(double low, double high, double share) {
    const double gap = high - low;
    if (!(gap < (double)INFINITY))
        return share == 0 ? low + 0 : low * (1 - share) + high * share;
    return (share < 0.5 ? low + gap * share : high - gap * (1 - share)) + 0;
}

// Describes `x` as dense rows [outer, length, inner], in workspace if it does not lie so.
static inline oar_status oar_quantile_rows(const oar_call *call, oar_relayout_fn *relayout,
                                           const oar_quantiles *job, oar_tensor *rows) {
    oar_tensor x = *job->x;
    int64_t shape[3] = {1, 1, 1};
    bool adjacent = true;
    for (int axis = 0; axis < x.rank; axis++) {
        const bool reduced = job->axes >> axis & 1;
        adjacent &= !reduced || x.shape[axis] == 1 || shape[2] == 1;
        shape[reduced ? 1 : shape[1] == 1 ? 0 : 2] *= x.shape[axis];
    }
    if (shape[1] > 0 && !(adjacent && oar_tensor_is_dense(&x))) {
        for (uint32_t reduced = 0, to = 0; reduced < 2; reduced++) {
            for (int axis = 0; axis < x.rank; axis++) {
                if ((job->axes >> axis & 1) != reduced)
                    continue;
                x.shape[to] = job->x->shape[axis];
                x.strides[to++] = job->x->strides[axis];
            }
        }
        shape[0] *= shape[2];
        shape[2] = 1;
        OAR_TRY(oar_make_dense(call, relayout, &x, &x));
    }
    *rows = oar_tensor_view(oar_tensor_data(&x), x.dtype, 3, shape);
    rows->place = call->place;
    return OAR_OK;
}
