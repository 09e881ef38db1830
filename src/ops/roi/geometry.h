// Which pixels a bin of a box reads, and with what weights: one definition for every device.
//
// Both operators are separable. Along each axis a bin has a few taps, each a pixel and a weight;
// its value is the sum, or the maximum, over all pairs of a row's tap and a column's. Samples that
// touch the same pixel share a tap, so no bin has more taps than pixels, however many samples it
// has.
#pragma once

#include <math.h>

#include "math/rounding.h"

enum { OAR_ROI_MAX_BINS = 1 << 16, OAR_ROI_MAX_EXTENT = 1 << 30 };

typedef struct oar_roi_rule {
    double scale;
    int64_t sampling_ratio;
    bool aligned;
    bool maximum; // roi_pool, not roi_align
    bool single;  // coordinates are computed in f32
    bool coarse;  // roi_pool divides a box into bins in f32 even for f64 features, as Paddle's does
} oar_roi_rule;

// One box along one axis, in pixels of the features.
typedef struct oar_roi_axis {
    double start, bin; // an inverted box has a negative `bin`
    int64_t samples;   // per bin; 0 if the box reads nothing
    int32_t extent;    // of the features
    bool maximum, single;
} oar_roi_axis;

// One operation on f32 values, done in f64 and then rounded, gives exactly the f32 result.
OAR_SHARED double oar_roi_round(bool single, double x) { return single ? oar_round_to_f32(x) : x; }

OAR_SHARED oar_roi_axis oar_roi_axis_of(oar_roi_rule rule, double low, double high, int32_t bins,
                                        int32_t extent) {
    const bool single = rule.single;
    const double scale = oar_roi_round(single, rule.scale), shift = rule.aligned ? 0.5 : 0;
    low = oar_roi_round(single, low * scale);
    high = oar_roi_round(single, high * scale);
    low = rule.maximum ? round(low) : oar_roi_round(single, low - shift);
    high = rule.maximum ? round(high) + 1 : oar_roi_round(single, high - shift);

    const bool single_bins = single || (rule.maximum && rule.coarse);
    double size = oar_roi_round(single_bins, high - low);
    oar_roi_axis axis = {0, 0, 0, extent, rule.maximum, single_bins};
    if (!isfinite(size) || extent == 0)
        return axis;
    size = size < 1 && !rule.aligned ? 1 : size;
    axis.start = low;
    axis.bin = single_bins ? (float)size / (float)bins : size / bins;
    axis.samples = rule.sampling_ratio > 0 ? rule.sampling_ratio
                   : axis.bin >= 0x1p62    ? INT64_C(1) << 62
                   : axis.bin > 0          ? (int64_t)ceil(axis.bin)
                                           : 0;
    return axis;
}

OAR_SHARED double oar_roi_bin_start(const oar_roi_axis *axis, int32_t bin) {
    return axis->single ? (float)axis->start + (float)bin * (float)axis->bin
                        : axis->start + bin * axis->bin;
}

// Where roi_align takes a sample. Outside [-1, extent] it counts as 0. The order of the operations
// is that of Paddle's GPU kernel and torchvision's, so that all agree on a sample at the very edge.
OAR_SHARED double oar_roi_position(const oar_roi_axis *axis, double bin_start, int64_t sample) {
    return axis->single
               ? (float)bin_start + ((float)sample + 0.5F) * (float)axis->bin / (float)axis->samples
               : bin_start + ((double)sample + 0.5) * axis->bin / (double)axis->samples;
}

typedef struct oar_roi_span {
    int32_t begin, end;
} oar_roi_span;

OAR_SHARED int32_t oar_roi_clamp(const oar_roi_axis *axis, double pixel) {
    return pixel >= axis->extent ? axis->extent : pixel > 0 ? (int32_t)pixel : 0;
}

// The pixels of one bin of roi_pool.
OAR_SHARED oar_roi_span oar_roi_pool_span(const oar_roi_axis *axis, int32_t bin) {
    const float size = (float)axis->bin;
    const double from = axis->single ? floorf((float)bin * size) : floor(bin * axis->bin);
    const double to = axis->single ? ceilf((float)(bin + 1) * size) : ceil((bin + 1) * axis->bin);
    const oar_roi_span span = {oar_roi_clamp(axis, axis->start + from),
                               oar_roi_clamp(axis, axis->start + to)};
    return span;
}

// At least the pixels that the bins [first, last) read.
OAR_SHARED oar_roi_span oar_roi_reach(const oar_roi_axis *axis, int32_t first, int32_t last) {
    const double from = axis->start + first * axis->bin, to = axis->start + last * axis->bin;
    const double slack = 1 + (fabs(axis->start) + fabs(to)) * 0x1p-21; // for rounding to f32
    oar_roi_span span = {oar_roi_clamp(axis, (from < to ? from : to) - slack),
                         oar_roi_clamp(axis, (from < to ? to : from) + slack + 1)};
    span.end = axis->samples ? span.end : span.begin;
    return span;
}

// No bin has more taps than this.
OAR_SHARED int32_t oar_roi_most_taps(const oar_roi_axis *axis) {
    const int32_t pixels = oar_roi_clamp(axis, fabs(axis->bin) * 1.01 + 4);
    return axis->samples <= pixels / 2 ? 2 * (int32_t)axis->samples : pixels;
}

// Yields a bin's taps in order of rising pixel. A pixel of weight zero has no tap.
typedef struct oar_roi_walk {
    int32_t pixel; // of the next tap, or OAR_ROI_END
    double weight; // that it has so far
    // The samples that come next: they lie in [cell, cell + 1), and give `near` to the pixel `cell`
    // and `far` to the one after. In roi_pool, `cell` is the end of the bin.
    int32_t cell;
    double near, far;
    int64_t taken; // samples so far
    double bin_start, lowest;
} oar_roi_walk;

enum { OAR_ROI_END = INT32_MAX, OAR_ROI_LONG_RUN = 32 };

// The position of the bin's `nth` sample from the left.
OAR_SHARED double oar_roi_nth_position(const oar_roi_axis *axis, const oar_roi_walk *walk,
                                       int64_t nth) {
    return oar_roi_position(axis, walk->bin_start, axis->bin < 0 ? axis->samples - 1 - nth : nth);
}

// How many samples to take at once, from the next one on, which lies `at`. A long run of them in
// one cell, or before the image, is found by bisection, so time follows pixels and not samples.
OAR_SHARED int64_t oar_roi_run(const oar_roi_axis *axis, const oar_roi_walk *walk, double at) {
    const double limit = at < walk->lowest        ? walk->lowest
                         : at >= axis->extent - 1 ? axis->extent * (1 + 0x1p-52)
                                                  : floor(at) + 1;
    int64_t inside = walk->taken, outside = axis->samples;
    for (int64_t probe = inside + OAR_ROI_LONG_RUN; probe > inside;
         probe = inside + (outside - inside) / 2) {
        if (oar_roi_nth_position(axis, walk, probe) < limit)
            inside = probe;
        else if (inside == walk->taken)
            break;
        else
            outside = probe;
    }
    return inside + 1 - walk->taken;
}

OAR_SHARED void oar_roi_take_samples(const oar_roi_axis *axis, oar_roi_walk *walk) {
    walk->cell = OAR_ROI_END;
    while (walk->taken < axis->samples) {
        double at = oar_roi_nth_position(axis, walk, walk->taken);
        if (!(at <= axis->extent))
            return;
        const int64_t run =
            axis->samples - walk->taken > OAR_ROI_LONG_RUN ? oar_roi_run(axis, walk, at) : 1;
        walk->taken += run;
        if (at < walk->lowest)
            continue;
        if (run > 1) // weights are linear within a cell
            at = (at + oar_roi_nth_position(axis, walk, walk->taken - 1)) / 2;
        at = at < 0 ? 0 : at < axis->extent - 1 ? at : axis->extent - 1;
        walk->cell = (int32_t)at;
        walk->far = (double)run * (at - walk->cell);
        walk->near = (double)run - walk->far;
        return;
    }
}

// Begins a walk. Taps before the pixel `from` may lack some weight, so the caller must skip them.
OAR_SHARED oar_roi_walk oar_roi_walk_of(const oar_roi_axis *axis, int32_t bin, int32_t from) {
    oar_roi_walk walk = {OAR_ROI_END, 0, OAR_ROI_END, 0, 0, 0, 0, from - 1.0};
    if (axis->maximum) {
        const oar_roi_span span = oar_roi_pool_span(axis, bin);
        walk.pixel = span.begin < span.end ? span.begin : OAR_ROI_END;
        walk.cell = span.end;
    } else {
        walk.bin_start = oar_roi_bin_start(axis, bin);
        oar_roi_take_samples(axis, &walk);
        walk.pixel = walk.cell;
    }
    return walk;
}

// Returns the weight of the tap at `walk->pixel`, in samples, and moves to the next tap.
OAR_SHARED double oar_roi_step(const oar_roi_axis *axis, oar_roi_walk *walk) {
    if (axis->maximum) {
        walk->pixel = walk->pixel + 1 < walk->cell ? walk->pixel + 1 : OAR_ROI_END;
        return 1;
    }
    double weight = walk->weight, carried = 0;
    while (walk->cell == walk->pixel) {
        weight += walk->near;
        carried += walk->far;
        oar_roi_take_samples(axis, walk);
    }
    walk->pixel = carried > 0 ? walk->pixel + 1 : walk->cell;
    walk->weight = carried;
    return weight;
}

// What turns a weight in samples into a share of the mean.
OAR_SHARED double oar_roi_share(const oar_roi_axis *axis) {
    return axis->samples ? oar_roi_round(axis->single, 1 / (double)axis->samples) : 0;
}
