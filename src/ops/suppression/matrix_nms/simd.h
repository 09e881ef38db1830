#pragma once

#include "engines/suppress/cpu/classwise.h"
#include "simd/dispatch.h"

typedef struct oar_matrix_settings {
    oar_dtype dtype;
    oar_iou_variant variant;
    bool gaussian;
    double sigma, post_threshold; // as computed
    int64_t most_rows;            // of an image
} oar_matrix_settings;

// The scratch holds these columns: four corners, the area, and the worst overlap with a better box.
enum { OAR_MATRIX_AREA = 4, OAR_MATRIX_WORST, OAR_MATRIX_COLUMNS };

static inline int64_t oar_matrix_pitch(int64_t count) { return oar_round_up(count + 1, 16) | 16; }

OAR_SIMD_DECLARE(oar_class_fn, oar_matrix_decay);
