// Operators that thin out overlapping boxes. A box is (x1, y1, x2, y2).
//
// Each result has a fixed capacity and int32 counts. The rows in use come first, image after image;
// the rest are 0, or -1 in an index. Thresholds are rounded to the type computed in: f64 for f64,
// otherwise f32. operator.h says how every call treats its outputs.
#ifndef OARLOCK_SUPPRESSION_H
#define OARLOCK_SUPPRESSION_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// Greedy NMS of `boxes` [M, 4]: by descending `scores` [M], or as given if that is NULL, a box is
// kept unless its IoU with a kept one exceeds `iou_threshold`. With `category_idxs` [M] only boxes
// of one category meet, and those of categories missing from `categories` are dropped unless that
// is NULL. It stops after `top_k` boxes, or never if that is negative.
// `indices` is int64 [min(M, top_k)], best first, and `count` is [1].
OAR_API oar_status oar_nms(const oar_context *context, const oar_tensor *boxes,
                           double iou_threshold, const oar_tensor *scores,
                           const oar_tensor *category_idxs, const int64_t *categories,
                           int32_t category_count, int64_t top_k, oar_tensor *indices,
                           oar_tensor *count);

// From here, `make generate` writes this file.

// Greedy NMS for each image and class but `background_label`.
//
// `bboxes` and `scores` are [N, M, 4] and [N, C, M]; or [M, C, 4] and [M, C] with `rois_num` [N]
// rows per image, or None for one image. Each class offers its `nms_top_k` best scores above
// `score_threshold`, and each image keeps its `keep_top_k` best; None, or a negative limit, is no
// limit.
//
// Returns rows [R, 6] of (label, score, box) by image and ascending class, each row's int32 index
// [R, 1] among all of `bboxes`, and the rows per image [N]. With `padded`, `rois_num` may add up to
// less than M, and Python's results are not trimmed.
//
// `rois_num` may be NULL for None. Pass -1 for None as `nms_top_k`, `keep_top_k` or
// `background_label`. `nms_rois_num` counts the rows in use of `out` and `index`.
OAR_API oar_status oar_multiclass_nms3(const oar_context *context, const oar_tensor *bboxes,
                                       const oar_tensor *scores, const oar_tensor *rois_num,
                                       double score_threshold, int64_t nms_top_k,
                                       int64_t keep_top_k, double nms_threshold, bool normalized,
                                       double nms_eta, int64_t background_label, bool padded,
                                       oar_tensor *out, oar_tensor *index,
                                       oar_tensor *nms_rois_num);

// Lower the score of each box by its overlap with better boxes of its image and class.
//
// `bboxes` is [N, M, 4] and `scores` [N, C, M]. Each class but `background_label` offers its
// `nms_top_k` best scores above `score_threshold`, and each image keeps its `keep_top_k` best new
// scores above `post_threshold`; None, or a negative limit, is no limit. Returns rows [R, 6] of
// (label, score, box) by image and best first, the rows per image [N], and each row's int32 index
// [R, 1] among all of `bboxes`.
//
// Pass -1 for None as `nms_top_k`, `keep_top_k` or `background_label`. `rois_num` counts the rows
// in use of `out` and `index`.
OAR_API oar_status oar_matrix_nms(const oar_context *context, const oar_tensor *bboxes,
                                  const oar_tensor *scores, double score_threshold,
                                  double post_threshold, int64_t nms_top_k, int64_t keep_top_k,
                                  bool use_gaussian, double gaussian_sigma,
                                  int64_t background_label, bool normalized, oar_tensor *out,
                                  oar_tensor *rois_num, oar_tensor *index);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
