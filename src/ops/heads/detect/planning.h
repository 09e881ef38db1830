// From arguments that shape inference has accepted to a plan.
#pragma once

#include "ops/heads/detect/excess.h"
#include "ops/heads/detect/matching.h"

static inline int32_t oar_label_bits(int64_t classes) {
    return classes > 1 ? 64 - __builtin_clzll((uint64_t)classes - 1) : 0;
}

static inline int64_t oar_stride_bytes(const oar_reading *r, int kind, const oar_tensor *output,
                                       int axis) {
    const int position = oar_axis_position(r, kind, output, axis);
    if (position < 0 || output->shape[position] <= 1 || oar_tensor_count(output) == 0)
        return 0;
    return output->strides[position] * oar_dtype_size(output->dtype);
}

// `before` counts the positions of earlier levels' grids.
static inline oar_field oar_field_of(const oar_reading *r, int level, int part, int64_t before) {
    oar_field field = {NULL};
    const int kind = r->layout.home[part];
    if (kind < 0)
        return field;
    const int number = oar_output_number(r, level, kind);
    const oar_tensor *output = &r->args->outputs.tensor[number];
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const bool flat = oar_is_flat(r);
    field.image = oar_stride_bytes(r, kind, output, OAR_AXIS_B);
    field.channel = oar_stride_bytes(r, kind, output, OAR_AXIS_CHANNELS);
    field.column = oar_stride_bytes(r, kind, output, flat ? OAR_AXIS_N : OAR_AXIS_W);
    field.row =
        flat ? field.column * r->columns[level] : oar_stride_bytes(r, kind, output, OAR_AXIS_H);
    field.anchor = oar_anchors_along_n(r, kind) > 1 ? field.row * r->rows[level]
                   : layout->anchors_in_channels
                       ? field.channel * oar_channels_before(r, kind, OAR_PARTS)
                       : oar_stride_bytes(r, kind, output, OAR_AXIS_A);
    const int64_t start = field.channel * oar_channels_before(r, kind, part) +
                          (r->joined ? before * oar_anchors_along_n(r, kind) * field.column : 0);
    field.data = (const char *)((uintptr_t)oar_tensor_data(output) + (uintptr_t)start);
    field.dtype = output->dtype == OAR_BOOL ? OAR_U8 : output->dtype;
    field.scale = oar_is_given(r->args->scales) ? (float)r->args->scales.reals[number] : 1;
    if (oar_is_given(r->args->zero_points))
        field.zero_point = (float)r->args->zero_points.integers[number];
    return field;
}

static inline void oar_plan_levels(const oar_reading *r, oar_detect_plan *plan) {
    int64_t before = 0;
    int listed[OAR_DETECT_MOST_LEVELS] = {0};
    for (int i = 0; i < r->levels; i++)
        listed[oar_level_place(r, i)] = i;
    for (int place = 0; place < r->levels; place++) {
        const int i = listed[place];
        oar_level *level = &plan->levels[place];
        level->box = oar_field_of(r, i, OAR_PART_BOX, before);
        level->objectness = oar_field_of(r, i, OAR_PART_OBJECTNESS, before);
        level->scores =
            oar_field_of(r, i, plan->labelled ? OAR_PART_SCORE : OAR_PART_CLASSES, before);
        level->label = oar_field_of(r, i, OAR_PART_LABEL, before);
        level->first = (int32_t)(before * r->anchors);
        level->rows = (int32_t)r->rows[i];
        level->columns = (int32_t)r->columns[i];
        level->first_anchor = i * r->anchors;
        level->stride = oar_has_grid(r->head.box_coding) ? (float)r->head.strides[i] : 1;
        before += r->rows[i] * r->columns[i];
    }
    plan->level_count = r->levels;
    plan->anchors = r->anchors;
    plan->cells = (int32_t)(before * r->anchors);
    for (int i = 0; i < 2 * r->levels * r->anchors; i++)
        plan->anchor_sizes[i / 2][i % 2] =
            oar_has_anchors(r->head.box_coding) ? (float)r->head.anchors[i] : 1;
}

static inline oar_box_rule oar_box_rule_of(const oar_head *head, oar_arg input_size) {
    const bool scaled = head->normalized && oar_is_given(input_size);
    const float usual_scale = head->box_coding == OAR_BOX_ANCHOR_SQUARE ? 2 : 1;
    const oar_box_rule rule = {head->box_coding,
                               head->activation == OAR_ACTIVATION_NONE,
                               (int32_t)oar_max_i64(head->bins, 1),
                               head->scale_xy == 0 ? usual_scale : (float)head->scale_xy,
                               head->from_corner ? 0 : 0.5F,
                               scaled ? (float)oar_input_side(input_size, 1) : 1,
                               scaled ? (float)oar_input_side(input_size, 0) : 1};
    return rule;
}

static inline bool oar_is_multi_label(const oar_reading *r) {
    return r->head.multi_label && r->classes > 1;
}

static inline int64_t oar_most_candidates(const oar_reading *r) {
    return oar_positions(r, 0, r->levels) * r->anchors * (oar_is_multi_label(r) ? r->classes : 1);
}

// Without a limit, the result has a row for every candidate that could be ranked.
static inline int64_t oar_result_rows(const oar_reading *r) {
    const int64_t most = r->args->max_detections.integer;
    return most >= 0 ? most : oar_limited(oar_most_candidates(r), r->args->max_candidates.integer);
}

static inline void oar_plan_limits(const oar_reading *r, oar_detect_plan *plan) {
    const oar_detect_args *args = r->args;
    plan->suppression =
        (float)args->iou_threshold.real >= 1 ? OAR_SUPPRESS_NONE : r->head.suppression;
    plan->max_detections = oar_result_rows(r);
    plan->most_candidates = (int32_t)oar_most_candidates(r);
    const int64_t ranked = oar_limited(plan->most_candidates, args->max_candidates.integer);
    const int64_t kept = oar_min_i64(ranked, plan->max_detections);
    plan->most_ranked =
        (int32_t)(plan->suppression == OAR_SUPPRESS_NONE || kept <= 1 ? kept : ranked);
    plan->nms = oar_nms_rule_of(
        OAR_F32, r->head.pixel_offset ? OAR_IOU_PIXELS : OAR_IOU_PLAIN,
        plan->suppression == OAR_SUPPRESS_NONE ? 1 : args->iou_threshold.real, 1, kept);

    plan->filtered = oar_is_given(args->classes);
    plan->wanted = NULL;
    plan->wanted_end = 0;
    for (int i = 0; plan->filtered && i < args->classes.count; i++)
        plan->wanted_end = (int32_t)oar_max_i64(plan->wanted_end, args->classes.integers[i] + 1);
}

// What the kernels refuse in the data. A head of one's own may have scores and boxes of any scale.
static inline void oar_plan_checks(const oar_reading *r, oar_detect_plan *plan) {
    const oar_detect_args *args = r->args;
    const bool scans = plan->most_ranked > 0, named = scans && r->preset;
    plan->most_score =
        named && plan->activation == OAR_ACTIVATION_NONE ? OAR_MOST_PROBABILITY : INFINITY;
    plan->excess_format = oar_excess_format(r);
    plan->checks_fractions = named && r->head.normalized && oar_is_flat(r);
    const bool placed = scans && args->transform.tensor && oar_is_given(args->input_size);
    plan->checked_transform =
        placed ? (const float *)oar_tensor_data(args->transform.tensor) : NULL;
    plan->input_height = placed ? oar_input_side(args->input_size, 0) : 0;
    plan->input_width = placed ? oar_input_side(args->input_size, 1) : 0;
}

static inline void oar_plan_detect(const oar_detect_args *args, oar_detect_plan *plan) {
    oar_reading r;
    r.args = args;
    r.preset = oar_preset_named(args->head.text);
    r.head = oar_head_of(args, r.preset);
    oar_parse_layout(r.head.layout, &r.layout);
    oar_match_outputs(&r, NULL);

    plan->images = r.images;
    plan->classes = (int32_t)r.classes;
    plan->label_bits = oar_label_bits(r.classes);
    plan->background_side = oar_background_side(&r.layout);
    plan->has_objectness = oar_layout_has(&r.layout, OAR_PART_OBJECTNESS);
    plan->labelled = oar_layout_has(&r.layout, OAR_PART_LABEL);
    plan->multi_label = oar_is_multi_label(&r);
    plan->pixel_mask = args->pixel_mask.integer;
    plan->activation = r.head.activation;
    plan->threshold = (float)args->score_threshold.real;
    plan->floor = plan->activation == OAR_ACTIVATION_NONE      ? plan->threshold
                  : plan->activation == OAR_ACTIVATION_SIGMOID ? oar_sigmoid_floor(plan->threshold)
                                                               : -INFINITY;
    plan->box = oar_box_rule_of(&r.head, args->input_size);
    oar_plan_levels(&r, plan);
    oar_plan_limits(&r, plan);
    oar_plan_checks(&r, plan);
}

// Writes `count` words of the plan's `wanted`, from word `first` on.
static inline void oar_mark_wanted(const oar_detect_args *args, int64_t first, int64_t count,
                                   uint32_t *words) {
    memset(words, 0, (size_t)count * sizeof *words);
    for (int i = 0; i < args->classes.count; i++) {
        const int64_t label = args->classes.integers[i], word = label / 32 - first;
        if (word >= 0 && word < count)
            words[word] |= 1U << label % 32;
    }
}

static inline oar_detect_results oar_detect_results_of(const oar_call *call) {
    const oar_detect_args *args = (const oar_detect_args *)(const void *)call->args;
    const oar_detect_results results = {
        args->transform.tensor ? (const float *)oar_tensor_data(args->transform.tensor) : NULL,
        (float *)oar_tensor_data(args->boxes.output),
        (float *)oar_tensor_data(args->scores.output),
        (int64_t *)oar_tensor_data(args->labels.output),
        (int64_t *)oar_tensor_data(args->indices.output),
        (int32_t *)oar_tensor_data(args->counts.output),
        call->created};
    return results;
}
