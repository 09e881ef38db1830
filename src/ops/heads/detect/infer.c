// Checks detect's arguments: first the head, then whether the outputs fit it, and then the options.
#include <float.h>

#include "ops/describe.h"
#include "ops/heads/detect/planning.h"

static oar_status check_choice(const char *name, oar_arg text, int choice, const char *const *names,
                               int count) {
    if (choice < count)
        return OAR_OK;
    oar_text list = {""};
    for (int i = 0; i < count; i++)
        oar_append(list.text, sizeof list.text, "%s%s", i ? ", " : "", names[i]);
    return oar_fail(OAR_BAD_VALUE, "%s is '%.60s'; it must be one of %s", name, text.text,
                    list.text);
}

static oar_status check_names(const oar_detect_args *args, const oar_head *head) {
    if (!head->layout)
        return oar_refuse_head(head->name);
    OAR_TRY(check_choice("box_coding", args->box_coding, head->box_coding, oar_box_coding_names,
                         OAR_BOX_CODING_COUNT));
    OAR_TRY(check_choice("activation", args->activation, head->activation, oar_activation_names,
                         OAR_ACTIVATION_COUNT));
    return check_choice("suppression", args->suppression, head->suppression, oar_suppression_names,
                        OAR_SUPPRESSION_COUNT);
}

static oar_status check_grid(const oar_head *head) {
    OAR_TRY(oar_check_range("the number of strides", head->level_count,
                            oar_has_grid(head->box_coding), OAR_DETECT_MOST_LEVELS));
    for (int i = 0; i < head->level_count; i++)
        OAR_TRY(oar_check_range("a stride", head->strides[i], 1, OAR_DETECT_MOST_SIDE));
    if (!oar_has_anchors(head->box_coding))
        return OAR_OK;
    if (head->anchor_values == 0 || head->anchor_values % (2 * head->level_count) != 0 ||
        head->anchor_values > 2 * OAR_DETECT_MOST_ANCHORS)
        return oar_fail(OAR_BAD_VALUE,
                        "anchors has %d values; each of %d levels needs the same number of (width, "
                        "height) pairs, up to %d in all",
                        head->anchor_values, head->level_count, OAR_DETECT_MOST_ANCHORS);
    for (int i = 0; i < head->anchor_values; i++)
        if (!(head->anchors[i] > 0 && head->anchors[i] <= OAR_DETECT_MOST_SIDE))
            return oar_fail(OAR_BAD_VALUE, "anchors holds %g, which is no size", head->anchors[i]);
    if (!(head->scale_xy >= 0 && head->scale_xy <= OAR_DETECT_MOST_SIDE))
        return oar_fail(OAR_BAD_VALUE, "scale_xy is %g, which is no scale", head->scale_xy);
    return OAR_OK;
}

// NULL, or how the head's fields disagree.
static const char *contradiction(const oar_head *head, const oar_layout *layout) {
    if (head->bins > 1 && head->box_coding != OAR_BOX_DISTANCES)
        return "has bins, which only the distances coding takes";
    if (head->normalized && oar_has_grid(head->box_coding))
        return "is normalized, which only corners and centres can be";
    if (head->num_extra > 0 && !oar_layout_has(layout, OAR_PART_EXTRA))
        return "has no extra in its layout, so num_extra must be 0";
    if (head->activation == OAR_ACTIVATION_SOFTMAX &&
        (oar_layout_has(layout, OAR_PART_OBJECTNESS) || oar_layout_has(layout, OAR_PART_LABEL)))
        return "has a softmax, which goes with neither objectness nor label";
    return NULL;
}

static oar_status check_head(oar_reading *r) {
    const oar_head *head = &r->head;
    OAR_TRY(check_names(r->args, head));
    const char *fault = oar_parse_layout(head->layout, &r->layout);
    if (fault)
        return oar_fail(OAR_BAD_VALUE, "layout '%.200s' %s", head->layout, fault);
    OAR_TRY(oar_check_range("bins", head->bins, 0, OAR_DETECT_MOST_BINS));
    OAR_TRY(oar_check_range("num_classes", head->num_classes, 0, OAR_DETECT_MOST_LABELS));
    OAR_TRY(oar_check_range("num_extra", head->num_extra, 0, INT32_MAX));
    OAR_TRY(check_grid(head));
    fault = contradiction(head, &r->layout);
    return fault ? oar_fail(OAR_BAD_VALUE, "head '%.60s' %s", head->name, fault) : OAR_OK;
}

static oar_status check_input_size(const oar_reading *r) {
    const oar_arg size = r->args->input_size;
    if (oar_is_given(size)) {
        if (size.count < 1 || size.count > 2)
            return oar_fail(OAR_BAD_VALUE,
                            "input_size must be (height, width) or one number, not %s",
                            oar_format_ints(size.integers, size.count).text);
        OAR_TRY(oar_check_range("input_size's height", oar_input_side(size, 0), 1,
                                OAR_DETECT_MOST_SIDE));
        return oar_check_range("input_size's width", oar_input_side(size, 1), 1,
                               OAR_DETECT_MOST_SIDE);
    }
    return oar_is_flat(r) && oar_has_grid(r->head.box_coding)
               ? oar_fail(OAR_BAD_VALUE, "head '%.60s' needs input_size to place its cells",
                          r->head.name)
               : OAR_OK;
}

// Fractions are of the input, or under a pixel mask of the picture that the transform describes.
static oar_status check_fractions(const oar_reading *r) {
    const bool masked = r->args->pixel_mask.integer, transformed = r->args->transform.tensor;
    if (masked && !r->head.normalized)
        return oar_fail(OAR_BAD_VALUE,
                        "pixel_mask is true, but the boxes of head '%.60s' are no fractions",
                        r->head.name);
    if (masked && !transformed)
        return oar_fail(OAR_BAD_VALUE, "pixel_mask is true, which needs transform");
    if (!r->head.normalized || oar_is_given(r->args->input_size))
        return OAR_OK;
    const char *purpose = transformed && !masked ? "apply transform"
                          : r->head.pixel_offset ? "count pixels"
                                                 : NULL;
    return purpose ? oar_fail(OAR_BAD_VALUE, "head '%.60s' needs input_size to %s", r->head.name,
                              purpose)
                   : OAR_OK;
}

// What to give if the surplus outputs are further levels.
static const char *advice_on_levels(const oar_reading *r) {
    if (!oar_has_grid(r->head.box_coding) || r->args->outputs.count <= r->levels * r->kinds)
        return "";
    return oar_has_anchors(r->head.box_coding)
               ? "; for more levels, give the head the model's anchors and strides"
               : "; for more levels, give the model's input_size, or give the head its strides";
}

static oar_status refuse_count(const oar_reading *r) {
    const oar_arg outputs = r->args->outputs;
    oar_text given = {""}, levels = {""};
    for (int i = 0; i < outputs.count; i++)
        oar_append(given.text, sizeof given.text, " %s", oar_format_shape(&outputs.tensor[i]).text);
    if (r->levels > 1)
        oar_append(levels.text, sizeof levels.text, " for each of %d levels%s", r->levels,
                   oar_is_flat(r) ? " or for all together" : "");
    if (r->head.num_classes > 0)
        oar_append(levels.text, sizeof levels.text, " with %" PRId64 " classes",
                   r->head.num_classes);
    const oar_arg size = r->args->input_size;
    if (r->head.level_count > 0 && oar_is_given(size))
        oar_append(levels.text, sizeof levels.text, " at input_size %s",
                   oar_format_ints(size.integers, size.count).text);
    return oar_fail(OAR_BAD_VALUE,
                    "head '%.60s' takes outputs of shape %.200s%s, not these %d:%s%s", r->head.name,
                    r->head.layout, levels.text, outputs.count, given.text, advice_on_levels(r));
}

// `detail` follows the shape as the layout writes it.
static oar_status refuse_shape(const oar_reading *r, int level, int kind, const char *detail) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int number = oar_output_number(r, level, kind);
    return oar_fail(OAR_BAD_VALUE, "for head '%.60s', outputs[%d] must have shape %.*s%s, not %s",
                    r->head.name, number, layout->length, layout->text, detail,
                    oar_format_shape(&r->args->outputs.tensor[number]).text);
}

static oar_status check_rank(const oar_reading *r, int level, int kind) {
    return oar_has_rank(r, kind, oar_output_of(r, level, kind)) ? OAR_OK
                                                                : refuse_shape(r, level, kind, "");
}

static oar_status check_shape(const oar_reading *r, int level, int kind) {
    const oar_tensor *output = oar_output_of(r, level, kind);
    if (!oar_is_flat(r) && oar_anchors_along_n(r, kind) > 1)
        return oar_fail(OAR_BAD_VALUE, "layout '%.200s' lacks an A for %d anchors per cell",
                        r->head.layout, r->anchors);
    if (oar_has_shape(r, level, kind, output))
        return OAR_OK;
    int64_t shape[OAR_AXES];
    for (int axis = 0; axis < OAR_AXES; axis++) {
        const int position = oar_axis_position(r, kind, output, axis);
        const bool any = axis == OAR_AXIS_CHANNELS && oar_is_all_extra(&r->layout.tensors[kind]);
        if (position >= 0)
            shape[position] =
                any ? output->shape[position] : oar_wanted_extent(r, level, kind, axis);
    }
    oar_text detail = {""};
    oar_append(detail.text, sizeof detail.text, " = %s", oar_format_ints(shape, output->rank).text);
    const oar_arg size = r->args->input_size;
    if (oar_has_grid(r->head.box_coding) && oar_is_given(size))
        oar_append(detail.text, sizeof detail.text, " at input_size %s",
                   oar_format_ints(size.integers, size.count).text);
    return refuse_shape(r, level, kind, detail.text);
}

static oar_status refuse_channels(const oar_reading *r) {
    const int kind = r->layout.home[OAR_PART_CLASSES];
    oar_text detail = {""};
    oar_append(detail.text, sizeof detail.text, " with at least %" PRId64 " channels",
               oar_anchors_in_channels(r, kind) *
                   (oar_channels_before(r, kind, OAR_PARTS) - r->classes + 1));
    return refuse_shape(r, 0, kind, detail.text);
}

static oar_status refuse_cells(const oar_reading *r) {
    const oar_arg size = r->args->input_size;
    const oar_tensor *output = oar_output_of(r, 0, 0);
    oar_text detail = {""};
    oar_append(detail.text, sizeof detail.text, " with N = %" PRId64 "%s at input_size %s",
               oar_grid_cells(size, r->head.strides, r->head.level_count),
               oar_layout_has(&r->layout, OAR_PART_OBJECTNESS) ? " for each anchor" : "",
               oar_format_ints(size.integers, size.count).text);
    const oar_status status = refuse_shape(r, 0, 0, detail.text);
    if (oar_cells_suit_input(r, oar_extent_of(r, 0, output, OAR_AXIS_CHANNELS)))
        return oar_fail(status, "%s, which is probably transposed", oar_last_error());
    if (output->shape[output->rank - 1] == 6 + r->head.num_extra)
        return oar_fail(status, "%s, which fits head 'end2end'", oar_last_error());
    return status;
}

static oar_status check_each_output(const oar_reading *r,
                                    oar_status (*check)(const oar_reading *, int level, int kind)) {
    for (int level = 0; level < oar_tensor_levels(r); level++)
        for (int kind = 0; kind < r->kinds; kind++)
            OAR_TRY(check(r, level, kind));
    return OAR_OK;
}

// Says why the outputs do not fit as they are listed.
static oar_status refuse_outputs(oar_reading *r) {
    if (!oar_group_outputs(r))
        return refuse_count(r);
    OAR_TRY(check_each_output(r, check_rank));
    oar_measure_outputs(r);
    if (r->classes < 1)
        return refuse_channels(r);
    OAR_TRY(check_each_output(r, check_shape));
    if (!oar_cells_suit_input(r, r->columns[0]))
        return refuse_cells(r);
    return oar_fail(OAR_BAD_VALUE,
                    "head '%.60s' needs float scores, or else scales, beside its labels",
                    r->head.name);
}

static oar_text describe(const oar_reading *r) {
    oar_text words = {""};
    for (int kind = 0; kind < r->kinds; kind++) {
        const oar_tensor_layout *layout = &r->layout.tensors[kind];
        int64_t numbers[OAR_DETECT_MOST_LEVELS];
        for (int level = 0; level < oar_tensor_levels(r); level++)
            numbers[level] = r->numbers[level][kind];
        oar_append(words.text, sizeof words.text, "%soutputs%s as %.*s", kind ? " and " : "",
                   oar_format_ints(numbers, oar_tensor_levels(r)).text, layout->length,
                   layout->text);
    }
    if (oar_layout_has(&r->layout, OAR_PART_CLASSES))
        oar_append(words.text, sizeof words.text, " with %" PRId64 " classes", r->classes);
    if (oar_has_grid(r->head.box_coding))
        oar_append(words.text, sizeof words.text, " at strides %s",
                   oar_format_ints(r->head.strides, r->levels).text);
    return words;
}

static oar_status refuse_both(const oar_reading *first, const oar_reading *second) {
    return oar_fail(OAR_BAD_VALUE,
                    "head '%.60s' can read outputs in two ways: %s, or %s; pass only those that it "
                    "needs, in its order%s",
                    first->head.name, describe(first).text, describe(second).text,
                    first->classes != second->classes ? ", or set num_classes"
                    : first->head.level_count > 0 && !oar_is_given(first->args->input_size)
                        ? ", or set input_size"
                        : "");
}

// Fills in all of `r` from its `args`.
static oar_status check_reading(oar_reading *r) {
    r->preset = oar_preset_named(r->args->head.text);
    r->head = oar_head_of(r->args, r->preset);
    OAR_TRY(check_head(r));
    OAR_TRY(check_input_size(r));
    oar_reading second;
    const int readings = oar_match_outputs(r, &second);
    if (readings != 1)
        return readings == 2 ? refuse_both(r, &second) : refuse_outputs(r);
    OAR_TRY(check_fractions(r));
    OAR_TRY(oar_check_range("the number of classes", r->classes, 1, OAR_DETECT_MOST_LABELS));
    return oar_check_range("the number of cells per image",
                           oar_positions(r, 0, r->levels) * r->anchors, 0,
                           OAR_NMS_MOST >> oar_label_bits(r->classes));
}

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

oar_status oar_detect_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_detect_args *args = (const void *)list;
    oar_reading reading;
    reading.args = args;
    OAR_TRY(check_reading(&reading));
    OAR_TRY(check_options(args, &reading));
    const int64_t images = reading.images, most = oar_result_rows(&reading);
    const oar_tensor *transform = args->transform.tensor;
    if (transform && transform->rank == 1 && images == 1)
        OAR_TRY(oar_check_shape("transform", transform, OAR_SHAPE(OAR_TRANSFORM_COLUMNS)));
    else if (transform)
        OAR_TRY(oar_check_shape("transform", transform, OAR_SHAPE(images, OAR_TRANSFORM_COLUMNS)));
    oar_tensor_set_shape(&outputs[0], OAR_F32, OAR_SHAPE(images, most, 4));
    oar_tensor_set_shape(&outputs[1], OAR_F32, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[2], OAR_I64, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[3], OAR_I64, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[4], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}
