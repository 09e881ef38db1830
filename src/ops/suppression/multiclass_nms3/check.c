#include "ops/suppression/check.h"
#include "math/scalar.h"
#include "ops/suppression/args.h"

static int64_t boxes_of(const oar_classwise *problem, int64_t image) {
    const oar_tensor *counts = problem->rois_num;
    return counts ? oar_load_index(oar_tensor_data(counts), counts->dtype, image) : problem->boxes;
}

static bool counts_add_up(const oar_classwise *problem, bool padded) {
    int64_t left = problem->boxes;
    for (int64_t image = 0; image < problem->images; image++) {
        const int64_t count = boxes_of(problem, image);
        if (count < 0 || count > left)
            return false;
        left -= count;
    }
    return padded || left == 0;
}

oar_status oar_multiclass_nms3_ref(const oar_call *call) {
    const oar_multiclass_nms3_args *args = (const void *)call->args;
    const oar_classwise problem = oar_multiclass_problem(args);
    if (problem.by_rows && !counts_add_up(&problem, args->padded.integer))
        return call->host->fail(OAR_BAD_VALUE,
                                OAR_MULTICLASS_BAD_COUNTS_FORMAT(args->padded.integer),
                                (long long)problem.boxes);
    oar_ref_box *boxes;
    OAR_WORKSPACE(call, boxes, problem.classes * problem.boxes);
    oar_nms_rule rule = oar_multiclass_rule(args, &problem);
    rule.limit = INT64_MAX;
    oar_ref_fill(args->out.output, 0);
    oar_ref_fill(args->index.output, -1);

    for (int64_t image = 0, first = 0, row = 0; image < problem.images; image++) {
        const int64_t count = boxes_of(&problem, image);
        int64_t kept = 0;
        for (int64_t label = 0; label < problem.classes; label++) {
            const int64_t found =
                oar_ref_class_candidates(&problem, image, first, count, label, boxes + kept);
            kept += oar_ref_suppress(boxes + kept, found, rule);
        }
        oar_ref_sort_by_score(boxes, kept);
        kept = oar_min_i64(kept, problem.per_image);
        for (int64_t i = 0; i < kept && problem.by_rows; i++)
            boxes[i].order = boxes[i].index;
        oar_ref_sort_by_label(boxes, kept);
        oar_ref_write_rows(boxes, kept, args->out.output, args->index.output, row);
        ((int32_t *)oar_tensor_data(args->nms_rois_num.output))[image] = (int32_t)kept;
        first += count;
        row += kept;
    }
    return OAR_OK;
}

enum { MOST_BOXES = 5000 };

static void draw_rois_num(oar_case *c, int64_t rows) {
    const int64_t images = 1 + oar_case_extent(c, 12);
    const bool padded = oar_case_chance(c, 0.3);
    oar_tensor *counts =
        oar_case_tensor(c, oar_case_dtype(c, OAR_DTYPES_INDEX), 1, &images, OAR_FILL_ZERO);
    const int64_t spoiled = oar_case_chance(c, 0.1) ? oar_case_int(c, 0, images - 1) : -1;
    for (int64_t image = 0, left = rows; image < images; image++) {
        int64_t count = image == images - 1 && !padded ? left : oar_case_extent(c, left);
        left -= count;
        if (image == spoiled)
            count = oar_case_chance(c, 0.5) ? count + oar_case_int(c, -2, 2) : INT32_MAX;
        oar_store_f64(oar_tensor_data(counts), counts->dtype, image, (double)count);
    }
    oar_case_set(c, "rois_num", oar_arg_tensor(counts));
    oar_case_set(c, "padded", oar_arg_bool(padded));
}

static void set_rows(oar_case *c, oar_dtype dtype, int64_t rows, int64_t classes, oar_scene scene,
                     oar_scoring scoring) {
    const int64_t shape[] = {rows, classes, 4};
    oar_tensor *boxes = oar_case_boxes(c, dtype, 2, (int64_t[]){rows * classes, 4}, scene);
    oar_tensor_set_shape(boxes, dtype, 3, shape);
    oar_case_set(c, "bboxes", oar_arg_tensor(boxes));
    oar_case_set(c, "scores", oar_arg_tensor(oar_case_scores(c, dtype, 2, shape, scoring)));
}

static void draw(oar_case *c, oar_dtype dtype) {
    if (oar_case_chance(c, 0.7)) {
        oar_case_draw_classwise(c, dtype, MOST_BOXES);
    } else {
        const int64_t budget = oar_min_i64(oar_case_budget(c) / 4 + 1, 40000);
        const int64_t rows = oar_case_extent(c, oar_min_i64(budget, 1500));
        const int64_t classes = oar_case_extent(c, oar_min_i64(budget / (rows + 1) + 2, 100));
        const oar_scene scene = oar_case_scene(c);
        set_rows(c, dtype, rows, classes, scene, oar_case_scoring(c));
        oar_case_draw_class_limits(c, classes, rows);
        if (oar_case_chance(c, 0.85))
            draw_rois_num(c, rows);
    }
    oar_case_set(c, "nms_threshold", oar_arg_float(oar_case_iou_threshold(c)));
    oar_case_set(c, "nms_eta", oar_arg_float(oar_case_eta(c)));
}

static void build(oar_case *c, const int64_t *sizes) {
    oar_case_build_classwise(c, sizes);
    oar_case_set(c, "nms_threshold", oar_arg_float(0.7));
}

// sizes: rows, classes.
static void build_rows(oar_case *c, const int64_t *sizes) {
    set_rows(c, OAR_F32, sizes[0], sizes[1], OAR_SCENE_RANDOM, OAR_SCORING_SPARSE);
    oar_case_set(c, "score_threshold", oar_arg_float(0.05));
    oar_case_set(c, "nms_threshold", oar_arg_float(0.5));
}

// sizes: as above, and then the kept boxes over which the threshold falls by a factor of e.
static void build_adapting(oar_case *c, const int64_t *sizes) {
    build(c, sizes);
    oar_case_set(c, "nms_eta", oar_arg_float(1 - 1 / (double)sizes[7]));
}

// As when a model's accuracy is measured: most scores pass.
static void build_evaluating(oar_case *c, const int64_t *sizes) {
    build(c, sizes);
    oar_case_set(c, "score_threshold", oar_arg_float(0.001));
}

static const oar_workload workloads[] = {
    {"1x21x1917 sparse", build, {OAR_F32, 1, 21, 1917, OAR_SCORING_SPARSE, 400, 200}},
    {"1x1x8400 uniform", build, {OAR_F32, 1, 1, 8400, OAR_SCORING_UNIFORM, 1000, 300}},
    {"1x80x8400 sparse", build, {OAR_F32, 1, 80, 8400, OAR_SCORING_SPARSE, 1000, 300}},
    {"1x80x8400, score 0.001",
     build_evaluating,
     {OAR_F32, 1, 80, 8400, OAR_SCORING_SPARSE, 1000, 300}},
    {"1x80x8400 uniform", build, {OAR_F32, 1, 80, 8400, OAR_SCORING_UNIFORM, 1000, 300}},
    {"32x80x8400 sparse", build, {OAR_F32, 32, 80, 8400, OAR_SCORING_SPARSE, 1000, 300}},
    {"32x80x8400 sparse f16", build, {OAR_F16, 32, 80, 8400, OAR_SCORING_SPARSE, 1000, 300}},
    {"1x1x40000 uniform, no limits", build, {OAR_F32, 1, 1, 40000, OAR_SCORING_UNIFORM, -1, -1}},
    {"1x1x40000 uniform, eta 0.99999",
     build_adapting,
     {OAR_F32, 1, 1, 40000, OAR_SCORING_UNIFORM, -1, -1, 100000}},
    {"1000 rows x 81", build_rows, {1000, 81}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_multiclass_nms3_cases = {draw, .ulps = 0.25, .workloads = workloads};
