// The family's argument checks and CPU kernels.
#include "ops/describe.h"
#include "ops/roi/args.h"
#include "ops/roi/geometry.h"
#include "ops/roi/pooling_cpu.h"

// Gives `pooled` the dtype and shape of the forward result.
static oar_status infer_pooled(const oar_tensor *x, const oar_tensor *boxes,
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

static oar_status check_gradient(const oar_tensor *x, const oar_tensor *boxes,
                                 const oar_tensor *boxes_num, const oar_tensor *out_grad,
                                 const oar_arg *output_size, double spatial_scale) {
    oar_tensor pooled = {0};
    OAR_TRY(infer_pooled(x, boxes, boxes_num, output_size, spatial_scale, &pooled));
    return oar_check_shape("out_grad", out_grad, pooled.rank, pooled.shape);
}

oar_status oar_roi_align_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roi_align_args *args = (const void *)list;
    return infer_pooled(args->x.tensor, args->boxes.tensor, args->boxes_num.tensor,
                        &args->output_size, args->spatial_scale.real, outputs);
}

static oar_status run_roi_align(const oar_call *call) {
    oar_roi_pooling pooling = oar_roi_align_pooling(call);
    return oar_roi_pool_on_cpu(call, &pooling);
}

const oar_kernel oar_roi_align_cpu_kernels[] = {
    {"roi_align", "roi_align_simd", run_roi_align, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_roi_align_args, x) | OAR_STRIDED(oar_roi_align_args, out)},
    {0},
};

oar_status oar_roi_pool_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roi_pool_args *args = (const void *)list;
    return infer_pooled(args->x.tensor, args->boxes.tensor, args->boxes_num.tensor,
                        &args->output_size, args->spatial_scale.real, outputs);
}

static oar_status run_roi_pool(const oar_call *call) {
    oar_roi_pooling pooling = oar_roi_pool_pooling(call);
    return oar_roi_pool_on_cpu(call, &pooling);
}

const oar_kernel oar_roi_pool_cpu_kernels[] = {
    {"roi_pool", "roi_pool_simd", run_roi_pool, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_roi_pool_args, x) | OAR_STRIDED(oar_roi_pool_args, out)},
    {0},
};

oar_status oar_roi_align_grad_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roi_align_grad_args *args = (const void *)list;
    return check_gradient(args->x.tensor, args->boxes.tensor, args->boxes_num.tensor,
                          args->out_grad.tensor, &args->output_size, args->spatial_scale.real);
}

oar_status oar_roi_pool_grad_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roi_pool_grad_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(check_gradient(x, args->boxes.tensor, args->boxes_num.tensor, args->out_grad.tensor,
                           &args->output_size, args->spatial_scale.real));
    return oar_check_range("the height times the width of x", oar_tensor_extent(x, 2, 4), 0,
                           INT32_MAX);
}
