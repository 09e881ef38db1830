// The family's typed calls.
#include <oarlock/proposals.h>

#include "ops/proposals/args.h"

oar_status oar_collect_fpn_proposals(const oar_context *context, const oar_tensor *multi_rois,
                                     const oar_tensor *multi_scores,
                                     const oar_tensor *multi_rois_num, int32_t levels,
                                     int64_t post_nms_top_n, bool padded, oar_tensor *rois,
                                     oar_tensor *rois_num) {
    const oar_arg args[] = {oar_arg_tensors(multi_rois, levels),
                            oar_arg_tensors(multi_scores, levels),
                            oar_arg_tensors(multi_rois_num, levels),
                            oar_arg_int(post_nms_top_n),
                            oar_arg_bool(padded),
                            oar_arg_output(rois),
                            oar_arg_output(rois_num)};
    return oar_op_call(&oar_collect_fpn_proposals_op, context, args);
}

// From here, `make generate` writes this file.

oar_status oar_generate_proposals(const oar_context *context, const oar_tensor *scores,
                                  const oar_tensor *bbox_deltas, const oar_tensor *img_size,
                                  const oar_tensor *anchors, const oar_tensor *variances,
                                  int64_t pre_nms_top_n, int64_t post_nms_top_n, double nms_thresh,
                                  double min_size, double eta, bool pixel_offset,
                                  oar_tensor *rpn_rois, oar_tensor *rpn_roi_probs,
                                  oar_tensor *rpn_rois_num) {
    const oar_arg args[] = {oar_arg_tensor(scores),        oar_arg_tensor(bbox_deltas),
                            oar_arg_tensor(img_size),      oar_arg_tensor(anchors),
                            oar_arg_tensor(variances),     oar_arg_int(pre_nms_top_n),
                            oar_arg_int(post_nms_top_n),   oar_arg_float(nms_thresh),
                            oar_arg_float(min_size),       oar_arg_float(eta),
                            oar_arg_bool(pixel_offset),    oar_arg_output(rpn_rois),
                            oar_arg_output(rpn_roi_probs), oar_arg_output(rpn_rois_num)};
    return oar_op_call(&oar_generate_proposals_op, context, args);
}

oar_status oar_distribute_fpn_proposals(const oar_context *context, const oar_tensor *fpn_rois,
                                        int64_t min_level, int64_t max_level, int64_t refer_level,
                                        int64_t refer_scale, bool pixel_offset,
                                        const oar_tensor *rois_num, bool padded,
                                        oar_tensor *multi_rois, oar_tensor *restore_index,
                                        oar_tensor *rois_num_per_level) {
    const oar_arg args[] = {oar_arg_tensor(fpn_rois),
                            oar_arg_int(min_level),
                            oar_arg_int(max_level),
                            oar_arg_int(refer_level),
                            oar_arg_int(refer_scale),
                            oar_arg_bool(pixel_offset),
                            oar_arg_tensor(rois_num),
                            oar_arg_bool(padded),
                            oar_arg_output(multi_rois),
                            oar_arg_output(restore_index),
                            oar_arg_output(rois_num_per_level)};
    return oar_op_call(&oar_distribute_fpn_proposals_op, context, args);
}

// End of the generated part.
