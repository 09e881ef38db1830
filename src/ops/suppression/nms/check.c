#include "ops/suppression/check.h"
#include "math/shared.h"
#include "ops/suppression/args.h"

static bool is_listed(const oar_nms_args *args, int64_t category) {
    for (int32_t i = 0; i < args->categories.count; i++)
        if (args->categories.integers[i] == category)
            return true;
    return false;
}

oar_status oar_nms_ref(const oar_call *call) {
    const oar_nms_args *args = (const void *)call->args;
    const oar_tensor *scores = args->scores.tensor, *labels = args->category_idxs.tensor;
    oar_ref_box *boxes;
    OAR_WORKSPACE(call, boxes, args->boxes.tensor->shape[0]);
    int64_t count = 0;
    for (int64_t i = 0; i < args->boxes.tensor->shape[0]; i++) {
        const double score = scores ? oar_load_f64(oar_tensor_data(scores), scores->dtype, i) : 0;
        const int64_t label =
            labels ? oar_load_index(oar_tensor_data(labels), labels->dtype, i) : 0;
        if (!oar_nms_filters(args) || is_listed(args, label))
            boxes[count++] =
                (oar_ref_box){oar_ref_load_box(args->boxes.tensor, i), score, label, i, i};
    }
    oar_ref_sort_by_score(boxes, count);
    count = oar_ref_suppress(boxes, count, oar_nms_rule_for(args));

    oar_ref_fill(args->indices.output, -1);
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)oar_tensor_data(args->indices.output))[i] = boxes[i].index;
    *(int32_t *)oar_tensor_data(args->count.output) = (int32_t)count;
    return OAR_OK;
}

enum { MOST_BOXES = 7000 }; // the reference takes quadratic time

// Category k is first + k * step.
static void set_categories(oar_case *c, oar_dtype dtype, int64_t count, int64_t kinds,
                           int64_t first, int64_t step) {
    oar_tensor *labels = oar_case_tensor(c, dtype, 1, &count, OAR_FILL_ZERO);
    for (int64_t i = 0; i < count; i++) {
        const int64_t label = first + step * oar_case_int(c, 0, kinds - 1);
        if (dtype == OAR_I32)
            ((int32_t *)oar_tensor_data(labels))[i] = (int32_t)label;
        else
            ((int64_t *)oar_tensor_data(labels))[i] = label;
    }
    oar_case_set(c, "category_idxs", oar_arg_tensor(labels));
}

static void draw_categories(oar_case *c, int64_t count) {
    const oar_dtype dtype = oar_case_dtype(c, OAR_DTYPES_INDEX);
    const int64_t kinds = 1 + oar_case_extent(c, oar_case_chance(c, 0.8) ? 8 : 1500);
    const bool odd = oar_case_chance(c, 0.3);
    const int64_t first = odd ? -2 : 0,
                  step = !odd ? 1 : INT64_C(1) << (dtype == OAR_I32 ? 20 : 32);
    set_categories(c, dtype, count, kinds, first, step);
    if (oar_case_chance(c, 0.5))
        return;
    const int64_t listed = oar_case_extent(c, 2 * kinds);
    int64_t *categories = oar_case_memory(c, (size_t)listed * sizeof *categories);
    for (int64_t i = 0; i < listed; i++)
        categories[i] = first + step * oar_case_int(c, 0, kinds);
    oar_case_set(c, "categories", oar_arg_ints(categories, (int32_t)listed));
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int64_t count = oar_case_extent(c, oar_min_i64(oar_case_budget(c), MOST_BOXES));
    oar_case_set(
        c, "boxes",
        oar_arg_tensor(oar_case_boxes(c, dtype, 2, (int64_t[]){count, 4}, oar_case_scene(c))));
    oar_case_set(c, "iou_threshold", oar_arg_float(oar_case_iou_threshold(c)));
    if (oar_case_chance(c, 0.85)) {
        const oar_dtype scored =
            oar_case_chance(c, 0.8) ? dtype : oar_case_dtype(c, OAR_DTYPES_FLOAT);
        oar_case_set(c, "scores",
                     oar_arg_tensor(oar_case_scores(c, scored, 1, &count, oar_case_scoring(c))));
    }
    if (oar_case_chance(c, 0.35))
        draw_categories(c, count);
    if (oar_case_chance(c, 0.35))
        oar_case_set(c, "top_k", oar_arg_int(oar_case_extent(c, count + 2)));
}

// sizes: boxes, scene, scoring, categories, top_k.
static void build(oar_case *c, const int64_t *sizes) {
    const int64_t shape[] = {sizes[0], 4};
    oar_case_set(c, "boxes",
                 oar_arg_tensor(oar_case_boxes(c, OAR_F32, 2, shape, (oar_scene)sizes[1])));
    oar_case_set(c, "scores",
                 oar_arg_tensor(oar_case_scores(c, OAR_F32, 1, shape, (oar_scoring)sizes[2])));
    oar_case_set(c, "iou_threshold", oar_arg_float(0.5));
    if (sizes[3])
        set_categories(c, OAR_I64, sizes[0], sizes[3], 0, 1);
    if (sizes[4])
        oar_case_set(c, "top_k", oar_arg_int(sizes[4]));
}

static const oar_workload workloads[] = {
    {"100 in crowds", build, {100, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM}},
    {"400 in crowds", build, {400, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM}},
    {"1000 in crowds", build, {1000, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM}},
    {"1000 random", build, {1000, OAR_SCENE_RANDOM, OAR_SCORING_UNIFORM}},
    {"5000 in crowds", build, {5000, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM}},
    {"5000 in crowds, top 100", build, {5000, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM, 0, 100}},
    {"5000 random", build, {5000, OAR_SCENE_RANDOM, OAR_SCORING_UNIFORM}},
    {"5000 in crowds, 80 categories", build, {5000, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM, 80}},
    {"30000 in crowds", build, {30000, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM}},
    {"30000 in crowds, top 300", build, {30000, OAR_SCENE_CROWDS, OAR_SCORING_UNIFORM, 0, 300}},
    {"30000 spread", build, {30000, OAR_SCENE_SPREAD, OAR_SCORING_UNIFORM}},
    {"30000 of mixed sizes", build, {30000, OAR_SCENE_MIXED, OAR_SCORING_UNIFORM}},
    {"30000 disjoint", build, {30000, OAR_SCENE_DISJOINT, OAR_SCORING_EQUAL}},
    {"30000 in a chain", build, {30000, OAR_SCENE_CHAIN, OAR_SCORING_FALLING}},
    {"30000 identical", build, {30000, OAR_SCENE_IDENTICAL, OAR_SCORING_UNIFORM}},
    {0},
};

const oar_cases oar_nms_cases = {draw, .workloads = workloads};
