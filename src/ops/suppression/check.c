#include "ops/suppression/check.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "math/decode.h"
#include "math/key.h"
#include "math/scalar.h"

static double pick(oar_case *c, const double *values, size_t bytes) {
    return values[oar_case_int(c, 0, (int64_t)(bytes / sizeof *values) - 1)];
}

static oar_box_f64 anywhere(oar_case *c, double image, double least, double most) {
    oar_xywh_f64 box;
    box.x = oar_case_real(c, 0, image);
    box.y = oar_case_real(c, 0, image);
    box.w = least * pow(most / least, oar_case_real(c, 0, 1));
    box.h = box.w * exp(oar_case_real(c, -0.7, 0.7));
    return oar_corner_form_f64(box, 0);
}

static oar_box_f64 around(oar_case *c, oar_box_f64 object, double scale) {
    const double x = 0.15 * (object.x2 - object.x1), y = 0.15 * (object.y2 - object.y1);
    object.x1 = scale * (object.x1 + oar_case_real(c, -x, x));
    object.y1 = scale * (object.y1 + oar_case_real(c, -y, y));
    object.x2 = scale * (object.x2 + oar_case_real(c, -x, x));
    object.y2 = scale * (object.y2 + oar_case_real(c, -y, y));
    return object;
}

// Sides are at least `least`, which may be negative.
static oar_box_f64 on_lattice(oar_case *c, int64_t image, int64_t least, int64_t most) {
    oar_box_f64 box;
    box.x1 = (double)oar_case_int(c, 0, image);
    box.y1 = (double)oar_case_int(c, 0, image);
    box.x2 = box.x1 + (double)oar_case_int(c, least, most);
    box.y2 = box.y1 + (double)oar_case_int(c, least, most);
    return box;
}

static oar_box_f64 spoil(oar_case *c, oar_box_f64 box) {
    static const double odd[] = {NAN, -NAN, INFINITY, -INFINITY, 0, 1e19, -1e19, FLT_MAX, -DBL_MAX};
    double *corners[] = {&box.x1, &box.y1, &box.x2, &box.y2};
    if (oar_case_chance(c, 0.3))
        return (oar_box_f64){box.x2, box.y2, box.x1, box.y1};
    for (int i = 0; i < 4; i++)
        if (oar_case_chance(c, 0.4))
            *corners[i] = pick(c, odd, sizeof odd);
    return box;
}

typedef struct stage {
    oar_scene scene;
    int64_t count, object_count;
    oar_box_f64 *objects;
    double scale, step;
} stage;

static oar_box_f64 box_at(oar_case *c, const stage *s, double i) {
    const double root = sqrt((double)s->count);
    switch (s->scene) {
    case OAR_SCENE_CROWDS:
    case OAR_SCENE_SCALED:
        return around(c, s->objects[oar_case_int(c, 0, s->object_count - 1)], s->scale);
    case OAR_SCENE_RANDOM: return around(c, on_lattice(c, 600, 1, 400), 1);
    case OAR_SCENE_SPREAD: return anywhere(c, 30 * root, 16, 64);
    case OAR_SCENE_MIXED: return anywhere(c, 30 * root, 2, 30 * root);
    case OAR_SCENE_DISJOINT: return (oar_box_f64){2 * i, 0, 2 * i + 1, 1};
    case OAR_SCENE_CHAIN: return (oar_box_f64){s->step * i, 0, s->step * i + 10, 10};
    case OAR_SCENE_IDENTICAL: return s->objects[0];
    case OAR_SCENE_LATTICE: return on_lattice(c, (int64_t)root, -1, 4);
    default: break;
    }
    const oar_box_f64 box = anywhere(c, 20 * root, 16, 64);
    return oar_case_chance(c, 0.15) ? spoil(c, box) : box;
}

oar_tensor *oar_case_boxes(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                           oar_scene scene) {
    static const double scales[] = {0x1p-81, 0x1p-76, 0x1p-57, 0x1p-9, 0x1p43, 0x1p56, 0x1p58};
    oar_tensor *boxes = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ZERO);
    stage s = {scene, shape[rank - 2], shape[rank - 2] / 30 + 1, NULL, 1, 2};
    s.objects = oar_case_memory(c, (size_t)s.object_count * sizeof *s.objects);
    if (scene == OAR_SCENE_SCALED)
        s.scale = pow(pick(c, scales, sizeof scales), dtype == OAR_F64 ? 8.7 : 1);
    for (int64_t i = 0; i < oar_tensor_count(boxes) / 4; i++) {
        for (int64_t k = 0; i % s.count == 0 && k < s.object_count; k++)
            s.objects[k] = anywhere(c, fmax(640, 60 * sqrt((double)s.object_count)), 20, 200);
        const oar_box_f64 box = box_at(c, &s, (double)(i % s.count));
        const double corners[] = {box.x1, box.y1, box.x2, box.y2};
        for (int k = 0; k < 4; k++)
            oar_store_f64(oar_tensor_data(boxes), dtype, 4 * i + k, corners[k]);
    }
    return boxes;
}

oar_tensor *oar_case_scores(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                            oar_scoring scoring) {
    if (scoring == OAR_SCORING_ANY)
        return oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY);
    oar_tensor *scores = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ZERO);
    const int64_t count = oar_tensor_count(scores);
    double high_share = 0;
    for (int64_t i = 0; i < count; i++) {
        double score = oar_case_real(c, 0, 1);
        if (i % shape[rank - 1] == 0)
            high_share = 0.06 * pow(oar_case_real(c, 0, 1), 8);
        switch (scoring) {
        case OAR_SCORING_SPARSE: score *= oar_case_chance(c, high_share) ? score : 0.005; break;
        case OAR_SCORING_FALLING: score = 1 - (double)i / (double)count; break;
        case OAR_SCORING_RISING: score = (double)(i + 1) / (double)count; break;
        case OAR_SCORING_TIES: score = floor(score * 5) / 4; break;
        case OAR_SCORING_EQUAL: score = 0.75; break;
        default: break;
        }
        oar_store_f64(oar_tensor_data(scores), dtype, i, score);
    }
    return scores;
}

oar_scene oar_case_scene(oar_case *c) { return (oar_scene)oar_case_int(c, 0, OAR_SCENE_HOSTILE); }

oar_scoring oar_case_scoring(oar_case *c) {
    return oar_case_chance(c, 0.25) ? OAR_SCORING_UNIFORM
                                    : (oar_scoring)oar_case_int(c, 0, OAR_SCORING_ANY);
}

double oar_case_iou_threshold(oar_case *c) {
    static const double usual[] = {0, 1e-6, 0.25, 1.0 / 3, 0.5, 0.5, 2.0 / 3, 0.7, 0.95, 1};
    return oar_case_chance(c, 0.7) ? pick(c, usual, sizeof usual) : oar_case_real(c, 0, 1.05);
}

double oar_case_eta(oar_case *c) {
    static const double etas[] = {0, 0.5, 0.9, 0.99, 0.9999, 2};
    return oar_case_chance(c, 0.75) ? 1 : pick(c, etas, sizeof etas);
}

int64_t oar_case_limit(oar_case *c, int64_t count) {
    return oar_case_chance(c, 0.3) ? -1 : oar_case_extent(c, count + count / 4 + 2);
}

void oar_case_draw_class_limits(oar_case *c, int64_t classes, int64_t boxes) {
    static const double thresholds[] = {-INFINITY, -1, 0, 0.004, 0.01, 0.01, 0.25, 0.5, 0.9};
    oar_case_set(c, "score_threshold", oar_arg_float(pick(c, thresholds, sizeof thresholds)));
    oar_case_set(c, "nms_top_k", oar_arg_int(oar_case_limit(c, boxes)));
    const int64_t rows = oar_case_chance(c, 0.5) ? boxes : classes * boxes;
    oar_case_set(c, "keep_top_k", oar_arg_int(oar_case_limit(c, rows)));
    oar_case_set(c, "normalized", oar_arg_bool(oar_case_chance(c, 0.6)));
    oar_case_set(c, "background_label", oar_arg_int(oar_case_int(c, -1, classes > 1 ? 2 : -1)));
}

static void set_classwise(oar_case *c, oar_dtype dtype, const int64_t *shape, oar_scene scene,
                          oar_scoring scoring) {
    const int64_t boxes[] = {shape[0], shape[2], 4};
    oar_case_set(c, "bboxes", oar_arg_tensor(oar_case_boxes(c, dtype, 3, boxes, scene)));
    oar_case_set(c, "scores", oar_arg_tensor(oar_case_scores(c, dtype, 3, shape, scoring)));
}

void oar_case_draw_classwise(oar_case *c, oar_dtype dtype, int64_t most_boxes) {
    const int64_t boxes = oar_case_extent(c, oar_min_i64(oar_case_budget(c), most_boxes));
    // The references take quadratic time in each class.
    const int64_t pairs = most_boxes * most_boxes / (boxes + 1);
    const int64_t rows = oar_min_i64(oar_case_budget(c), pairs) / (boxes + 1) + 2;
    const int64_t classes = oar_case_extent(c, oar_min_i64(rows, 200));
    const int64_t images = oar_case_extent(c, oar_min_i64(rows / (classes + 1) + 1, 70));
    const oar_scene scene = oar_case_scene(c);
    set_classwise(c, dtype, (int64_t[]){images, classes, boxes}, scene, oar_case_scoring(c));
    oar_case_draw_class_limits(c, classes, boxes);
}

void oar_case_build_classwise(oar_case *c, const int64_t *sizes) {
    set_classwise(c, (oar_dtype)sizes[0], sizes + 1, OAR_SCENE_CROWDS, (oar_scoring)sizes[4]);
    oar_case_set(c, "score_threshold", oar_arg_float(0.01));
    oar_case_set(c, "nms_top_k", oar_arg_int(sizes[5]));
    oar_case_set(c, "keep_top_k", oar_arg_int(sizes[6]));
    oar_case_set(c, "background_label", oar_arg_int(-1));
}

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
