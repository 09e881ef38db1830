// What the suppression operators' references share. A double here holds a value as computed.
#pragma once

#include "engines/suppress/suppression.h"
#include "math/scalar.h"

typedef struct oar_ref_box {
    oar_box_f64 box;
    double score;
    int64_t label;
    int64_t index; // in the input
    int64_t order; // the lower goes first among equal scores
} oar_ref_box;

oar_box_f64 oar_ref_load_box(const oar_tensor *boxes, int64_t index);
void oar_ref_store_box(const oar_tensor *rows, int64_t element, oar_box_f64 box);
oar_box_f32 oar_ref_narrow(oar_box_f64 box);
oar_box_f64 oar_ref_widen(oar_box_f32 box);
// Sets every byte.
void oar_ref_fill(const oar_tensor *tensor, int byte);

void oar_ref_sort_by_score(oar_ref_box *boxes, int64_t count);
// By label, then by `order`.
void oar_ref_sort_by_label(oar_ref_box *boxes, int64_t count);
// Greedy NMS among equal labels. Moves the kept boxes to the front, and counts them.
int64_t oar_ref_suppress(oar_ref_box *boxes, int64_t count, oar_nms_rule rule);

// The candidates of one class, best first, among an image's `count` boxes, which begin at `first`.
// Their `order` goes by class and then by rank.
int64_t oar_ref_class_candidates(const oar_classwise *problem, int64_t image, int64_t first,
                                 int64_t count, int64_t label, oar_ref_box *boxes);
// Writes (label, score, box) from row `row` on, and the indices unless `index` is NULL.
void oar_ref_write_rows(const oar_ref_box *boxes, int64_t count, const oar_tensor *out,
                        const oar_tensor *index, int64_t row);
