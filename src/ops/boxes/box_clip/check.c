#include "ops/suppression/check.h"
#include "args.h"
#include "math/scalar.h"

static oar_box_f64 clip(const oar_box_clip_args *args, int64_t i, int64_t image) {
    const oar_box_f64 box = oar_ref_load_box(args->input.tensor, i);
    const void *info = oar_tensor_data(args->im_info.tensor);
    const oar_dtype dtype = args->im_info.tensor->dtype;
    if (args->input.tensor->dtype == OAR_F64)
        return oar_clamp_box_f64(box, oar_last_pixel_f64(info, dtype, image, 1),
                                 oar_last_pixel_f64(info, dtype, image, 0));
    return oar_clamp_box_f64(box, oar_last_pixel_f32(info, dtype, image, 1),
                             oar_last_pixel_f32(info, dtype, image, 0));
}

oar_status oar_box_clip_ref(const oar_call *call) {
    const oar_box_clip_args *args = (const void *)call->args;
    const oar_tensor *input = args->input.tensor;
    const oar_counts counts = oar_clip_counts(args);
    int64_t used;
    OAR_TRY(oar_counts_check(call, &counts, &used));
    oar_ref_fill(args->out.output, 0);
    const int64_t images = args->im_info.tensor->shape[0];
    const int64_t per_row = oar_tensor_extent(input, 1, input->rank - 1);
    for (int64_t image = 0, i = 0; image < images; image++) {
        const int64_t rows = args->rois_num.tensor ? oar_count_at(&counts, image) : used / images;
        for (const int64_t end = i + rows * per_row; i < end; i++)
            oar_ref_store_box(args->out.output, 4 * i, clip(args, i, image));
    }
    return OAR_OK;
}

static void set_images(oar_case *c, oar_dtype dtype, int64_t images, bool any_values) {
    oar_tensor *info = oar_case_tensor(c, dtype, 2, (int64_t[]){images, 3}, OAR_FILL_ANY);
    for (int64_t i = 0; !any_values && i < 3 * images; i++)
        oar_store_f64(oar_tensor_data(info), dtype, i,
                      i % 3 == 2 ? oar_case_real(c, 1, 3) : oar_case_real(c, 100, 900));
    oar_case_set(c, "im_info", oar_arg_tensor(info));
}

static void set_counts(oar_case *c, int64_t images, int64_t rows) {
    const oar_dtype dtype = oar_case_dtype(c, OAR_DTYPES_INDEX);
    oar_tensor *counts = oar_case_tensor(c, dtype, 1, &images, OAR_FILL_ZERO);
    const bool padded = oar_case_chance(c, 0.4);
    const int64_t spoilt = oar_case_chance(c, 0.15) ? oar_case_int(c, 0, images - 1) : -1;
    for (int64_t image = 0, left = rows; image < images; image++) {
        int64_t count = oar_case_int(c, 0, oar_min_i64(left, 2 * rows / images + 1));
        if (image == images - 1 && !padded)
            count = left;
        left -= count;
        if (image == spoilt)
            count += oar_case_int(c, -rows - 1, rows + 1);
        oar_store_f64(oar_tensor_data(counts), dtype, image, (double)count);
    }
    oar_case_set(c, "rois_num", oar_arg_tensor(counts));
    oar_case_set(c, "padded", oar_arg_bool(padded));
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int rank = (int)oar_case_int(c, 2, 3);
    int64_t shape[] = {0, 4, 4};
    oar_case_shape(c, rank - 1, oar_case_budget(c) / 4 + 1, shape);
    oar_case_set(c, "input",
                 oar_arg_tensor(oar_case_boxes(c, dtype, rank, shape, oar_case_scene(c))));
    int64_t images = oar_case_chance(c, 0.5) ? 1 : shape[0];
    if (oar_case_chance(c, 0.6)) {
        images = 1 + oar_case_extent(c, oar_case_chance(c, 0.7) ? 8 : 1000);
        set_counts(c, images, shape[0]);
    }
    set_images(c, oar_case_chance(c, 0.7) ? dtype : OAR_I32, images, oar_case_chance(c, 0.1));
}

// sizes: dtype, then the shape of the input, whose first axis is the images.
static void build(oar_case *c, const int64_t *sizes) {
    const oar_tensor *boxes =
        oar_case_boxes(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_SCENE_CROWDS);
    oar_case_set(c, "input", oar_arg_tensor(boxes));
    set_images(c, OAR_F32, sizes[1], false);
}

static const oar_workload workloads[] = {
    {"1x1000 f32", build, {OAR_F32, 1, 1000, 4}},
    {"8x81000 f32", build, {OAR_F32, 8, 81000, 4}},
    {"16x200000 f16", build, {OAR_F16, 16, 200000, 4}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_box_clip_cases = {draw, .ulps = 0.25, .workloads = workloads};
