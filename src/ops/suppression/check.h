// What the cases and references of all operators that suppress boxes share.
#pragma once

#include "check/case.h"
#include "engines/suppress/suppression.h"
#include "math/scalar.h"

typedef enum oar_scene {
    OAR_SCENE_CROWDS,    // as from a detector: a few dozen boxes around each object
    OAR_SCENE_RANDOM,    // any two corners in one image
    OAR_SCENE_SPREAD,    // small boxes over an image that grows with their number
    OAR_SCENE_MIXED,     // likewise, with sides over many magnitudes
    OAR_SCENE_DISJOINT,  // in one row
    OAR_SCENE_CHAIN,     // each overlaps the next few
    OAR_SCENE_IDENTICAL, // one box, many times
    OAR_SCENE_LATTICE,   // small whole numbers: empty and inverted boxes, and IoU at the threshold
    OAR_SCENE_SCALED,    // crowds whose areas are near the least or greatest that floats hold
    OAR_SCENE_HOSTILE    // spread, among NaN, infinite, huge and inverted boxes
} oar_scene;

typedef enum oar_scoring {
    OAR_SCORING_SPARSE, // nearly all close to 0, and far more are high in some rows than in others
    OAR_SCORING_UNIFORM,
    OAR_SCORING_FALLING,
    OAR_SCORING_RISING,
    OAR_SCORING_TIES,
    OAR_SCORING_EQUAL,
    OAR_SCORING_ANY // NaN, infinite and negative too
} oar_scoring;

// The last extent is 4, and the one before counts the boxes of one scene.
oar_tensor *oar_case_boxes(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                           oar_scene scene);
oar_tensor *oar_case_scores(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                            oar_scoring scoring);
oar_scene oar_case_scene(oar_case *c);
oar_scoring oar_case_scoring(oar_case *c);
double oar_case_iou_threshold(oar_case *c);
double oar_case_eta(oar_case *c);
// -1 for none, or a limit that is mostly below `count`.
int64_t oar_case_limit(oar_case *c, int64_t count);

// Sets the parameters that multiclass_nms3 and matrix_nms share, in the form [N, C, M].
void oar_case_draw_classwise(oar_case *c, oar_dtype dtype, int64_t most_boxes);
// All but the tensors.
void oar_case_draw_class_limits(oar_case *c, int64_t classes, int64_t boxes);
// sizes: dtype, images, classes, boxes, scoring, nms_top_k, keep_top_k.
void oar_case_build_classwise(oar_case *c, const int64_t *sizes);

// Its doubles hold values that have been rounded to the type that kernels compute in.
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
