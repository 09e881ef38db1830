// Bilinear resizing of 8-bit pixels in fixed point, so that every device gives the same grey level.
// Weights have 11 bits and products are cut where OpenCV cuts them: models were trained on that.
#pragma once

#include <math.h>

#include "math/shared.h"

enum { OAR_BILINEAR_ONE = 2048, OAR_BILINEAR_ACROSS_SHIFT = 4 };

// The two source pixels of one resized pixel along an axis. `weight` is the second's.
typedef struct oar_bilinear_tap {
    int32_t first, second, weight;
} oar_bilinear_tap;

// Source pixels per resized pixel.
static inline double oar_bilinear_step(int32_t source, int32_t resized) {
    return 1 / ((double)resized / source);
}

OAR_SHARED oar_bilinear_tap oar_bilinear_tap_at(int32_t pixel, double step, int32_t source) {
    const float at = (float)((pixel + 0.5) * step - 0.5);
    const int32_t low = (int32_t)at - (at < 0), last = source - 1;
    // The last place of 2^23 is 1, so the addition rounds to even.
    const int32_t weight = (int32_t)((at - (float)low) * OAR_BILINEAR_ONE + 0x1p23F - 0x1p23F);
    const int32_t high = low + (weight > 0);
    const oar_bilinear_tap tap = {low < 0      ? 0
                                  : low < last ? low
                                               : last,
                                  high < 0      ? 0
                                  : high < last ? high
                                                : last,
                                  weight};
    return tap;
}

// Blends two grey levels of a row into 15 bits.
OAR_SHARED int32_t oar_bilinear_across(int32_t first, int32_t second, int32_t weight) {
    return (first * (OAR_BILINEAR_ONE - weight) + second * weight) >> OAR_BILINEAR_ACROSS_SHIFT;
}

// Blends two such values into a grey level.
OAR_SHARED int32_t oar_bilinear_down(int32_t first, int32_t second, int32_t weight) {
    return ((first * (OAR_BILINEAR_ONE - weight) >> 16) + (second * weight >> 16) + 2) >> 2;
}
