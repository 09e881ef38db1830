// The family's typed calls.
#include <oarlock/heads.h>

#include "ops/describe.h"
#include "ops/heads/detect/heads.h"

oar_status oar_yolo_box_post(const oar_context *context, const oar_yolo_level levels[3],
                             const oar_tensor *image_shape, const oar_tensor *image_scale,
                             int64_t class_num, double conf_thresh, bool clip_bbox,
                             double scale_x_y, double nms_threshold, oar_tensor *out,
                             oar_tensor *nms_rois_num) {
    const oar_yolo_level none[3] = {0}, *l = levels ? levels : none;
    const oar_arg args[] = {oar_arg_tensor(l[0].boxes),
                            oar_arg_tensor(l[1].boxes),
                            oar_arg_tensor(l[2].boxes),
                            oar_arg_tensor(image_shape),
                            oar_arg_tensor(image_scale),
                            oar_arg_ints(l[0].anchors, l[0].anchor_values),
                            oar_arg_ints(l[1].anchors, l[1].anchor_values),
                            oar_arg_ints(l[2].anchors, l[2].anchor_values),
                            oar_arg_int(class_num),
                            oar_arg_float(conf_thresh),
                            oar_arg_int(l[0].downsample_ratio),
                            oar_arg_int(l[1].downsample_ratio),
                            oar_arg_int(l[2].downsample_ratio),
                            oar_arg_bool(clip_bbox),
                            oar_arg_float(scale_x_y),
                            oar_arg_float(nms_threshold),
                            oar_arg_output(out),
                            oar_arg_output(nms_rois_num)};
    return oar_op_call(&oar_yolo_box_post_op, context, args);
}

#define PRESET(member) OAR_PARAM_OF(detect, member).preset

oar_detect_options oar_detect_defaults(void) {
    return (oar_detect_options){PRESET(score_threshold).real, PRESET(iou_threshold).real,
                                PRESET(max_detections).integer, PRESET(max_candidates).integer};
}

static oar_arg ints_or_absent(const int64_t *values, int32_t count) {
    return values ? oar_arg_ints(values, count) : oar_arg_absent();
}

oar_status oar_detect(const oar_context *context, const oar_tensor *outputs, int32_t output_count,
                      const oar_head *head, const oar_detect_options *options,
                      oar_detections *detections) {
    if (!head) {
        const oar_status status = oar_refuse_head(NULL);
        return oar_fail(status, "detect: %s", oar_last_error());
    }
    if (!head->layout || !detections)
        return oar_fail(OAR_BAD_VALUE, "detect: %s is NULL",
                        !head->layout ? "the head's layout" : "detections");
    const oar_detect_options o = options ? *options : oar_detect_defaults();
    const oar_detect_args args = {
        .outputs = oar_arg_tensors(outputs, output_count),
        .head = oar_arg_text(head->name ? head->name : "custom"),
        .score_threshold = oar_arg_float(o.score_threshold),
        .iou_threshold = oar_arg_float(o.iou_threshold),
        .max_detections = oar_arg_int(o.max_detections),
        .input_size = ints_or_absent(o.input_size[0] || o.input_size[1] ? o.input_size : NULL, 2),
        .transform = oar_arg_tensor(o.transform),
        .classes = ints_or_absent(o.classes, o.class_count),
        .max_candidates = oar_arg_int(o.max_candidates),
        .scales = o.scales ? oar_arg_floats(o.scales, output_count) : oar_arg_absent(),
        .zero_points = ints_or_absent(o.zero_points, output_count),
        .multi_label = oar_arg_bool(head->multi_label),
        .suppression = oar_arg_text(oar_suppression_name(head->suppression)),
        .num_classes = oar_arg_int(head->num_classes),
        .num_extra = oar_arg_int(head->num_extra),
        .layout = oar_arg_text(head->layout),
        .box_coding = oar_arg_text(oar_box_coding_name(head->box_coding)),
        .activation = oar_arg_text(oar_activation_name(head->activation)),
        .strides = oar_arg_ints(head->strides, head->level_count),
        .anchors = oar_arg_floats(head->anchors, head->anchor_values),
        .bins = oar_arg_int(head->bins),
        .scale_xy = oar_arg_float(head->scale_xy),
        .from_corner = oar_arg_bool(head->from_corner),
        .normalized = oar_arg_bool(head->normalized),
        .pixel_offset = oar_arg_bool(head->pixel_offset),
        .by_kind = oar_arg_bool(head->by_kind),
        .pixel_mask = oar_arg_bool(o.pixel_mask),
        .boxes = oar_arg_output(&detections->boxes),
        .scores = oar_arg_output(&detections->scores),
        .labels = oar_arg_output(&detections->labels),
        .indices = oar_arg_output(&detections->indices),
        .counts = oar_arg_output(&detections->counts),
    };
    return oar_op_call(&oar_detect_op, context, (const oar_arg *)&args);
}

// From here, `make generate` writes this file.

oar_status oar_yolo_box_head(const oar_context *context, const oar_tensor *x,
                             const int64_t *anchors, int32_t anchors_count, int64_t class_num,
                             oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(anchors, anchors_count),
                            oar_arg_int(class_num), oar_arg_output(out)};
    return oar_op_call(&oar_yolo_box_head_op, context, args);
}

oar_status oar_yolo_box(const oar_context *context, const oar_tensor *x, const oar_tensor *img_size,
                        const int64_t *anchors, int32_t anchors_count, int64_t class_num,
                        double conf_thresh, int64_t downsample_ratio, bool clip_bbox,
                        double scale_x_y, bool iou_aware, double iou_aware_factor,
                        oar_tensor *boxes, oar_tensor *scores) {
    const oar_arg args[] = {oar_arg_tensor(x),
                            oar_arg_tensor(img_size),
                            oar_arg_ints(anchors, anchors_count),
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

// End of the generated part.
