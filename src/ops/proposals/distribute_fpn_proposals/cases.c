#include "math/scalar.h"
#include "ops/roi/pooling_cases.h"

static void set_levels(oar_case *c, int64_t lowest, int64_t highest, int64_t refer_level) {
    oar_case_set(c, "min_level", oar_arg_int(lowest));
    oar_case_set(c, "max_level", oar_arg_int(highest));
    oar_case_set(c, "refer_level", oar_arg_int(refer_level));
    oar_case_set(c, "refer_scale", oar_arg_int(224));
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int64_t rows = oar_case_extent(c, oar_case_budget(c)), lowest = oar_case_int(c, 0, 3);
    const bool padded = oar_case_chance(c, 0.4),
               many_levels = rows < 100 && oar_case_chance(c, 0.1);
    const int64_t images = oar_case_chance(c, 0.05) ? 300 : oar_case_extent(c, 6);
    oar_case_set(
        c, "fpn_rois",
        oar_arg_tensor(oar_case_chance(c, 0.15)
                           ? oar_case_tensor(c, dtype, 2, (int64_t[]){rows, 4}, OAR_FILL_ANY)
                           : oar_roi_draw_boxes(c, dtype, rows, 1600, 2400, true)));
    set_levels(c, lowest, lowest + oar_case_int(c, 0, many_levels ? 99 : 5),
               oar_case_int(c, 2, many_levels ? 80 : 5));
    oar_case_set(c, "pixel_offset", oar_arg_bool(oar_case_chance(c, 0.5)));
    if (oar_case_chance(c, 0.85))
        oar_case_set(c, "rois_num", oar_arg_tensor(oar_roi_draw_counts(c, images, rows, padded)));
    oar_case_set(c, "padded", oar_arg_bool(padded));
}

// sizes: boxes.
static void build(oar_case *c, const int64_t *sizes) {
    oar_case_set(c, "fpn_rois",
                 oar_arg_tensor(oar_roi_draw_boxes(c, OAR_F32, sizes[0], 1600, 2400, false)));
    set_levels(c, 2, 5, 4);
}

static const oar_workload workloads[] = {
    {"1,000 boxes f32", build, {1000}},
    {"100,000 boxes f32", build, {100000}},
    {0},
};

const oar_cases oar_distribute_fpn_proposals_cases = {draw, .workloads = workloads};
