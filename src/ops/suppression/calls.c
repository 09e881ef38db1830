// The family's typed calls.
#include <oarlock/suppression.h>

#include "ops/suppression/args.h"

oar_status oar_nms(const oar_context *context, const oar_tensor *boxes, double iou_threshold,
                   const oar_tensor *scores, const oar_tensor *category_idxs,
                   const int64_t *categories, int32_t category_count, int64_t top_k,
                   oar_tensor *indices, oar_tensor *count) {
    const oar_arg args[] = {oar_arg_tensor(boxes),
                            oar_arg_float(iou_threshold),
                            oar_arg_tensor(scores),
                            oar_arg_tensor(category_idxs),
                            categories ? oar_arg_ints(categories, category_count)
                                       : oar_arg_absent(),
                            top_k < 0 ? oar_arg_absent() : oar_arg_int(top_k),
                            oar_arg_output(indices),
                            oar_arg_output(count)};
    return oar_op_call(&oar_nms_op, context, args);
}

// From here, `make generate` writes this file.

oar_status oar_multiclass_nms3(const oar_context *context, const oar_tensor *bboxes,
                               const oar_tensor *scores, const oar_tensor *rois_num,
                               double score_threshold, int64_t nms_top_k, int64_t keep_top_k,
                               double nms_threshold, bool normalized, double nms_eta,
                               int64_t background_label, bool padded, oar_tensor *out,
                               oar_tensor *index, oar_tensor *nms_rois_num) {
    const oar_arg args[] = {
        oar_arg_tensor(bboxes),         oar_arg_tensor(scores),      oar_arg_tensor(rois_num),
        oar_arg_float(score_threshold), oar_arg_int(nms_top_k),      oar_arg_int(keep_top_k),
        oar_arg_float(nms_threshold),   oar_arg_bool(normalized),    oar_arg_float(nms_eta),
        oar_arg_int(background_label),  oar_arg_bool(padded),        oar_arg_output(out),
        oar_arg_output(index),          oar_arg_output(nms_rois_num)};
    return oar_op_call(&oar_multiclass_nms3_op, context, args);
}

oar_status oar_matrix_nms(const oar_context *context, const oar_tensor *bboxes,
                          const oar_tensor *scores, double score_threshold, double post_threshold,
                          int64_t nms_top_k, int64_t keep_top_k, bool use_gaussian,
                          double gaussian_sigma, int64_t background_label, bool normalized,
                          oar_tensor *out, oar_tensor *rois_num, oar_tensor *index) {
    const oar_arg args[] = {oar_arg_tensor(bboxes),
                            oar_arg_tensor(scores),
                            oar_arg_float(score_threshold),
                            oar_arg_float(post_threshold),
                            oar_arg_int(nms_top_k),
                            oar_arg_int(keep_top_k),
                            oar_arg_bool(use_gaussian),
                            oar_arg_float(gaussian_sigma),
                            oar_arg_int(background_label),
                            oar_arg_bool(normalized),
                            oar_arg_output(out),
                            oar_arg_output(rois_num),
                            oar_arg_output(index)};
    return oar_op_call(&oar_matrix_nms_op, context, args);
}

// End of the generated part.
