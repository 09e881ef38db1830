#include "ops/suppression/suppression_cases.h"

enum { MOST_BOXES = 2200 };

static void draw(oar_case *c, oar_dtype dtype) {
    static const double thresholds[] = {-1, 0, 0, 0.01, 0.25, 0.5};
    oar_case_draw_classwise(c, dtype, MOST_BOXES);
    oar_case_set(c, "post_threshold", oar_arg_float(thresholds[oar_case_int(c, 0, 5)]));
    oar_case_set(c, "use_gaussian", oar_arg_bool(oar_case_chance(c, 0.5)));
    oar_case_set(c, "gaussian_sigma", oar_arg_float(0.5 * (double)oar_case_int(c, 0, 8)));
}

// sizes[7]: whether the decay is Gaussian.
static void build(oar_case *c, const int64_t *sizes) {
    oar_case_build_classwise(c, sizes);
    oar_case_set(c, "post_threshold", oar_arg_float(0.01));
    oar_case_set(c, "use_gaussian", oar_arg_bool(sizes[7]));
}

static const oar_workload workloads[] = {
    {"1x1x500 uniform", build, {OAR_F32, 1, 1, 500, OAR_SCORING_UNIFORM, 500, 100, true}},
    {"1x80x8400 uniform", build, {OAR_F32, 1, 80, 8400, OAR_SCORING_UNIFORM, 400, 100}},
    {"1x80x8400, all rows", build, {OAR_F32, 1, 80, 8400, OAR_SCORING_UNIFORM, 1000, -1}},
    {"1x80x22743 sparse", build, {OAR_F32, 1, 80, 22743, OAR_SCORING_SPARSE, -1, 100}},
    {"8x80x22743 sparse", build, {OAR_F32, 8, 80, 22743, OAR_SCORING_SPARSE, -1, 100, true}},
    {0},
};

// Less than one unit, so that only a NaN's bits may differ.
const oar_cases oar_matrix_nms_cases = {draw, .ulps = 0.25, .workloads = workloads};
