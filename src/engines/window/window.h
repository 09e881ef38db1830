// The window engine gives each output pixel the sum or the greatest of a rectangle of input pixels.
// This is the request, which both devices share.
#pragma once

#include "core/kernel.h"

typedef struct oar_interval {
    int64_t begin, end;
} oar_interval;

// Interval i is [(i * step + begin) / divisor, (i * step + end) / divisor), cut to [least, most).
typedef struct oar_intervals {
    int64_t step, begin, end, divisor, least, most;
} oar_intervals;

// It may be empty, but never ends before it begins.
OAR_SHARED oar_interval oar_interval_at(const oar_intervals *all, int64_t i) {
    int64_t begin = i * all->step + all->begin, end = i * all->step + all->end;
    if (all->divisor > 1) {
        begin /= all->divisor;
        end /= all->divisor;
    }
    begin = oar_max_i64(begin, all->least);
    const oar_interval one = {begin, oar_max_i64(begin, oar_min_i64(end, all->most))};
    return one;
}

OAR_SHARED int64_t oar_interval_length(const oar_intervals *all, int64_t i) {
    const oar_interval one = oar_interval_at(all, i);
    return one.end - one.begin;
}

// No interval is longer.
static inline int64_t oar_longest_interval(const oar_intervals *all) {
    return oar_min_i64(oar_ceil_div(all->end - all->begin, all->divisor), all->most - all->least);
}

typedef struct oar_window_axis {
    int64_t inputs, outputs;
    oar_intervals taken;   // of [0, inputs)
    oar_intervals counted; // a sum is divided by the product of these lengths on both axes
} oar_window_axis;

typedef struct oar_windows {
    bool takes_max; // then no window is empty. NaN is the greatest, and a zero comes out as +0.
    oar_dtype dtype;
    const void *x; // dense [planes, rows.inputs, columns.inputs, channels]
    void *out;     // dense [planes, rows.outputs, columns.outputs, channels]
    int32_t *mask; // NULL, or like `out`: the first pixel of its plane that has the maximum
    int64_t planes, channels;
    oar_window_axis rows, columns;
    double divisor; // if not 0, it divides each sum instead
} oar_windows;
