#include <float.h>

#include "ops/heads/detect/checks.h"
#include "ops/heads/detect/planning.h"
#include "ops/suppression/suppression_checks.h"

#define MAYBE(label, of_kind) OAR_ATTRIBUTE(label, of_kind), OAR_OPTIONAL
#define PRESET(member) params[offsetof(oar_detect_args, member) / sizeof(oar_arg)].preset

static const oar_param params[] = {
    {OAR_INPUTS("outputs", OAR_DETECT_DTYPES)},
    {OAR_ATTRIBUTE("head", OAR_ARG_TEXT)},
    {OAR_FLOAT_OR("score_threshold", 0.25)},
    {OAR_FLOAT_OR("iou_threshold", 0.45)},
    {OAR_INT_OR_NONE("max_detections", 300)},
    {MAYBE("input_size", OAR_ARG_INTS)},
    {OAR_INPUT("transform", OAR_DTYPE(OAR_F32)), OAR_OPTIONAL},
    {MAYBE("classes", OAR_ARG_INTS)},
    {OAR_INT_OR_NONE("max_candidates", -1)},
    {MAYBE("scales", OAR_ARG_FLOATS)},
    {MAYBE("zero_points", OAR_ARG_INTS)},
    {MAYBE("multi_label", OAR_ARG_BOOL)},
    {MAYBE("suppression", OAR_ARG_TEXT)},
    {MAYBE("num_classes", OAR_ARG_INT)},
    {MAYBE("num_extra", OAR_ARG_INT)},
    {MAYBE("layout", OAR_ARG_TEXT)},
    {MAYBE("box_coding", OAR_ARG_TEXT)},
    {MAYBE("activation", OAR_ARG_TEXT)},
    {MAYBE("strides", OAR_ARG_INTS)},
    {MAYBE("anchors", OAR_ARG_FLOATS)},
    {MAYBE("bins", OAR_ARG_INT)},
    {MAYBE("scale_xy", OAR_ARG_FLOAT)},
    {MAYBE("from_corner", OAR_ARG_BOOL)},
    {MAYBE("normalized", OAR_ARG_BOOL)},
    {MAYBE("pixel_offset", OAR_ARG_BOOL)},
    {MAYBE("by_kind", OAR_ARG_BOOL)},
    {OAR_BOOL_OR("pixel_mask", false)},
    {OAR_OUTPUT("boxes")},
    {OAR_OUTPUT("scores")},
    {OAR_OUTPUT("labels")},
    {OAR_OUTPUT("indices")},
    {OAR_OUTPUT("counts")},
};

static oar_status check_one_per_output(const char *name, oar_arg list, int outputs) {
    if (!oar_is_given(list) || list.count == outputs)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s has %d values for %d outputs", name, list.count, outputs);
}

static int64_t zero_point_of(const oar_detect_args *args, int i) {
    return oar_is_given(args->zero_points) ? args->zero_points.integers[i] : 0;
}

// Labels are whole numbers, and so are boxes in integers too wide to be quantized ones.
static bool needs_scale(const oar_reading *r, int kind, oar_dtype dtype) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int part = layout->parts[0];
    return layout->part_count > 1 || !(part == OAR_PART_LABEL || part == OAR_PART_EXTRA ||
                                       (part == OAR_PART_BOX && oar_is_wide(dtype)));
}

static oar_status check_quantization(const oar_reading *r, int level, int kind) {
    const oar_detect_args *args = r->args;
    const int i = oar_output_number(r, level, kind);
    const oar_dtype dtype = args->outputs.tensor[i].dtype;
    const bool is_float = OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT;
    if (!is_float && !oar_is_given(args->scales) && needs_scale(r, kind, dtype))
        return oar_fail(OAR_BAD_VALUE, "outputs[%d] is %s, so scales must be given", i,
                        oar_dtype_name(dtype));
    const double scale = oar_is_given(args->scales) ? args->scales.reals[i] : 1;
    const int64_t zero = zero_point_of(args, i);
    if (is_float && (scale != 1 || zero != 0))
        return oar_fail(OAR_BAD_VALUE,
                        "outputs[%d] is %s, so its scale and zero point must be 1 and 0, not %g "
                        "and %" PRId64,
                        i, oar_dtype_name(dtype), scale, zero);
    if (!(scale >= FLT_MIN && scale <= FLT_MAX))
        return oar_fail(OAR_BAD_VALUE, "scales[%d] is %g; it must be positive and finite", i,
                        scale);
    return oar_check_range("a zero point", zero, -65536, 65536);
}

// A quantization may be unable to hold the head's scores: then every cell would pass, or none.
static oar_status check_score_range(const oar_reading *r, int level) {
    const int *home = r->layout.home;
    const int kind = home[OAR_PART_OBJECTNESS] >= 0 ? home[OAR_PART_OBJECTNESS]
                     : home[OAR_PART_SCORE] >= 0    ? home[OAR_PART_SCORE]
                                                    : home[OAR_PART_CLASSES];
    const int i = oar_output_number(r, level, kind);
    const oar_dtype dtype = r->args->outputs.tensor[i].dtype;
    if (OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT)
        return OAR_OK;
    const int64_t least = dtype == OAR_I8                        ? INT8_MIN
                          : dtype == OAR_I16                     ? INT16_MIN
                          : dtype == OAR_I32 || dtype == OAR_I64 ? INT32_MIN
                                                                 : 0;
    const int64_t zero = zero_point_of(r->args, i);
    if (r->head.activation == OAR_ACTIVATION_SIGMOID && zero <= least)
        return oar_fail(OAR_BAD_VALUE,
                        "head '%.60s' takes logits, but outputs[%d] is %s with zero point %" PRId64
                        " and so never negative; scores past their sigmoid need activation 'none'",
                        r->head.name, i, oar_dtype_name(dtype), zero);
    if (r->head.activation == OAR_ACTIVATION_NONE && r->args->scales.reals[i] > 1)
        return oar_fail(OAR_BAD_VALUE,
                        "scales[%d] is %g, too coarse for scores from 0 to 1; export the model "
                        "with normalized boxes, or with its scores in a tensor of their own",
                        i, r->args->scales.reals[i]);
    return OAR_OK;
}

static oar_status check_options(const oar_detect_args *args, const oar_reading *reading) {
    OAR_TRY(oar_check_not_negative("score_threshold", args->score_threshold.real));
    OAR_TRY(oar_check_not_negative("iou_threshold", args->iou_threshold.real));
    OAR_TRY(oar_check_range("max_detections", args->max_detections.integer, -1, OAR_NMS_MOST));
    int64_t labels = reading->classes;
    if (oar_layout_has(&reading->layout, OAR_PART_LABEL))
        labels = reading->head.num_classes ? reading->head.num_classes : OAR_DETECT_MOST_LABELS;
    for (int i = 0; oar_is_given(args->classes) && i < args->classes.count; i++)
        OAR_TRY(oar_check_range("a label in classes", args->classes.integers[i], 0, labels - 1));
    OAR_TRY(check_one_per_output("scales", args->scales, args->outputs.count));
    OAR_TRY(check_one_per_output("zero_points", args->zero_points, args->outputs.count));
    for (int level = 0; level < oar_tensor_levels(reading); level++) {
        for (int kind = 0; kind < reading->kinds; kind++)
            OAR_TRY(check_quantization(reading, level, kind));
        OAR_TRY(check_score_range(reading, level));
    }
    return OAR_OK;
}

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_detect_args *args = (const void *)list;
    oar_reading reading;
    reading.args = args;
    OAR_TRY(oar_check_reading(&reading));
    OAR_TRY(check_options(args, &reading));
    const int64_t images = reading.images, most = oar_result_rows(&reading);
    if (args->transform.tensor)
        OAR_TRY(oar_check_shape("transform", args->transform.tensor,
                                OAR_SHAPE(images, OAR_TRANSFORM_COLUMNS)));
    oar_tensor_set_shape(&outputs[0], OAR_F32, OAR_SHAPE(images, most, 4));
    oar_tensor_set_shape(&outputs[1], OAR_F32, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[2], OAR_I64, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[3], OAR_I64, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[4], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}

const oar_op oar_detect_op = {
    .name = "detect",
    .doc = "From a detector's raw outputs to its boxes, scores, labels, cells and counts.\n\n"
           "`head` names a preset, whose fields `multi_label` to `by_kind` replace.\n"
           "With a `layout` they describe a head of their own, and `head` only names it.",
    OAR_PARAMS(params, 5),
    .infer = infer,
};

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
