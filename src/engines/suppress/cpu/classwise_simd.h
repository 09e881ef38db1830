#pragma once

#include "engines/rank/cpu/engine.h"
#include "simd/dispatch.h"

// Elements after the results that whole vectors may touch.
enum { OAR_PASSING_SLACK = 16 };

enum { OAR_MARKED_CLASSES = 32 };

// Where a row holds the scores of all classes: the rows in which any of a few neighbouring classes
// passes, with a bit for each that does.
typedef struct oar_marks {
    int32_t *rows;
    uint32_t *classes;
    int64_t count;
} oar_marks;

// Marks the class of `scores` and those after it: `classes` in all, up to OAR_MARKED_CLASSES.
typedef void oar_marking_fn(const oar_scores *scores, int classes, oar_marks *marks);
OAR_SIMD_DECLARE(oar_marking_fn, oar_mark_passing);

// Packs the scores above the threshold into `values`, of the type computed in, and their indices
// into `indices`. Counts them. Scores whose stride is not 1 are class `bit` of `marks`.
typedef int64_t oar_passing_fn(const oar_scores *scores, const oar_marks *marks, int bit,
                               void *values, int32_t *indices);
OAR_SIMD_DECLARE(oar_passing_fn, oar_pack_passing);
