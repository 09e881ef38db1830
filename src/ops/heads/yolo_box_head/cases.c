#include "check/case.h"

static void set_head(oar_case *c, oar_dtype dtype, const int64_t *shape, int64_t anchors,
                     oar_fill fill) {
    static const int64_t sizes[] = {10, 13, 16, 30, 33, 23, 30, 61};
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, 4, shape, fill)));
    oar_case_set(c, "anchors", oar_arg_ints(sizes, (int32_t)(2 * anchors)));
    oar_case_set(c, "class_num", oar_arg_int(shape[1] / anchors - 5));
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int64_t anchors = oar_case_int(c, 1, 4);
    const int64_t channels = anchors * (5 + oar_case_extent(c, 80));
    int64_t rest[3];
    oar_case_shape(c, 3, oar_case_budget(c) / channels + 1, rest);
    set_head(c, dtype, (int64_t[]){rest[0], channels, rest[1], rest[2]}, anchors, OAR_FILL_ANY);
}

// sizes: dtype, batch, side.
static void build(oar_case *c, const int64_t *sizes) {
    set_head(c, (oar_dtype)sizes[0], (int64_t[]){sizes[1], 255, sizes[2], sizes[2]}, 3,
             OAR_FILL_USUAL);
}

static const oar_workload workloads[] = {
    {"1x255x13x13 f32", build, {OAR_F32, 1, 13}},
    {"1x255x80x80 f32", build, {OAR_F32, 1, 80}},
    {"16x255x76x76 f32", build, {OAR_F32, 16, 76}},
    {"16x255x76x76 f16", build, {OAR_F16, 16, 76}},
    {0},
};

// The floor lets a sigmoid below the normal range of f32 come out as 0.
const oar_cases oar_yolo_box_head_cases = {draw, .ulps = 8, .floor = 1e-31, .workloads = workloads};
