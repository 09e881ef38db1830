#include "args.h"
#include "ops/suppression/suppression_checks.h"

static oar_status check_attributes(const oar_yolo_box_args *args) {
    const int32_t values = args->anchors.count;
    if (values == 0 || values % 2 != 0 || values > 2 * OAR_YOLO_BOX_MOST_ANCHORS)
        return oar_fail(OAR_BAD_VALUE,
                        "anchors has %d values; it needs 1 to %d (width, height) pairs", values,
                        OAR_YOLO_BOX_MOST_ANCHORS);
    OAR_TRY(oar_check_range("class_num", args->class_num.integer, 0, INT32_MAX));
    OAR_TRY(oar_check_not_nan("conf_thresh", args->conf_thresh.real));
    OAR_TRY(oar_check_range("downsample_ratio", args->downsample_ratio.integer, 1, INT32_MAX));
    OAR_TRY(oar_check_not_nan("scale_x_y", args->scale_x_y.real));
    const double factor = oar_yolo_iou_factor(args);
    if (factor >= 0 && factor <= 1)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "iou_aware_factor is %g; it must be from 0 to 1", factor);
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_yolo_box_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(check_attributes(args));
    const int64_t anchors = args->anchors.count / 2, classes = args->class_num.integer;
    const int64_t channels = anchors * (5 + classes + args->iou_aware.integer);
    OAR_TRY(oar_check_shape("x", x,
                            OAR_SHAPE(OAR_ANY_EXTENT, channels, OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_shape("img_size", args->img_size.tensor, OAR_SHAPE(x->shape[0], 2)));
    OAR_TRY(oar_check_map_sides("x", x));
    const int64_t rows = anchors * x->shape[2] * x->shape[3];
    oar_tensor_set_shape(&outputs[0], x->dtype, OAR_SHAPE(x->shape[0], rows, 4));
    oar_tensor_set_shape(&outputs[1], x->dtype, OAR_SHAPE(x->shape[0], rows, classes));
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_FLOAT)},
    {OAR_INPUT("img_size", OAR_DTYPES_REAL)},
    {OAR_ATTRIBUTE("anchors", OAR_ARG_INTS)},
    {OAR_ATTRIBUTE("class_num", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("conf_thresh", OAR_ARG_FLOAT)},
    {OAR_ATTRIBUTE("downsample_ratio", OAR_ARG_INT)},
    {OAR_BOOL_OR("clip_bbox", true)},
    {OAR_FLOAT_OR("scale_x_y", 1)},
    {OAR_BOOL_OR("iou_aware", false)},
    {OAR_FLOAT_OR("iou_aware_factor", 0.5)},
    {OAR_OUTPUT("boxes")},
    {OAR_OUTPUT("scores")},
};

const oar_op oar_yolo_box_op = {
    .name = "yolo_box",
    .doc = "Decode the YOLO logits `x` [N, A * (5 + class_num), H, W] into boxes and scores.\n\n"
           "`img_size` is [N, 2], height first, and `anchors` holds A (width, height) pairs. With\n"
           "`iou_aware`, A more channels come first. Returns boxes [N, A * H * W, 4] and scores\n"
           "[N, A * H * W, class_num]. Both are 0 where the confidence is below `conf_thresh`.",
    OAR_PARAMS(params, 2),
    .infer = infer,
};

oar_status oar_yolo_box(const oar_context *context, const oar_tensor *x, const oar_tensor *img_size,
                        const int64_t *anchors, int32_t anchor_values, int64_t class_num,
                        double conf_thresh, int64_t downsample_ratio, bool clip_bbox,
                        double scale_x_y, bool iou_aware, double iou_aware_factor,
                        oar_tensor *boxes, oar_tensor *scores) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_tensor(img_size),
                            oar_arg_ints(anchors, anchor_values),
                            oar_arg_int(class_num),
                            oar_arg_float(conf_thresh),
                            oar_arg_int(downsample_ratio),
                            oar_arg_bool(clip_bbox),
                            oar_arg_float(scale_x_y),
                            oar_arg_bool(iou_aware),
                            oar_arg_float(iou_aware_factor),
                            oar_arg_output(boxes),
                            oar_arg_output(scores)};
    return oar_op_call(&oar_yolo_box_op, context, args);
}
