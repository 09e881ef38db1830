// Operators that make region proposals, and move them among the levels of a feature pyramid. A box
// is (x1, y1, x2, y2). operator.h says how every call treats its outputs.
//
// Each result has a fixed capacity and int32 counts. The rows in use come first, image after image;
// the rest are 0. Thresholds are rounded to the type computed in: f64 for f64, otherwise f32. An
// input's counts are integers that add up to its rows, or with `padded` to no more.
#ifndef OARLOCK_PROPOSALS_H
#define OARLOCK_PROPOSALS_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// Keeps the `post_nms_top_n` best proposals of all levels and images, or all for -1. Each level has
// boxes [n, 4] grouped by image, scores [n] or [n, 1], and its rows per image [B]. `rois` gets
// min(post_nms_top_n, all rows) boxes, grouped by image and best first; `rois_num` [B], int32, gets
// their number per image. A level's counts must add up to its rows. With `padded` they may add up
// to fewer: the rows past them are ignored, and unused rows of `rois` are zero.
OAR_API oar_status oar_collect_fpn_proposals(const oar_context *context,
                                             const oar_tensor *multi_rois,
                                             const oar_tensor *multi_scores,
                                             const oar_tensor *multi_rois_num, int32_t levels,
                                             int64_t post_nms_top_n, bool padded, oar_tensor *rois,
                                             oar_tensor *rois_num);

// From here, `make generate` writes this file.

// The proposals of one level of a region proposal network.
//
// Per image, the `pre_nms_top_n` best of `scores` [N, A, H, W] are decoded from `bbox_deltas`
// [N, 4A, H, W], `anchors` and `variances` [H, W, A, 4], clipped to `img_size` [N, 2] (height,
// width), dropped if smaller than `min_size`, and suppressed down to `post_nms_top_n`; None, or 0
// or less, is no limit. Returns boxes [R, 4] by image and best first, their scores [R, 1], and the
// rows per image [N].
//
// Pass -1 for None as `pre_nms_top_n` or `post_nms_top_n`. `rpn_rois_num` counts the rows in use of
// `rpn_rois` and `rpn_roi_probs`.
OAR_API oar_status oar_generate_proposals(const oar_context *context, const oar_tensor *scores,
                                          const oar_tensor *bbox_deltas, const oar_tensor *img_size,
                                          const oar_tensor *anchors, const oar_tensor *variances,
                                          int64_t pre_nms_top_n, int64_t post_nms_top_n,
                                          double nms_thresh, double min_size, double eta,
                                          bool pixel_offset, oar_tensor *rpn_rois,
                                          oar_tensor *rpn_roi_probs, oar_tensor *rpn_rois_num);

// Send each of `fpn_rois` [R, 4] to the pyramid level that suits its size.
//
// A square of side `refer_scale` goes to `refer_level`. Without `rois_num` there is one image.
// Returns [levels, R, 4] with each level's boxes in input order and then zeros, each box's int32
// row [R, 1] once the levels are joined, and the int32 counts [levels, images]. With `padded`, rows
// past the sum of `rois_num` are ignored, and the levels are joined with their unused rows.
//
// `rois_num` may be NULL for None.
OAR_API oar_status oar_distribute_fpn_proposals(
    const oar_context *context, const oar_tensor *fpn_rois, int64_t min_level, int64_t max_level,
    int64_t refer_level, int64_t refer_scale, bool pixel_offset, const oar_tensor *rois_num,
    bool padded, oar_tensor *multi_rois, oar_tensor *restore_index, oar_tensor *rois_num_per_level);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
