#include "ops/suppression/check.h"
#include "math/scalar.h"
#include "ops/heads/detect/matching.h"
#include "ops/heads/detect/planning.h"

static float softmax(const oar_detect_plan *plan, int64_t image, oar_cell cell, float value) {
    const int first = plan->background_side < 0 ? -1 : 0;
    const int end = plan->classes + (plan->background_side > 0);
    float top = -INFINITY, sums[OAR_SOFTMAX_SUMS] = {0};
    for (int i = first; i < end; i++)
        top = oar_max_f32(oar_cell_value(&cell.level->scores, image, cell, i), top);
    for (int i = first; i < end; i++)
        sums[(i - first) % OAR_SOFTMAX_SUMS] +=
            oar_softmax_term_f32(oar_cell_value(&cell.level->scores, image, cell, i), top);
    for (int half = OAR_SOFTMAX_SUMS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sums[i] += sums[i + half];
    return oar_softmax_term_f32(value, top) / sums[0];
}

static float activated(const oar_detect_plan *plan, int64_t image, oar_cell cell, float value) {
    switch (plan->activation) {
    case OAR_ACTIVATION_SIGMOID: return oar_sigmoid_f32(value);
    case OAR_ACTIVATION_SOFTMAX: return softmax(plan, image, cell, value);
    default: return value;
    }
}

// The first of the greatest, NaN aside.
static int32_t best_class(const oar_detect_plan *plan, int64_t image, oar_cell cell) {
    int32_t best = 0;
    float greatest = -INFINITY;
    for (int32_t i = 0; i < plan->classes; i++) {
        const float value = oar_cell_value(&cell.level->scores, image, cell, i);
        if (value > greatest)
            greatest = value, best = i;
    }
    return best;
}

static oar_box_f32 box_of(const oar_detect_plan *plan, int64_t image, oar_cell cell) {
    const int bins = plan->box.bins;
    float values[4], logits[OAR_DETECT_MOST_BINS] = {0};
    for (int side = 0; side < 4; side++) {
        for (int bin = 0; bin < bins; bin++)
            logits[bin] = oar_cell_value(&cell.level->box, image, cell, side * bins + bin);
        values[side] = bins > 1 ? oar_mean_bin_f32(logits, bins) : logits[0];
    }
    return oar_cell_box(plan, cell, values);
}

static bool is_listed(oar_arg classes, int32_t label) {
    bool listed = !oar_is_given(classes);
    for (int i = 0; !listed && i < classes.count; i++)
        listed = classes.integers[i] == label;
    return listed;
}

// Each has its label as `index` and its slot as `order`. -1 if a score is too great.
static int64_t find_candidates(const oar_detect_args *args, const oar_detect_plan *plan,
                               int64_t image, oar_ref_box *found) {
    int64_t count = 0;
    for (int32_t number = 0; number < plan->cells; number++) {
        const oar_cell cell = oar_cell_at(plan, number);
        float objectness = 1;
        if (plan->has_objectness) {
            objectness = oar_cell_value(&cell.level->objectness, image, cell, 0);
            objectness = activated(plan, image, cell, objectness);
            if (!(objectness > plan->threshold))
                continue;
        }
        const int32_t best = best_class(plan, image, cell);
        for (int32_t i = 0; i < plan->classes; i++) {
            const int32_t label = plan->labelled ? oar_cell_label(image, cell) : i;
            if (!plan->multi_label && i != best)
                continue;
            const float value = oar_cell_value(&cell.level->scores, image, cell, i);
            const float score = activated(plan, image, cell, value) * objectness;
            const float most = plan->most_score;
            if (score > plan->threshold && (score > most || value > most || objectness > most))
                return -1;
            if (score > plan->threshold && label >= 0 && is_listed(args->classes, label))
                found[count++] =
                    (oar_ref_box){oar_ref_widen(box_of(plan, image, cell)), score,
                                  plan->suppression == OAR_SUPPRESS_PER_CLASS ? label : 0, label,
                                  oar_slot(plan, number, i)};
        }
    }
    return count;
}

static bool has_pixels(const oar_detect_plan *plan, int64_t image) {
    for (int32_t number = 0; number < plan->cells; number++) {
        const oar_cell cell = oar_cell_at(plan, number);
        if (oar_cell_value(&cell.level->box, image, cell, 0) > OAR_MOST_FRACTION ||
            oar_cell_value(&cell.level->box, image, cell, 1) > OAR_MOST_FRACTION)
            return true;
    }
    return false;
}

oar_status oar_detect_ref(const oar_call *call) {
    const oar_detect_args *args = (const void *)call->args;
    const oar_detect_results results = oar_detect_results_of(call);
    oar_detect_plan plan;
    oar_plan_detect(args, &plan);
    oar_ref_box *found;
    OAR_WORKSPACE(call, found, plan.most_candidates);
    for (int64_t image = 0; image < plan.images; image++)
        if ((plan.most_score < INFINITY && find_candidates(args, &plan, image, found) < 0) ||
            (plan.checks_fractions && has_pixels(&plan, image)) ||
            (plan.checked_transform && oar_is_misfit(&plan, oar_picture_end_of(&plan, image))))
            return call->host->fail(OAR_BAD_VALUE, "image %lld cannot be what the arguments say",
                                    (long long)image);
    oar_ref_fill(args->boxes.output, 0);
    oar_ref_fill(args->scores.output, 0);
    oar_ref_fill(args->labels.output, -1);
    oar_ref_fill(args->indices.output, -1);

    for (int64_t image = 0; image < plan.images; image++) {
        int64_t count = find_candidates(args, &plan, image, found);
        oar_ref_sort_by_score(found, count);
        count = oar_limited(count, args->max_candidates.integer);
        if (plan.suppression != OAR_SUPPRESS_NONE)
            count = oar_ref_suppress(found, count, plan.nms);
        count = oar_min_i64(count, plan.max_detections);
        for (int64_t rank = 0; rank < count; rank++) {
            const oar_ref_box *one = &found[rank];
            oar_write_detection(&plan, &results, image, rank,
                                oar_candidate((float)one->score, (uint32_t)one->order),
                                (int32_t)one->index, oar_ref_narrow(one->box));
        }
        results.counts[image] = (int32_t)count;
    }
    return OAR_OK;
}

enum { MOST_OUTPUTS = 3 * 4, MOST_CELLS = 6000 }; // the reference takes quadratic time

// A head, with the sizes and the manner of its outputs.
typedef struct model {
    oar_reading r;
    int64_t size[2];
    bool reversed; // the levels are listed coarsest first
    oar_dtype dtype;
    double objects; // the share of cells that see one
    double steps;   // values are multiples of 1 / steps, so that few steps give ties
    double hostile; // the share of values that are NaN, infinite or huge
} model;

// Other arrangements of the presets' parts.
static const char *const other_layouts[][2] = {
    {"yolov3", "[B, A, H, W, box+objectness+classes+extra]"},
    {"yolov3", "[B, N, box+extra] [B, A*(objectness+classes), N]"},
    {"yolov5-raw", "[B, H, W, A*(box+objectness+classes+extra)]"},
    {"yolov8", "[N, B, extra+classes+box]"},
    {"yolov8-split", "[B, H, W, box] [B, H, W, classes+extra]"},
    {"picodet", "[B, N, classes+box+extra]"},
    {"detr", "[B, N, box+extra] [B, background+classes, N]"},
    {"end2end", "[B, label+score+box+extra, N]"},
};

static double score_value(oar_case *c, const model *m, bool high) {
    const double low = m->r.layout.home[OAR_PART_OBJECTNESS] < 0 ? 1e-3 : 0.03;
    const double share = oar_case_real(c, 0, 1);
    const double score = high ? share : low * 1.02 * share * share;
    const double stepped = high ? ceil(score * m->steps) / m->steps : score;
    return m->r.head.activation == OAR_ACTIVATION_NONE ? stepped
                                                       : log(stepped / (1.001 - stepped) + 1e-9);
}

// Cells that follow each other see the same object, as in a detector.
static double box_value(oar_case *c, const model *m, int64_t cell, int64_t channel) {
    const oar_head *head = &m->r.head;
    if (oar_has_grid(head->box_coding))
        return head->activation == OAR_ACTIVATION_NONE || head->box_coding == OAR_BOX_DISTANCES
                   ? oar_case_real(c, 0.5, 3)
                   : oar_case_real(c, -1, 1);
    const double object = (double)(cell / 24 * (channel % 2 ? 37 : 61) % 101) / 128;
    const double start = channel < 2 || head->box_coding == OAR_BOX_CORNERS ? object : 0;
    return (start + (channel < 2 ? 0 : 0.1) + oar_case_real(c, 0, 0.04)) *
           (head->normalized ? 1 : 64);
}

static double part_value(oar_case *c, const model *m, int part, int64_t cell, int64_t channel) {
    static const double hostile[] = {NAN, -NAN, INFINITY, -INFINITY, 1e30, -1e30, -0.0, -3};
    if (m->hostile > 0 && oar_case_chance(c, m->hostile))
        return hostile[oar_case_int(c, 0, 7)];
    const bool seen = (double)(cell / 6 * 7919 % 1000) < 1000 * m->objects;
    switch (part) {
    case OAR_PART_BOX: return box_value(c, m, cell, channel);
    case OAR_PART_LABEL: return (double)oar_case_int(c, -1, 5);
    case OAR_PART_BACKGROUND: return score_value(c, m, !seen);
    case OAR_PART_CLASSES:
        return score_value(c, m,
                           seen && (channel == cell / 24 % m->r.classes ||
                                    oar_case_chance(c, m->objects * m->objects)));
    default: return score_value(c, m, seen);
    }
}

static bool is_signed(oar_dtype dtype) {
    return dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64;
}

static void store(const oar_tensor *output, int64_t i, double value, double scale, int64_t zero) {
    if (!oar_is_float(output)) {
        const double span = oar_dtype_size(output->dtype) == 1 ? 256 : 65536;
        const double least = is_signed(output->dtype) ? -span / 2 : 0;
        value = fmin(fmax(round(value / scale) + (double)zero, least), least + span - 1);
    }
    oar_store_f64(oar_tensor_data(output), output->dtype, i, value);
}

static void fill(oar_case *c, const model *m, int kind, const oar_tensor *output, double scale,
                 int64_t zero) {
    const oar_tensor_layout *layout = &m->r.layout.tensors[kind];
    const int axis = layout->position[OAR_AXIS_CHANNELS];
    const int64_t inner = oar_tensor_extent(output, axis + 1, output->rank);
    const int64_t anchors = oar_anchors_in_channels(&m->r, kind);
    int64_t i = 0;
    for (int64_t outer = 0; outer < oar_tensor_extent(output, 0, axis) * anchors; outer++)
        for (int p = 0; p < layout->part_count; p++)
            for (int64_t k = 0; k < oar_part_channels(&m->r, layout->parts[p]); k++)
                for (int64_t cell = outer * inner; cell < (outer + 1) * inner; cell++)
                    store(output, i++, part_value(c, m, layout->parts[p], cell, k), scale, zero);
}

static oar_tensor new_output(oar_case *c, const model *m, int level, int kind, oar_dtype dtype) {
    const oar_reading *r = &m->r;
    int64_t shape[OAR_AXES];
    for (int axis = 0; axis < OAR_AXES; axis++)
        if (oar_has_axis(&r->layout.tensors[kind], axis))
            shape[r->layout.tensors[kind].position[axis]] = oar_wanted_extent(r, level, kind, axis);
    return *oar_case_tensor(c, dtype, r->layout.tensors[kind].rank, shape, OAR_FILL_ZERO);
}

static void set_outputs(oar_case *c, const model *m, bool mixed) {
    const oar_reading *r = &m->r;
    oar_tensor *outputs = oar_case_memory(c, MOST_OUTPUTS * sizeof *outputs);
    double *scales = oar_case_memory(c, MOST_OUTPUTS * sizeof *scales);
    int64_t *zeros = oar_case_memory(c, MOST_OUTPUTS * sizeof *zeros);
    const int levels = r->joined ? 1 : r->levels, count = levels * r->kinds;
    for (int i = 0; i < count; i++) {
        const int level = i / r->kinds, kind = i % r->kinds;
        const int at = oar_listed_number(r, m->reversed ? levels - 1 - level : level, kind);
        const oar_dtype dtype = mixed && at > 0 ? oar_case_dtype(c, OAR_DTYPES_ORDERED) : m->dtype;
        const bool is_float = OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT;
        scales[at] =
            is_float ? 1 : oar_case_real(c, 0.04, 0.08) / (oar_dtype_size(dtype) > 1 ? 64 : 1);
        zeros[at] = is_float
                        ? 0
                        : oar_case_int(c, -9, 9) +
                              (is_signed(dtype) ? 0 : 64 << (oar_dtype_size(dtype) == 1 ? 1 : 9));
        outputs[at] = new_output(c, m, level, kind, dtype);
        fill(c, m, kind, &outputs[at], scales[at], zeros[at]);
    }
    oar_case_set(c, "outputs", oar_arg_tensors(outputs, count));
    oar_case_set(c, "scales", oar_arg_floats(scales, count));
    oar_case_set(c, "zero_points", oar_arg_ints(zeros, count));
}

// For a model whose head, classes, `joined`, `reversed` and size are set.
static void arrange(oar_case *c, model *m) {
    oar_reading *r = &m->r;
    const oar_head *head = &r->head;
    oar_parse_layout(head->layout, &r->layout);
    const bool has_grid = oar_has_grid(head->box_coding);
    oar_count_levels(r);
    r->kinds = r->layout.count - (r->layout.last_is_optional && head->num_extra == 0);
    r->joined &= oar_is_flat(r);
    m->reversed &= !r->joined && m->size[0] > 8;
    r->classes = oar_layout_has(&r->layout, OAR_PART_LABEL) ? 1 : r->classes;
    for (int i = 0; i < r->levels; i++) {
        const int64_t stride = has_grid ? head->strides[i] : 7;
        r->rows[i] = oar_ceil_div(m->size[0], stride);
        r->columns[i] = oar_ceil_div(m->size[1], stride);
    }
    if (!has_grid && head->level_count > 0) {
        r->rows[0] = 1;
        r->columns[0] = oar_grid_cells(oar_arg_ints(m->size, 2), head->strides, head->level_count);
    }
    int64_t *size = oar_case_memory(c, sizeof m->size);
    memcpy(size, m->size, sizeof m->size);
    oar_case_set(c, "head", oar_arg_text(head->name));
    oar_case_set(c, "input_size", oar_arg_ints(size, 2));
}

static void set_head(oar_case *c, const oar_head *head) {
    oar_case_set(c, "layout", oar_arg_text(head->layout));
    oar_case_set(c, "box_coding", oar_arg_text(oar_box_coding_names[head->box_coding]));
    oar_case_set(c, "activation", oar_arg_text(oar_activation_names[head->activation]));
    oar_case_set(c, "suppression", oar_arg_text(oar_suppression_names[head->suppression]));
    oar_case_set(c, "strides", oar_arg_ints(head->strides, head->level_count));
    oar_case_set(c, "anchors", oar_arg_floats(head->anchors, head->anchor_values));
    oar_case_set(c, "bins", oar_arg_int(head->bins));
    oar_case_set(c, "scale_xy", oar_arg_float(head->scale_xy));
    oar_case_set(c, "from_corner", oar_arg_bool(head->from_corner));
    oar_case_set(c, "normalized", oar_arg_bool(head->normalized));
    oar_case_set(c, "pixel_offset", oar_arg_bool(head->pixel_offset));
    oar_case_set(c, "by_kind", oar_arg_bool(head->by_kind));
    oar_case_set(c, "multi_label", oar_arg_bool(head->multi_label));
    oar_case_set(c, "num_extra", oar_arg_int(head->num_extra));
}

static oar_head draw_head(oar_case *c) {
    oar_head head = oar_presets[oar_case_int(c, 0, OAR_HEAD_COUNT - 1)].head;
    if (oar_case_chance(c, 0.35)) {
        const char *const *other =
            other_layouts[oar_case_int(c, 0, sizeof other_layouts / sizeof *other_layouts - 1)];
        head = oar_preset_named(other[0])->head;
        head.layout = other[1];
    }
    if (head.activation != OAR_ACTIVATION_SOFTMAX && oar_case_chance(c, 0.3))
        head.activation = (oar_activation)oar_case_int(c, 0, OAR_ACTIVATION_SIGMOID);
    if (oar_case_chance(c, 0.5))
        head.suppression = (oar_suppression)oar_case_int(c, 0, OAR_SUPPRESSION_COUNT - 1);
    if (head.bins > 1 && oar_case_chance(c, 0.3))
        head.bins = oar_case_int(c, 1, 20);
    head.scale_xy = oar_case_chance(c, 0.2) ? 1.1 : 0;
    head.from_corner = oar_case_chance(c, 0.2);
    head.pixel_offset ^= oar_case_chance(c, 0.1);
    head.by_kind ^= oar_case_chance(c, 0.3);
    head.multi_label ^= oar_case_chance(c, 0.4);
    head.num_extra = strstr(head.layout, "extra") && oar_case_chance(c, 0.3) ? 3 : 0;
    return head;
}

static void draw_options(oar_case *c, const model *m) {
    static const double thresholds[] = {0, 0.001, 0.001, 0.25, 0.25, 0.5, 0.9, 1};
    oar_case_set(c, "score_threshold", oar_arg_float(thresholds[oar_case_int(c, 0, 7)]));
    oar_case_set(c, "iou_threshold", oar_arg_float(oar_case_iou_threshold(c)));
    oar_case_set(c, "max_detections",
                 oar_arg_int(oar_case_chance(c, 0.4)   ? 300
                             : oar_case_chance(c, 0.1) ? -1
                                                       : oar_case_extent(c, 3000)));
    if (oar_case_chance(c, 0.2))
        oar_case_set(c, "max_candidates", oar_arg_int(oar_case_extent(c, 3000)));
    if (oar_case_chance(c, 0.25)) {
        const int32_t count = (int32_t)oar_case_extent(c, m->r.classes + 1);
        int64_t *labels = oar_case_memory(c, (size_t)(count + 1) * sizeof *labels);
        for (int i = 0; i < count; i++)
            labels[i] = oar_case_int(c, 0, m->r.classes - 1);
        oar_case_set(c, "classes", oar_arg_ints(labels, count));
    }
    if (oar_case_chance(c, 0.5)) {
        oar_tensor *transform = oar_case_tensor(
            c, OAR_F32, 2, (int64_t[]){m->r.images, OAR_TRANSFORM_COLUMNS}, OAR_FILL_ZERO);
        const double share = oar_case_chance(c, 0.05) ? 0.5 : 0.33; // 0.5 may not fit the input
        const double width = share * (double)m->size[1], height = share * (double)m->size[0];
        const double usual[OAR_TRANSFORM_COLUMNS] = {1, 2, width, height, width, height, 64, 128};
        for (int64_t i = 0; i < oar_tensor_count(transform); i++)
            oar_store_f64(transform->data, OAR_F32, i,
                          oar_case_real(c, 0.2, 1.5) * usual[i % OAR_TRANSFORM_COLUMNS]);
        oar_case_set(c, "transform", oar_arg_tensor(transform));
        oar_case_set(c, "pixel_mask",
                     oar_arg_bool(m->r.head.normalized && oar_case_chance(c, 0.5)));
    }
}

static void draw(oar_case *c, oar_dtype dtype) {
    model m = {.r.head = draw_head(c), .dtype = dtype};
    m.r.images = oar_case_chance(c, 0.5) ? 1 : oar_case_extent(c, oar_case_chance(c, 0.8) ? 3 : 20);
    m.r.classes = 1 + oar_case_extent(c, oar_case_chance(c, 0.8) ? 90 : 300);
    m.r.joined = oar_case_chance(c, 0.5);
    m.reversed = oar_case_chance(c, 0.3);
    const int64_t room = 4 * oar_case_budget(c) / ((m.r.classes + 8) * oar_max_i64(m.r.images, 1));
    const int64_t cells = oar_min_i64(room, MOST_CELLS) / (m.r.head.anchors ? 3 : 1) + 4;
    m.size[0] = oar_case_int(c, 1, 8 * (int64_t)sqrt((double)cells));
    m.size[1] = oar_case_int(c, 1, 8 * cells / oar_ceil_div(m.size[0], 8));
    m.objects = oar_case_chance(c, 0.2) ? 1 : pow(oar_case_real(c, 0, 1), 2);
    m.steps = oar_case_chance(c, 0.3) ? 4 : 1e9;
    m.hostile = oar_case_chance(c, 0.2) ? pow(oar_case_real(c, 0, 0.5), 3) : 0;
    if (m.hostile > 0 && oar_case_chance(c, 0.7)) // a named head would refuse such scores
        m.r.head.name = "custom";
    arrange(c, &m);
    set_head(c, &m.r.head);
    if (oar_case_chance(c, 0.3))
        oar_case_set(c, "num_classes", oar_arg_int(m.r.classes));
    set_outputs(c, &m, oar_case_chance(c, 0.2));
    draw_options(c, &m);
}

// sizes: the preset's position, dtype, images, the input's side, the threshold in thousandths.
static void build(oar_case *c, const int64_t *sizes) {
    model m = {.r = {.head = oar_presets[sizes[0]].head,
                     .joined = true,
                     .images = sizes[2],
                     .classes = 80},
               .size = {sizes[3], sizes[3]},
               .dtype = (oar_dtype)sizes[1],
               .objects = 0.02,
               .steps = 1e9};
    arrange(c, &m);
    set_outputs(c, &m, false);
    oar_case_set(c, "score_threshold", oar_arg_float((double)sizes[4] / 1000));
}

static const oar_workload workloads[] = {
    {"yolov8, 1 at 640, score 0.25", build, {3, OAR_F32, 1, 640, 250}},
    {"yolov8, 1 at 640, score 0.001", build, {3, OAR_F32, 1, 640, 1}},
    {"yolov8 f16, 8 at 640, score 0.25", build, {3, OAR_F16, 8, 640, 250}},
    {"yolov8-split i8, 1 at 640, score 0.25", build, {4, OAR_I8, 1, 640, 250}},
    {"yolov3, 1 at 416, score 0.25", build, {0, OAR_F32, 1, 416, 250}},
    {"yolox, 1 at 640, score 0.25", build, {5, OAR_F32, 1, 640, 250}},
    {"rtdetr, 324 queries, score 0.001", build, {9, OAR_F32, 1, 126, 1}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_detect_cases = {draw, .ulps = 0.25, .workloads = workloads};
