#include "ops/roi/check.h"
#include "args.h"
#include "math/scalar.h"

static int32_t level_of(const oar_fpn_levels *levels, const oar_tensor *rois, int64_t row) {
    double box[4];
    for (int i = 0; i < 4; i++)
        box[i] = oar_load_f64(oar_tensor_data(rois), rois->dtype, 4 * row + i);
    if (rois->dtype == OAR_F64)
        return (int32_t)oar_fpn_level_f64(levels, box[2] - box[0], box[3] - box[1]);
    return (int32_t)oar_fpn_level_f32(levels, (float)box[2] - (float)box[0],
                                      (float)box[3] - (float)box[1]);
}

static void clear(const oar_tensor *tensor) {
    if (oar_tensor_count(tensor) > 0)
        memset(oar_tensor_data(tensor), 0, (size_t)oar_tensor_bytes(tensor));
}

oar_status oar_distribute_fpn_proposals_ref(const oar_call *call) {
    const oar_distribute_fpn_proposals_args *args = (const void *)call->args;
    const oar_tensor *rois = args->fpn_rois.tensor;
    const oar_counts counts = oar_fpn_counts(args);
    const size_t box_bytes = 4 * (size_t)oar_dtype_size(rois->dtype);
    char *out = oar_tensor_data(args->multi_rois.output);
    int32_t *restore = oar_tensor_data(args->restore_index.output);
    int32_t *per_level = oar_tensor_data(args->rois_num_per_level.output);
    oar_fpn_levels levels;
    int64_t used, joined = 0;
    oar_fpn_levels_set(&levels, args);
    OAR_TRY(oar_counts_check(call, &counts, &used));
    clear(args->multi_rois.output);
    clear(args->restore_index.output);
    clear(args->rois_num_per_level.output);
    for (int32_t level = 0; level < levels.count; level++) {
        int64_t row = 0, place = level * counts.rows;
        for (int64_t image = 0; image < counts.images; image++) {
            for (int64_t end = row + oar_count_at(&counts, image); row < end; row++) {
                if (level_of(&levels, rois, row) != level)
                    continue;
                memcpy(out + place * box_bytes, (char *)oar_tensor_data(rois) + row * box_bytes,
                       box_bytes);
                restore[row] = (int32_t)(counts.padded ? place : joined);
                per_level[level * counts.images + image]++;
                place++;
                joined++;
            }
        }
    }
    return OAR_OK;
}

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
