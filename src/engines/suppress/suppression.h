// What the suppression operators share on every device.
#pragma once

#include "core/kernel.h"
#include "math/iou.h"
#include "math/rounding.h"

// The most boxes in one NMS, and one more than the greatest label.
#define OAR_NMS_MOST (1 << 30)

// Shortcuts test a clash with products in place of the IoU's division. They are right to this share
// of the areas involved, except for thresholds and areas so small that the products underflow.
#define OAR_ESTIMATE_ERROR 0x1p-19F
#define OAR_TINY_THRESHOLD 0x1p-10F
#define OAR_TINY_AREA 0x1p-100F

// `value` rounded to the type in which `dtype` is computed.
static inline double oar_as_computed(oar_dtype dtype, double value) {
    return dtype == OAR_F64 ? value : oar_round_to_f32(value);
}

// Greedy NMS takes boxes best first, and keeps each that clashes (see iou_tmpl.h) with no kept one
// at the threshold of that moment, until `limit` are kept.
typedef struct oar_nms_rule {
    oar_dtype dtype;
    oar_iou_variant variant;
    double threshold, eta; // as computed, and not negative
    int64_t limit;
} oar_nms_rule;

static inline oar_nms_rule oar_nms_rule_of(oar_dtype dtype, oar_iou_variant variant,
                                           double threshold, double eta, int64_t limit) {
    const oar_nms_rule rule = {dtype, variant, oar_as_computed(dtype, threshold),
                               oar_as_computed(dtype, eta), limit};
    return rule;
}

OAR_SHARED bool oar_nms_is_adapting(const oar_nms_rule *rule) {
    return rule->eta < 1 && rule->threshold > 0.5;
}

// After each kept box.
OAR_SHARED void oar_nms_adapt(oar_nms_rule *rule) {
    if (oar_nms_is_adapting(rule))
        rule->threshold = rule->dtype == OAR_F64 ? rule->threshold * rule->eta
                                                 : (float)rule->threshold * (float)rule->eta;
}

// `count`, or `limit` if that is less and not negative.
OAR_SHARED int64_t oar_limited(int64_t count, int64_t limit) {
    return limit < 0 ? count : oar_min_i64(count, limit);
}

// The problem of multiclass_nms3 and matrix_nms, which treat each image and class by itself.
typedef struct oar_classwise {
    const oar_tensor *bboxes, *scores;
    // Scores are [M, C] and boxes [M, C, 4], with the M rows split over the images by `rois_num`,
    // which is NULL for one image. Otherwise they are [N, C, M] and [N, M, 4].
    bool by_rows;
    const oar_tensor *rois_num;
    int64_t images, classes, boxes; // N, C, M
    int64_t background;
    double score_threshold; // as computed
    oar_iou_variant variant;
    int64_t per_class; // the most candidates of one image and class
    int64_t per_image; // the most rows of one image
} oar_classwise;

// `scores` has rank 2 or 3.
static inline oar_classwise oar_classwise_of(const oar_tensor *bboxes, const oar_tensor *scores,
                                             const oar_tensor *rois_num, double score_threshold,
                                             int64_t nms_top_k, int64_t keep_top_k,
                                             int64_t background, bool normalized) {
    oar_classwise problem;
    problem.bboxes = bboxes;
    problem.scores = scores;
    problem.by_rows = scores->rank == 2;
    problem.rois_num = problem.by_rows ? rois_num : NULL;
    problem.images = !problem.by_rows ? scores->shape[0] : rois_num ? rois_num->shape[0] : 1;
    problem.classes = scores->shape[1];
    problem.boxes = scores->shape[problem.by_rows ? 0 : 2];
    problem.background = background;
    problem.score_threshold = oar_as_computed(scores->dtype, score_threshold);
    problem.variant = normalized ? OAR_IOU_GATED : OAR_IOU_PIXELS;
    problem.per_class = oar_limited(problem.boxes, nms_top_k);
    problem.per_image = oar_limited(problem.classes * problem.per_class, keep_top_k);
    return problem;
}
