#include "args.h"
#include "ops/suppression/suppression_checks.h"

static const oar_param params[] = {
    {OAR_REALS("boxes0", 0)},
    {OAR_REALS("boxes1", 0)},
    {OAR_REALS("boxes2", 0)},
    {OAR_INPUT("image_shape", OAR_DTYPES_REAL)},
    {OAR_INPUT("image_scale", OAR_DTYPES_REAL)},
    {OAR_ATTRIBUTE("anchors0", OAR_ARG_INTS)},
    {OAR_ATTRIBUTE("anchors1", OAR_ARG_INTS)},
    {OAR_ATTRIBUTE("anchors2", OAR_ARG_INTS)},
    {OAR_ATTRIBUTE("class_num", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("conf_thresh", OAR_ARG_FLOAT)},
    {OAR_ATTRIBUTE("downsample_ratio0", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("downsample_ratio1", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("downsample_ratio2", OAR_ARG_INT)},
    {OAR_ATTRIBUTE("clip_bbox", OAR_ARG_BOOL)},
    {OAR_ATTRIBUTE("scale_x_y", OAR_ARG_FLOAT)},
    {OAR_ATTRIBUTE("nms_threshold", OAR_ARG_FLOAT)},
    {OAR_OUTPUT("out"), .counted_by = "nms_rois_num"},
    {OAR_OUTPUT("nms_rois_num")},
};

static const char *name_of(const oar_yolo_box_post_args *args, const oar_arg *arg) {
    return params[arg - (const oar_arg *)args].name;
}

static oar_status check_level(const oar_yolo_box_post_args *args, int level) {
    const oar_arg *boxes = &args->boxes[level], *anchors = &args->anchors[level];
    const oar_arg *ratio = &args->downsample_ratio[level];
    if (anchors->count == 0 || anchors->count % 2 != 0 ||
        anchors->count > 2 * OAR_YOLO_POST_MOST_ANCHORS)
        return oar_fail(OAR_BAD_VALUE, "%s has %d values; it needs 1 to %d (width, height) pairs",
                        name_of(args, anchors), anchors->count, OAR_YOLO_POST_MOST_ANCHORS);
    OAR_TRY(oar_check_shape(name_of(args, boxes), boxes->tensor,
                            OAR_SHAPE(args->image_shape.tensor->shape[0],
                                      anchors->count / 2 * (5 + args->class_num.integer),
                                      OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_map_sides(name_of(args, boxes), boxes->tensor));
    OAR_TRY(oar_check_range("the number of cells per anchor",
                            oar_tensor_extent(boxes->tensor, 2, 4), 0, OAR_NMS_MOST));
    return oar_check_range(name_of(args, ratio), ratio->integer, 1, INT32_MAX);
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_yolo_box_post_args *args = (const void *)list;
    const oar_dtype dtype = args->boxes[0].tensor->dtype;
    OAR_TRY(oar_check_shape("image_shape", args->image_shape.tensor, OAR_SHAPE(OAR_ANY_EXTENT, 2)));
    const int64_t images = args->image_shape.tensor->shape[0];
    OAR_TRY(oar_check_shape("image_scale", args->image_scale.tensor, OAR_SHAPE(images, 2)));
    OAR_TRY(oar_check_range("class_num", args->class_num.integer, 0, INT32_MAX));
    OAR_TRY(oar_check_classes("class_num", args->class_num.integer, dtype));
    for (int level = 0; level < OAR_YOLO_POST_LEVELS; level++)
        OAR_TRY(check_level(args, level));
    const int64_t cells = oar_yolo_post_cells(args);
    OAR_TRY(oar_check_range("the number of cells per image", cells, 0, OAR_NMS_MOST));
    OAR_TRY(oar_check_not_nan("conf_thresh", args->conf_thresh.real));
    OAR_TRY(oar_check_not_nan("scale_x_y", args->scale_x_y.real));
    OAR_TRY(oar_check_not_negative("nms_threshold", args->nms_threshold.real));
    oar_tensor_set_shape(&outputs[0], dtype, OAR_SHAPE(images * cells, 6));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}

const oar_op oar_yolo_box_post_op = {
    .name = "yolo_box_post",
    .doc = "Detections from three maps that `yolo_box_head` has activated.\n\n"
           "Each cell whose objectness is at least `conf_thresh` is decoded into an image of\n"
           "`image_shape` / `image_scale` (both [N, 2], height first) and given its best class.\n"
           "Greedy NMS then runs per class. Returns rows of (label, objectness, box) by image and\n"
           "class, and the rows per image.",
    OAR_PARAMS(params, 2),
    .infer = infer,
};

oar_status oar_yolo_box_post(const oar_context *context, const oar_yolo_level levels[3],
                             const oar_tensor *image_shape, const oar_tensor *image_scale,
                             int64_t class_num, double conf_thresh, bool clip_bbox,
                             double scale_x_y, double nms_threshold, oar_tensor *out,
                             oar_tensor *nms_rois_num) {
    oar_yolo_box_post_args args = {
        .image_shape = oar_arg_tensor(image_shape),
        .image_scale = oar_arg_tensor(image_scale),
        .class_num = oar_arg_int(class_num),
        .conf_thresh = oar_arg_float(conf_thresh),
        .clip_bbox = oar_arg_bool(clip_bbox),
        .scale_x_y = oar_arg_float(scale_x_y),
        .nms_threshold = oar_arg_float(nms_threshold),
        .out = oar_arg_output(out),
        .nms_rois_num = oar_arg_output(nms_rois_num),
    };
    for (int level = 0; levels && level < OAR_YOLO_POST_LEVELS; level++) {
        args.boxes[level] = oar_arg_tensor(levels[level].boxes);
        args.anchors[level] = oar_arg_ints(levels[level].anchors, levels[level].anchor_values);
        args.downsample_ratio[level] = oar_arg_int(levels[level].downsample_ratio);
    }
    return oar_op_call(&oar_yolo_box_post_op, context, (const oar_arg *)&args);
}
