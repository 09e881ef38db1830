#include "ops/heads/detect/checks.h"

#include "ops/describe.h"
#include "ops/heads/detect/planning.h"

enum {
    MOST_SIDE = 1 << 24, // of the input, and so of a stride
    // More channels than this, in a tensor with fewer cells, are likelier to be its cells.
    PLAUSIBLE_CHANNELS = 256
};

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
    if (!head->layout) {
        const char *names[OAR_HEAD_COUNT];
        for (int i = 0; i < OAR_HEAD_COUNT; i++)
            names[i] = oar_heads[i].name;
        return check_choice("head", args->head, OAR_HEAD_COUNT, names, OAR_HEAD_COUNT);
    }
    OAR_TRY(check_choice("box_coding", args->box_coding, head->box_coding, oar_box_coding_names,
                         OAR_BOX_CODING_COUNT));
    OAR_TRY(check_choice("activation", args->activation, head->activation, oar_activation_names,
                         OAR_ACTIVATION_COUNT));
    return check_choice("suppression", args->suppression, head->suppression, oar_suppression_names,
                        OAR_SUPPRESSION_COUNT);
}

static oar_status check_grid(const oar_head *head) {
    OAR_TRY(oar_check_range("the number of strides", head->level_count, 1, OAR_DETECT_MOST_LEVELS));
    for (int i = 0; i < head->level_count; i++)
        OAR_TRY(oar_check_range("a stride", head->strides[i], 1, MOST_SIDE));
    if (!oar_has_anchors(head->box_coding))
        return OAR_OK;
    if (head->anchor_values == 0 || head->anchor_values % (2 * head->level_count) != 0 ||
        head->anchor_values > 2 * OAR_DETECT_MOST_ANCHORS)
        return oar_fail(OAR_BAD_VALUE,
                        "anchors has %d values; each of %d levels needs the same number of (width, "
                        "height) pairs, up to %d in all",
                        head->anchor_values, head->level_count, OAR_DETECT_MOST_ANCHORS);
    for (int i = 0; i < head->anchor_values; i++)
        if (!(head->anchors[i] > 0 && head->anchors[i] <= MOST_SIDE))
            return oar_fail(OAR_BAD_VALUE, "anchors holds %g, which is no size", head->anchors[i]);
    if (!(head->scale_xy >= 0 && head->scale_xy <= MOST_SIDE))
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
    if (oar_has_grid(head->box_coding))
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
        OAR_TRY(oar_check_range("input_size's height", oar_input_side(size, 0), 1, MOST_SIDE));
        return oar_check_range("input_size's width", oar_input_side(size, 1), 1, MOST_SIDE);
    }
    const char *purpose = oar_is_flat(r) && oar_has_grid(r->head.box_coding) ? "place its cells"
                          : !r->head.normalized                              ? NULL
                          : r->args->transform.tensor                        ? "apply transform"
                          : r->head.pixel_offset                             ? "count pixels"
                                                                             : NULL;
    return purpose ? oar_fail(OAR_BAD_VALUE, "head '%.60s' needs input_size to %s", r->head.name,
                              purpose)
                   : OAR_OK;
}

static oar_status refuse_count(const oar_reading *r) {
    const oar_arg outputs = r->args->outputs;
    oar_text given = {""}, levels = {""};
    for (int i = 0; i < outputs.count; i++)
        oar_append(given.text, sizeof given.text, " %s", oar_format_shape(&outputs.tensor[i]).text);
    if (r->levels > 1)
        oar_append(levels.text, sizeof levels.text, " for each of %d levels%s", r->levels,
                   oar_is_flat(r) ? " or for all together" : "");
    return oar_fail(OAR_BAD_VALUE, "head '%.60s' takes outputs of shape %.200s%s, not these %d:%s",
                    r->head.name, r->head.layout, levels.text, outputs.count, given.text);
}

// `detail` follows the shape as the layout writes it.
static oar_status refuse_shape(const oar_reading *r, int level, int kind, const char *detail) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int number = oar_output_number(r, level, kind);
    return oar_fail(OAR_BAD_VALUE, "for head '%.60s', outputs[%d] must have shape %.*s%s, not %s",
                    r->head.name, number, layout->length, layout->text, detail,
                    oar_format_shape(&r->args->outputs.tensor[number]).text);
}

// Also bounds the extents, so that no product of them overflows.
static oar_status check_rank(const oar_reading *r, int level, int kind) {
    const oar_tensor *output = &r->args->outputs.tensor[oar_output_number(r, level, kind)];
    if (output->rank != r->layout.tensors[kind].rank)
        return refuse_shape(r, level, kind, "");
    for (int axis = OAR_AXIS_N; axis <= OAR_AXIS_W; axis++)
        OAR_TRY(oar_check_range("an axis of cells", oar_output_extent(r, level, kind, axis), 0,
                                axis == OAR_AXIS_N ? OAR_NMS_MOST : MOST_SIDE));
    return OAR_OK;
}

static int64_t positions(const oar_reading *r, int first, int end) {
    int64_t count = 0;
    for (int level = first; level < end; level++)
        count += r->rows[level] * r->columns[level];
    return count;
}

static oar_status check_shape(const oar_reading *r, int level, int kind) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int64_t extents[OAR_AXES] = {
        oar_output_extent(r, 0, 0, OAR_AXIS_B),
        r->anchors,
        oar_anchors_along_n(r, kind) * positions(r, level, r->joined ? r->levels : level + 1),
        r->rows[level],
        r->columns[level],
        oar_is_all_extra(layout)
            ? oar_output_extent(r, level, kind, OAR_AXIS_CHANNELS)
            : oar_anchors_in_channels(r, kind) * oar_channels_before(r, kind, OAR_PARTS)};
    if (!oar_is_flat(r) && oar_anchors_along_n(r, kind) > 1)
        return oar_fail(OAR_BAD_VALUE, "layout '%.200s' lacks an A for %d anchors per cell",
                        r->head.layout, r->anchors);
    int64_t shape[OAR_AXES];
    bool fits = true;
    for (int axis = 0; axis < OAR_AXES; axis++) {
        if (oar_has_axis(layout, axis)) {
            shape[layout->position[axis]] = extents[axis];
            fits &= oar_output_extent(r, level, kind, axis) == extents[axis];
        }
    }
    if (fits)
        return OAR_OK;
    oar_text detail = {""};
    oar_append(detail.text, sizeof detail.text, " = %s", oar_format_ints(shape, layout->rank).text);
    const oar_arg size = r->args->input_size;
    if (oar_has_grid(r->head.box_coding) && oar_is_given(size))
        oar_append(detail.text, sizeof detail.text, " at input_size %s",
                   oar_format_ints(size.integers, size.count).text);
    return refuse_shape(r, level, kind, detail.text);
}

// Where only the number of classes could tell a tensor from its transpose, it must be stated.
static oar_status check_classes(const oar_reading *r) {
    const int kind = r->layout.home[OAR_PART_CLASSES];
    if (kind < 0 || r->head.num_classes > 0)
        return OAR_OK;
    const int64_t channels = oar_output_extent(r, 0, kind, OAR_AXIS_CHANNELS);
    if (r->classes < 1) {
        oar_text detail = {""};
        oar_append(detail.text, sizeof detail.text, " with at least %" PRId64 " channels",
                   oar_anchors_in_channels(r, kind) *
                       (oar_channels_before(r, kind, OAR_PARTS) - r->classes + 1));
        return refuse_shape(r, 0, kind, detail.text);
    }
    const int64_t cells = oar_given_cells(r, 0);
    if (r->kinds == 1 && !oar_has_grid(r->head.box_coding) && channels > PLAUSIBLE_CHANNELS &&
        channels > cells && cells > 4)
        return refuse_shape(r, 0, kind,
                            " with more cells than channels, unless num_classes is set");
    return oar_check_range("the number of classes", r->classes, 1, OAR_DETECT_MOST_LABELS);
}

static oar_status check_each_output(const oar_reading *r,
                                    oar_status (*check)(const oar_reading *, int level, int kind)) {
    for (int level = 0; level < (r->joined ? 1 : r->levels); level++)
        for (int kind = 0; kind < r->kinds; kind++)
            OAR_TRY(check(r, level, kind));
    return OAR_OK;
}

oar_status oar_check_reading(oar_reading *r) {
    r->head = oar_head_of(r->args);
    OAR_TRY(check_head(r));
    if (!oar_group_outputs(r))
        return refuse_count(r);
    OAR_TRY(check_each_output(r, check_rank));
    OAR_TRY(check_input_size(r));
    oar_measure_outputs(r);
    OAR_TRY(check_classes(r));
    OAR_TRY(check_each_output(r, check_shape));
    return oar_check_range("the number of cells per image", positions(r, 0, r->levels) * r->anchors,
                           0, OAR_NMS_MOST >> oar_label_bits(r->classes));
}
