// The normalize engine summarises each line of a tensor, and then maps the line by its summary
// while it is still in cache or in registers. This is the request, which both devices share.
//
// Lines are computed in lanes: f64 for f64, and f32 for the other floats. A line too long to keep
// is cut into parts, whose summaries are merged. The cuts never depend on threads or timing.
#pragma once

#include "core/kernel.h"

typedef enum oar_norm_kind {
    OAR_NORM_SOFTMAX,
    OAR_NORM_LOG_SOFTMAX,
    OAR_NORM_STANDARD, // to a mean of 0 and a variance of 1
    OAR_NORM_RMS       // to a mean square of 1
} oar_norm_kind;

// After the map, element i of the whole tensor is multiplied by the weight of channel
// i / run % channels, and gets its bias. A line of width 1 holds whole runs, and `channels` runs
// hold whole lines. In a wider tensor each column is a channel.
typedef struct oar_affine {
    const oar_tensor *weight, *bias; // dense, in the dtype of x or of its lanes; either may be NULL
    int64_t run, channels;
} oar_affine;

typedef struct oar_normalization {
    oar_norm_kind kind;
    oar_dtype dtype;
    const void *x; // dense [slabs, length, width], whose lines run along the middle axis
    void *out;     // the same; it may be `x`
    void *scales;  // NULL, or a lane for each line of width 1: the factor that it was scaled by
    int64_t slabs, length, width;
    int64_t pool; // this many neighbouring columns count as one line
    double epsilon;
    oar_affine affine;
} oar_normalization;

OAR_SHARED bool oar_norm_is_softmax(oar_norm_kind kind) { return kind <= OAR_NORM_LOG_SOFTMAX; }

static inline oar_dtype oar_norm_lane(oar_dtype dtype) {
    return dtype == OAR_F64 ? OAR_F64 : OAR_F32;
}

static inline bool oar_affine_is_given(const oar_affine *affine) {
    return affine->weight || affine->bias;
}

// Whether columns are channels, whose norms are settled between the summaries and the map.
static inline bool oar_norm_has_channel_columns(const oar_normalization *n) {
    return n->pool > 1 || (n->width > 1 && oar_affine_is_given(&n->affine));
}
