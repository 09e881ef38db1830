// Operators around a detection network. A box is (x1, y1, x2, y2).
// operator.h says how every call treats its outputs.
#ifndef OARLOCK_DETECTION_H
#define OARLOCK_DETECTION_H

#include <oarlock/context.h>

#ifdef __cplusplus
extern "C" {
#endif

// Activates a YOLO head `x` [N, A * (5 + class_num), H, W], where `anchors` holds A pairs: exp for
// each anchor's width and height channels, the sigmoid for all others. Only the number of anchors
// matters.
OAR_API oar_status oar_yolo_box_head(const oar_context *context, const oar_tensor *x,
                                     const int64_t *anchors, int32_t anchor_values,
                                     int64_t class_num, oar_tensor *out);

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

#ifdef __cplusplus
}
#endif
#endif
