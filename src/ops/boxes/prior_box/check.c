#include "ops/suppression/check.h"
#include "args.h"
#include "check/case.h"

static oar_box_f64 place(const oar_prior_box_args *args, oar_xywh_f64 cell) {
    double f[4];
    oar_prior_frame(args, f);
    const oar_box_f64 frame = {f[0], f[1], f[2], f[3]};
    if (args->box.output->dtype == OAR_F64)
        return oar_place_prior_f64(cell, frame, args->offset.real, args->clip.integer);
    return oar_ref_widen(oar_place_prior_f32((oar_xywh_f32){cell.x, cell.y, cell.w, cell.h},
                                             oar_ref_narrow(frame), (float)args->offset.real,
                                             args->clip.integer));
}

oar_status oar_prior_box_ref(const oar_call *call) {
    const oar_prior_box_args *args = (const void *)call->args;
    const oar_tensor *var = args->var.output;
    const int64_t width = var->shape[1], priors = var->shape[2];
    oar_prior_ratios ratios;
    oar_prior_list_ratios(args, &ratios);
    for (int64_t i = 0, count = oar_tensor_count(var) / 4; i < count; i++) {
        const int64_t row = i / priors / width, column = i / priors % width;
        const oar_prior_size size = oar_prior_size_at(args, &ratios, i % priors);
        oar_ref_store_box(args->box.output, 4 * i,
                          place(args, (oar_xywh_f64){column, row, size.width, size.height}));
        for (int k = 0; k < 4; k++)
            oar_store_f64(oar_tensor_data(var), var->dtype, 4 * i + k,
                          oar_as_computed(var->dtype, args->variance.reals[k]));
    }
    return OAR_OK;
}

static oar_arg plane(oar_case *c, oar_dtype dtype, int64_t batch, int64_t height, int64_t width) {
    return oar_arg_tensor(
        oar_case_tensor(c, dtype, 4, (int64_t[]){batch, 1, height, width}, OAR_FILL_ZERO));
}

static oar_arg drawn(oar_case *c, int32_t count, double low, double high) {
    double *values = oar_case_memory(c, (size_t)(count + 1) * sizeof *values);
    for (int32_t i = 0; i < count; i++)
        values[i] = oar_case_real(c, low, high);
    return oar_arg_floats(values, count);
}

static const double ratios[] = {2, 3, 0.5, 1, 2, 1.0 / 3, 1.6};

static void draw(oar_case *c, oar_dtype dtype) {
    const int32_t sizes = (int32_t)oar_case_int(c, 1, oar_case_chance(c, 0.8) ? 3 : 50);
    int64_t grid[2];
    oar_case_shape(c, 2, oar_case_budget(c) / 16 / sizes + 2, grid);
    oar_case_set(c, "input", plane(c, dtype, oar_case_int(c, 0, 2), grid[0], grid[1]));
    const int64_t height = oar_case_int(c, 1, 2000), width = oar_case_int(c, 1, 2000);
    oar_case_set(c, "image", plane(c, oar_case_dtype(c, OAR_DTYPES_REAL), 0, height, width));
    oar_case_set(c, "min_sizes", drawn(c, sizes, 1, 200));
    if (oar_case_chance(c, 0.6))
        oar_case_set(c, "max_sizes", drawn(c, sizes, 201, 400));
    oar_case_set(c, "aspect_ratios", oar_arg_floats(ratios, (int32_t)oar_case_int(c, 0, 7)));
    oar_case_set(c, "variance", drawn(c, 4, 0.05, 1));
    if (oar_case_chance(c, 0.5))
        oar_case_set(c, "steps", drawn(c, 2, 1, 64));
    oar_case_set(c, "offset", oar_arg_float(oar_case_real(c, 0, 1)));
    oar_case_set(c, "flip", oar_arg_bool(oar_case_chance(c, 0.5)));
    oar_case_set(c, "clip", oar_arg_bool(oar_case_chance(c, 0.5)));
    oar_case_set(c, "min_max_aspect_ratios_order", oar_arg_bool(oar_case_chance(c, 0.5)));
}

// sizes: dtype, the map's side. Each cell has six priors.
static void build(oar_case *c, const int64_t *sizes) {
    oar_case_set(c, "input", plane(c, (oar_dtype)sizes[0], 1, sizes[1], sizes[1]));
    oar_case_set(c, "image", plane(c, OAR_U8, 1, 8 * sizes[1], 8 * sizes[1]));
    oar_case_set(c, "min_sizes", drawn(c, 1, 30, 30));
    oar_case_set(c, "max_sizes", drawn(c, 1, 60, 60));
    oar_case_set(c, "aspect_ratios", oar_arg_floats(ratios, 2));
    oar_case_set(c, "flip", oar_arg_bool(true));
}

static const oar_workload workloads[] = {
    {"38x38x6 f32", build, {OAR_F32, 38}},
    {"160x160x6 f16", build, {OAR_F16, 160}},
    {"512x512x6 f32", build, {OAR_F32, 512}},
    {0},
};

const oar_cases oar_prior_box_cases = {draw, .workloads = workloads};
