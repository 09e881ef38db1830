// Operators on regions of interest. operator.h says how every call treats its outputs.
//
// Features are [N, C, H, W] with any strides; channels-last is a view whose channel stride is 1.
// Boxes are [R, 4] as (x1, y1, x2, y2), grouped by image, of the features' dtype or f32. A count
// vector [N] (int32 or int64) gives each image's rows and must add up to R. With `padded` it may
// add up to less: the later rows are then ignored, and their results are zero. If `boxes_num`
// is NULL, boxes are [R, 5] and begin with their image, in any order; a stray one gives zeros.
#ifndef OARLOCK_ROI_H
#define OARLOCK_ROI_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// Divides each box, times `spatial_scale`, into height x width bins, and averages bilinear samples
// of `x` in each: `out` is [R, C, height, width]. A bin has `sampling_ratio` samples along each
// axis, or about one per pixel if that is not positive. `aligned` puts pixel centres at
// half-integers. A box that is not finite gives zeros.
OAR_API oar_status oar_roi_align(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *boxes, const oar_tensor *boxes_num,
                                 int64_t height, int64_t width, double spatial_scale,
                                 int64_t sampling_ratio, bool aligned, bool padded,
                                 oar_tensor *out);

// The gradient of oar_roi_align with respect to `x`, of which only the shape and dtype are used.
// The result is the same from run to run.
OAR_API oar_status oar_roi_align_grad(const oar_context *context, const oar_tensor *x,
                                      const oar_tensor *boxes, const oar_tensor *boxes_num,
                                      const oar_tensor *out_grad, int64_t height, int64_t width,
                                      double spatial_scale, int64_t sampling_ratio, bool aligned,
                                      bool padded, oar_tensor *x_grad);

// Rounds each box, times `spatial_scale`, to whole pixels, and takes the greatest value in each of
// height x width bins. NaN is the greatest; a bin outside the image gives 0.
OAR_API oar_status oar_roi_pool(const oar_context *context, const oar_tensor *x,
                                const oar_tensor *boxes, const oar_tensor *boxes_num,
                                int64_t height, int64_t width, double spatial_scale, bool padded,
                                oar_tensor *out);

// The gradient of oar_roi_pool with respect to `x`. Each bin gives all of its gradient to its
// greatest pixel, the first in row-major order among equals. The result is the same from run to
// run.
OAR_API oar_status oar_roi_pool_grad(const oar_context *context, const oar_tensor *x,
                                     const oar_tensor *boxes, const oar_tensor *boxes_num,
                                     const oar_tensor *out_grad, int64_t height, int64_t width,
                                     double spatial_scale, bool padded, oar_tensor *x_grad);

// From here, `make generate` writes this file.
// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
