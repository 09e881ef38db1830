// bincount and histogram on every device. Each element gets a slot: its bin, or one more past the
// last for those that are in none.
#pragma once

#include "math/scalar.h"
#include "ops/selection/args.h"

#define OAR_BINCOUNT_DTYPES (OAR_DTYPE(OAR_BOOL) | (OAR_DTYPES_INTEGER & ~OAR_DTYPE(OAR_U64)))
#define OAR_MOST_BINS (INT32_MAX - 1)
#define OAR_NEGATIVE_BIN_MESSAGE "x holds %lld, but bins are not negative"

// A histogram's range, and the terms of place_tmpl.h. All are exact in the type that it uses.
typedef struct oar_edges {
    double low, high;
    double scale; // a power of two that keeps the products in a huge range finite
    double origin, width, bins;
} oar_edges;

typedef struct oar_binning {
    const oar_tensor *x, *weights; // dense; `weights` may be NULL
    const oar_tensor *out;
    int64_t count, bins;
    // What elements are read as: int32 or int64 for bincount, and f32 or f64 for histogram.
    oar_dtype carrier;
    double low, high; // of a histogram; if they are equal, the elements give them
    bool density;
    int64_t *length; // of bincount
} oar_binning;

static inline oar_binning oar_bincount_binning(const oar_call *call) {
    const oar_bincount_args *args = (const oar_bincount_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    oar_binning b = {x,
                     args->weights.tensor,
                     args->counts.output,
                     oar_tensor_count(x),
                     args->minlength.integer,
                     x->dtype <= OAR_I32 ? OAR_I32 : OAR_I64};
    b.length = (int64_t *)oar_tensor_data(args->length.output);
    return b;
}

// Of `count` elements whose greatest is `top`.
OAR_SHARED int64_t oar_bincount_length(int64_t count, uint64_t top) {
    return (int64_t)top + (count > 0 && top < INT64_MAX);
}

// Floats of up to 32 bits find their bins in f32, as in Paddle, while that holds the arguments.
static inline oar_binning oar_histogram_binning(const oar_call *call) {
    const oar_histogram_args *args = (const oar_histogram_args *)call->args;
    const oar_tensor *x = args->input.tensor;
    const double low = args->min.real, high = args->max.real, most = 0x1.fffffep127;
    const bool single = x->dtype >= OAR_F16 && x->dtype != OAR_F64 &&
                        args->bins.integer <= 1 << 24 && low >= -most && high <= most;
    const oar_binning b = {x,
                           args->weight.tensor,
                           args->out.output,
                           oar_tensor_count(x),
                           args->bins.integer,
                           single ? OAR_F32 : OAR_F64,
                           low,
                           high,
                           args->density.integer != 0};
    return b;
}

// The type in which weights are read.
static inline oar_dtype oar_weight_dtype(oar_dtype given) {
    return given >= OAR_F16 && given != OAR_F64 ? OAR_F32 : OAR_F64;
}

OAR_SHARED double oar_round_to(oar_dtype carrier, double x) {
    return carrier == OAR_F32 ? (double)(float)x : x;
}

// A range without elements has `low` above `high`. One without width grows by 1 at either end.
OAR_SHARED oar_edges oar_edges_of(double low, double high, int64_t bins, oar_dtype carrier) {
    if (!(low <= high))
        low = high = 0;
    const double margin = low == high;
    oar_edges e = {oar_round_to(carrier, low - margin), oar_round_to(carrier, high + margin)};
    const double huge = carrier == OAR_F32 ? 0x1p64 : 0x1p512;
    e.scale = e.low < -huge || e.high > huge ? 0x1p-64 : 1;
    e.origin = oar_round_to(carrier, e.low * e.scale);
    e.width = oar_round_to(carrier, oar_round_to(carrier, e.high * e.scale) - e.origin);
    e.width = e.width > 0 ? e.width : 2 * e.scale; // both ends have rounded to one number
    e.bins = (double)bins;
    return e;
}

OAR_SHARED double oar_density(double own, double total, const oar_edges *e) {
    return own / total * e->bins / e->width * e->scale;
}
