// Operators that compare, encode, decode and make boxes. A box is (x1, y1, x2, y2).
//
// f16 and bf16 are computed in f32, and real attributes are rounded to the type computed in.
// operator.h says how every call treats its outputs.
#ifndef OARLOCK_BOXES_H
#define OARLOCK_BOXES_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// "encode_center_size" gives the deltas [N, M, 4] from each of `prior_box` [M, 4] to each of
// `target_box` [N, 4]. "decode_center_size" gives boxes from the deltas `target_box`, which are
// [N, M, 4] if `axis` is 0 and [M, N, 4] if it is 1. The variances are `prior_box_var` [M, 4] or
// the four numbers of `variance`, or 1 if both are NULL. Unless `box_normalized`, corners are
// pixels that belong to the box.
OAR_API oar_status oar_box_coder(const oar_context *context, const oar_tensor *prior_box,
                                 const oar_tensor *prior_box_var, const oar_tensor *target_box,
                                 const char *code_type, bool box_normalized, int64_t axis,
                                 const double *variance, oar_tensor *out);

typedef struct oar_prior_box_options {
    const double *min_sizes, *max_sizes; // in pixels; `max_sizes` may be NULL
    int32_t size_count;
    const double *aspect_ratios; // 1 is always among them
    int32_t ratio_count;
    double variance[4];
    bool flip, clip;
    double steps[2]; // across and down; if either is 0, the cells tile the image
    double offset;   // of a centre within its cell: usually 0.5
    bool min_max_aspect_ratios_order;
} oar_prior_box_options;

// SSD's default boxes for each cell of `input` [N, C, H, W], in fractions of `image`, of which only
// the shapes are read. `box` and `var` are [H, W, P, 4], of the dtype of `input`.
OAR_API oar_status oar_prior_box(const oar_context *context, const oar_tensor *input,
                                 const oar_tensor *image, const oar_prior_box_options *options,
                                 oar_tensor *box, oar_tensor *var);

// From here, `make generate` writes this file.

// The intersection over union of each of `boxes1` with each of `boxes2`.
//
// They are [..., N, 4] and [..., M, 4], as (x1, y1, x2, y2). The result is [..., N, M], in float64
// for float64 boxes and otherwise in float32. Two boxes without area give NaN.
OAR_API oar_status oar_box_iou(const oar_context *context, const oar_tensor *boxes1,
                               const oar_tensor *boxes2, oar_tensor *out);

// Clamp the boxes `input` [R, ..., 4] to their images as they were before scaling.
//
// `im_info` is [B, 3] as (height, width, scale), and a coordinate goes into
// [0, round(extent / scale) - 1]. `rois_num` [B] has the rows per image. Without it there is one
// image, or one for each row. With `padded`, the counts may add up to fewer than R, and the rows
// past them give zeros.
//
// `rois_num` may be NULL for None.
OAR_API oar_status oar_box_clip(const oar_context *context, const oar_tensor *input,
                                const oar_tensor *im_info, const oar_tensor *rois_num, bool padded,
                                oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
