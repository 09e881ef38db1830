#include "ops/roi/pooling_shape.h"

#include "ops/roi/geometry.h"

oar_status oar_roi_infer_pooled(const oar_tensor *x, const oar_tensor *boxes,
                                const oar_tensor *boxes_num, const oar_arg *output_size,
                                double spatial_scale, oar_tensor *pooled) {
    OAR_TRY(oar_check_shape(
        "x", x, OAR_SHAPE(OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_range("the batch size of x", x->shape[0], 0, INT32_MAX));
    OAR_TRY(oar_check_range("the height of x", x->shape[2], 0, OAR_ROI_MAX_EXTENT));
    OAR_TRY(oar_check_range("the width of x", x->shape[3], 0, OAR_ROI_MAX_EXTENT));
    OAR_TRY(oar_check_shape("boxes", boxes, OAR_SHAPE(OAR_ANY_EXTENT, boxes_num ? 4 : 5)));
    OAR_TRY(oar_check_range("the number of boxes", boxes->shape[0], 0, INT32_MAX));
    if (boxes_num)
        OAR_TRY(oar_check_shape("boxes_num", boxes_num, OAR_SHAPE(x->shape[0])));
    if (output_size->count != 1 && output_size->count != 2)
        return oar_fail(OAR_BAD_VALUE,
                        "output_size has %d values; it needs one, or (height, width)",
                        output_size->count);
    const int64_t height = output_size->integers[0];
    const int64_t width = output_size->integers[output_size->count - 1];
    OAR_TRY(oar_check_range("output_size", height, 1, OAR_ROI_MAX_BINS));
    OAR_TRY(oar_check_range("output_size", width, 1, OAR_ROI_MAX_BINS));
    if (!isfinite(spatial_scale))
        return oar_fail(OAR_BAD_VALUE, "spatial_scale is %g; it must be finite", spatial_scale);
    oar_tensor_set_shape(pooled, x->dtype, OAR_SHAPE(boxes->shape[0], x->shape[1], height, width));
    return OAR_OK;
}

oar_status oar_roi_infer_gradient(const oar_tensor *x, const oar_tensor *boxes,
                                  const oar_tensor *boxes_num, const oar_tensor *out_grad,
                                  const oar_arg *output_size, double spatial_scale,
                                  oar_tensor *x_grad) {
    oar_tensor pooled = {0};
    OAR_TRY(oar_roi_infer_pooled(x, boxes, boxes_num, output_size, spatial_scale, &pooled));
    OAR_TRY(oar_check_shape("out_grad", out_grad, pooled.rank, pooled.shape));
    oar_tensor_set_shape(x_grad, x->dtype, x->rank, x->shape);
    return OAR_OK;
}
