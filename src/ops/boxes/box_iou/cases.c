#include "ops/suppression/suppression_cases.h"

// `extents` are the matrices, rows and columns. At rank 2 the first is left out.
static void set_boxes(oar_case *c, oar_dtype dtype, int rank, const int64_t *extents,
                      oar_scene scene) {
    for (int side = 0; side < 2; side++) {
        const int64_t shape[] = {extents[0], extents[1 + side], 4};
        oar_case_set(c, side ? "boxes2" : "boxes1",
                     oar_arg_tensor(oar_case_boxes(c, dtype, rank, shape + 3 - rank, scene)));
    }
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int rank = oar_case_chance(c, 0.7) ? 2 : 3;
    int64_t extents[3] = {1};
    oar_case_shape(c, rank, oar_case_budget(c), extents + 3 - rank);
    set_boxes(c, dtype, rank, extents, oar_case_scene(c));
}

// sizes: dtype, matrices, rows, columns.
static void build(oar_case *c, const int64_t *sizes) {
    set_boxes(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_SCENE_CROWDS);
}

static const oar_workload workloads[] = {
    {"100 by 100 f32", build, {OAR_F32, 1, 100, 100}},
    {"20 by 200000 f32", build, {OAR_F32, 1, 20, 200000}},
    {"200000 by 20 f32", build, {OAR_F32, 1, 200000, 20}},
    {"4000 by 4000 f16", build, {OAR_F16, 1, 4000, 4000}},
    {0},
};

// Less than one unit, so that only a NaN's bits may differ.
const oar_cases oar_box_iou_cases = {draw, .ulps = 0.25, .workloads = workloads};
