#include "check/shapes.h"

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "axis", oar_arg_ints(oar_draw_axes(c, rank), (int)oar_case_int(c, 0, rank)));
}

// sizes: dtype, four extents, axes.
static void build(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_set_workload_axes(c, "axis", sizes[5]);
}

static const oar_workload workloads[] = {
    {"1080p RGB u8, left-right", build, {OAR_U8, 1080, 1920, 3, 0, 2}},
    {"1080p RGB u8, upside down", build, {OAR_U8, 1080, 1920, 3, 0, 1}},
    {"1080p RGB u8, to BGR", build, {OAR_U8, 1080, 1920, 3, 0, 3}},
    {"16x1080p RGB u8, left-right", build, {OAR_U8, 16, 1080, 1920, 3, 3}},
    {"64x3x224x224 f32, last axis", build, {OAR_F32, 64, 3, 224, 224, 4}},
    {0},
};

const oar_cases oar_flip_cases = {draw, .workloads = workloads};
