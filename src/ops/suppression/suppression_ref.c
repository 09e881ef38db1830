#include "ops/suppression/suppression_ref.h"

#include <stdlib.h>

#include "math/key.h"

oar_box_f64 oar_ref_load_box(const oar_tensor *boxes, int64_t index) {
    double v[4];
    for (int i = 0; i < 4; i++)
        v[i] = oar_load_f64(oar_tensor_data(boxes), boxes->dtype, 4 * index + i);
    return (oar_box_f64){v[0], v[1], v[2], v[3]};
}

void oar_ref_store_box(const oar_tensor *rows, int64_t element, oar_box_f64 box) {
    const double v[] = {box.x1, box.y1, box.x2, box.y2};
    for (int i = 0; i < 4; i++)
        oar_store_f64(oar_tensor_data(rows), rows->dtype, element + i, v[i]);
}

oar_box_f32 oar_ref_narrow(oar_box_f64 box) {
    return (oar_box_f32){(float)box.x1, (float)box.y1, (float)box.x2, (float)box.y2};
}

oar_box_f64 oar_ref_widen(oar_box_f32 box) { return (oar_box_f64){box.x1, box.y1, box.x2, box.y2}; }

void oar_ref_fill(const oar_tensor *tensor, int byte) {
    if (oar_tensor_count(tensor) > 0)
        memset(oar_tensor_data(tensor), byte, (size_t)oar_tensor_bytes(tensor));
}

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_score(const void *first, const void *second) {
    const oar_ref_box *a = first, *b = second;
    const uint64_t key_a = oar_key64(oar_f64_bits(a->score), OAR_F64);
    const uint64_t key_b = oar_key64(oar_f64_bits(b->score), OAR_F64);
    return key_a == key_b ? compare(a->order, b->order) : key_a > key_b ? -1 : 1;
}

static int by_label(const void *first, const void *second) {
    const oar_ref_box *a = first, *b = second;
    return a->label == b->label ? compare(a->order, b->order) : compare(a->label, b->label);
}

void oar_ref_sort_by_score(oar_ref_box *boxes, int64_t count) {
    qsort(boxes, (size_t)count, sizeof *boxes, by_score);
}

void oar_ref_sort_by_label(oar_ref_box *boxes, int64_t count) {
    qsort(boxes, (size_t)count, sizeof *boxes, by_label);
}

static bool clash(oar_box_f64 a, oar_box_f64 b, const oar_nms_rule *rule) {
    const oar_iou_variant variant = rule->variant;
    if (rule->dtype == OAR_F64)
        return oar_clash_f64(a, oar_area_f64(a, variant), b, oar_area_f64(b, variant),
                             rule->threshold, variant);
    const oar_box_f32 p = oar_ref_narrow(a), q = oar_ref_narrow(b);
    return oar_clash_f32(p, oar_area_f32(p, variant), q, oar_area_f32(q, variant),
                         (float)rule->threshold, variant);
}

int64_t oar_ref_suppress(oar_ref_box *boxes, int64_t count, oar_nms_rule rule) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count && kept < rule.limit; i++) {
        bool stays = true;
        for (int64_t k = 0; k < kept && stays; k++)
            stays = boxes[k].label != boxes[i].label || !clash(boxes[k].box, boxes[i].box, &rule);
        if (stays) {
            boxes[kept++] = boxes[i];
            oar_nms_adapt(&rule);
        }
    }
    return kept;
}

int64_t oar_ref_class_candidates(const oar_classwise *problem, int64_t image, int64_t first,
                                 int64_t count, int64_t label, oar_ref_box *boxes) {
    const oar_tensor *scores = problem->scores;
    int64_t found = 0;
    for (int64_t m = 0; m < count && label != problem->background; m++) {
        const int64_t index = problem->by_rows ? (first + m) * problem->classes + label : first + m;
        const int64_t at =
            problem->by_rows ? index : (image * problem->classes + label) * count + m;
        const double score = oar_load_f64(oar_tensor_data(scores), scores->dtype, at);
        if (score > problem->score_threshold)
            boxes[found++] =
                (oar_ref_box){oar_ref_load_box(problem->bboxes, index), score, label, index, m};
    }
    oar_ref_sort_by_score(boxes, found);
    for (int64_t rank = 0; rank < found; rank++)
        boxes[rank].order = label * count + rank;
    return oar_min_i64(found, problem->per_class);
}

void oar_ref_write_rows(const oar_ref_box *boxes, int64_t count, const oar_tensor *out,
                        const oar_tensor *index, int64_t row) {
    for (int64_t i = 0; i < count; i++, row++) {
        oar_store_f64(oar_tensor_data(out), out->dtype, 6 * row, (double)boxes[i].label);
        oar_store_f64(oar_tensor_data(out), out->dtype, 6 * row + 1, boxes[i].score);
        oar_ref_store_box(out, 6 * row + 2, boxes[i].box);
        if (index)
            ((int32_t *)oar_tensor_data(index))[row] = (int32_t)boxes[i].index;
    }
}
