#include "check/shapes.h"

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, oar_case_chance(c, 0.9) ? 2 : 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "perm", oar_arg_ints(oar_draw_axes(c, rank), rank));
}

// sizes: dtype, four extents, perm.
static void build(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_set_workload_axes(c, "perm", sizes[5]);
}

static const oar_workload workloads[] = {
    {"1080p u8, HWC to CHW", build, {OAR_U8, 1080, 1920, 3, 0, 312}},
    {"1080p u8, CHW to HWC", build, {OAR_U8, 3, 1080, 1920, 0, 231}},
    {"4096x4096 f32", build, {OAR_F32, 4096, 4096, 0, 0, 21}},
    {"32x256x56x56 f16, NCHW to NHWC", build, {OAR_F16, 32, 256, 56, 56, 1342}},
    {0},
};

const oar_cases oar_transpose_cases = {draw, .workloads = workloads};
