#include "ops/roi/pooling_cases.h"

#include <math.h>

#include "math/scalar.h"

const oar_tensor *oar_roi_draw_counts(oar_case *c, int64_t images, int64_t rows, bool padded) {
    oar_tensor *counts =
        oar_case_tensor(c, oar_case_dtype(c, OAR_DTYPES_INDEX), 1, &images, OAR_FILL_ZERO);
    int64_t left = padded ? oar_case_int(c, 0, rows) : rows;
    for (int64_t image = 0; image < images; image++) {
        const int64_t share = oar_min_i64(left, 2 * left / (images - image) + 1);
        const int64_t count = image == images - 1 ? left : oar_case_int(c, 0, share);
        oar_store_f64(counts->data, counts->dtype, image, (double)count);
        left -= count;
    }
    if (images > 0 && oar_case_chance(c, 0.06)) {
        const double wrong[] = {-1, 0, (double)rows, (double)rows + 1, INT32_MAX, INT32_MIN};
        oar_store_f64(counts->data, counts->dtype, oar_case_int(c, 0, images - 1),
                      wrong[oar_case_int(c, 0, 5)]);
    }
    return counts;
}

static void draw_side(oar_case *c, double extent, bool wild, double ends[2]) {
    const double size = exp2(oar_case_real(c, wild ? -7 : -5, wild ? 0.5 : -1.5)) * extent;
    ends[0] = wild ? oar_case_real(c, -size - 1, extent + 1) : oar_case_real(c, 0, extent - size);
    ends[1] = ends[0] + size;
    if (wild && oar_case_chance(c, 0.3)) {
        ends[0] = floor(ends[0]);
        ends[1] = ceil(ends[1]);
    }
    if (wild && oar_case_chance(c, 0.08)) {
        const double odd[] = {ends[0], ends[0] - size, 40 * extent, 1e7, 1e30, -1e30,
                              NAN,     INFINITY,       -INFINITY};
        const int64_t pick = oar_case_int(c, 0, 8);
        ends[1] = odd[pick];
        ends[0] = pick == 2 ? -ends[1] / 16 : ends[0];
    }
}

oar_tensor *oar_roi_draw_boxes(oar_case *c, oar_dtype dtype, int64_t rows, double height,
                               double width, bool wild) {
    oar_tensor *boxes = oar_case_tensor(c, dtype, 2, (int64_t[]){rows, 4}, OAR_FILL_ZERO);
    for (int64_t side = 0; side < 2 * rows; side++) {
        double ends[2];
        draw_side(c, side % 2 ? height : width, wild, ends);
        for (int end = 0; end < 2; end++)
            oar_store_f64(boxes->data, dtype, side / 2 * 4 + side % 2 + 2 * end, ends[end]);
    }
    return boxes;
}

// Puts an image before each box. A few name none.
static const oar_tensor *name_images(oar_case *c, const oar_tensor *boxes, int64_t images) {
    const oar_dtype dtype = boxes->dtype;
    oar_tensor *named =
        oar_case_tensor(c, dtype, 2, (int64_t[]){boxes->shape[0], 5}, OAR_FILL_ZERO);
    const double none[] = {-1, (double)images, 1e30, NAN};
    for (int64_t box = 0; box < boxes->shape[0]; box++) {
        oar_store_f64(named->data, dtype, 5 * box,
                      oar_case_chance(c, 0.1) ? none[box % 4]
                                              : (double)oar_case_int(c, 0, images - 1));
        for (int i = 0; i < 4; i++)
            oar_store_f64(named->data, dtype, 5 * box + 1 + i,
                          oar_load_f64(boxes->data, dtype, 4 * box + i));
    }
    return named;
}

// Values in [0, 1) sum without cancelling. A few that are not finite show a pixel read in vain.
static const oar_tensor *draw_terms(oar_case *c, oar_dtype dtype, const int64_t *shape) {
    oar_tensor *terms = oar_case_tensor(c, dtype, 4, shape, OAR_FILL_UNIT);
    const int64_t count = oar_tensor_count(terms);
    for (int64_t left = count > 0 && oar_case_chance(c, 0.2) ? count / 100 + 1 : 0; left > 0;
         left--)
        oar_store_f64(terms->data, dtype, oar_case_int(c, 0, count - 1),
                      (double[]){NAN, INFINITY, -INFINITY}[left % 3]);
    return terms;
}

static void set_output_size(oar_case *c, int64_t height, int64_t width) {
    int64_t *size = oar_case_memory(c, 2 * sizeof *size);
    size[0] = height;
    size[1] = width;
    oar_case_set(c, "output_size", oar_arg_ints(size, height == width ? 1 : 2));
}

static int64_t draw_bins(oar_case *c) {
    return oar_case_chance(c, 0.3) ? 7 : 1 + oar_case_extent(c, oar_case_chance(c, 0.2) ? 40 : 8);
}

static bool is_maximum(const oar_case *c) { return !oar_case_takes(c, "sampling_ratio"); }

void oar_roi_draw(oar_case *c, oar_dtype dtype) {
    const int64_t budget = 4 * oar_case_budget(c), height = draw_bins(c), width = draw_bins(c);
    const int64_t images = oar_case_chance(c, 0.03) ? 300 : oar_case_int(c, 1, 3);
    int64_t channels = images > 3 ? 2 : 1 + oar_case_extent(c, 40), map[2];
    if (images <= 3 && oar_case_chance(c, 0.4))
        channels = 8 * oar_case_int(c, 1, budget > 20000 ? 20 : 5);
    oar_case_shape(c, 2, budget / images / channels + (images > 3 ? 4 : 64), map);
    const int64_t rows =
        1 + oar_case_extent(c, oar_min_i64(budget / channels / height / width, 300) + 2);
    const int64_t shape[] = {images, channels, map[0], map[1]};
    const double scale = (double[]){1, 0.25, 0.3}[oar_case_int(c, 0, 2)];
    const bool padded = oar_case_chance(c, 0.3);

    oar_case_set(c, "x",
                 oar_arg_tensor(is_maximum(c) ? oar_case_tensor(c, dtype, 4, shape, OAR_FILL_ANY)
                                              : draw_terms(c, dtype, shape)));
    const oar_tensor *boxes =
        oar_roi_draw_boxes(c, oar_case_chance(c, 0.5) ? dtype : oar_case_dtype(c, OAR_DTYPES_FLOAT),
                           rows, (double)map[0] / scale, (double)map[1] / scale, true);
    const bool mixed = oar_case_chance(c, 0.25);
    oar_case_set(c, "boxes", oar_arg_tensor(mixed ? name_images(c, boxes, images) : boxes));
    if (!mixed)
        oar_case_set(c, "boxes_num", oar_arg_tensor(oar_roi_draw_counts(c, images, rows, padded)));
    set_output_size(c, height, width);
    oar_case_set(c, "spatial_scale", oar_arg_float(scale));
    oar_case_set(c, "padded", oar_arg_bool(padded));
    if (oar_case_takes(c, "out_grad"))
        oar_case_set(
            c, "out_grad",
            oar_arg_tensor(draw_terms(c, dtype, (int64_t[]){rows, channels, height, width})));
    if (is_maximum(c))
        return;
    // Runs of samples in one pixel begin past 32; the reference visits every sample.
    const int64_t most = rows * channels * height * width < 1000 && map[0] + map[1] < 32 ? 70 : 4;
    oar_case_set(c, "sampling_ratio",
                 oar_arg_int(oar_case_chance(c, 0.4) ? -1 : oar_case_int(c, 0, most)));
    oar_case_set(c, "aligned", oar_arg_bool(oar_case_chance(c, 0.6)));
}

// sizes: dtype, channels, height, width, boxes, output size, sampling ratio.
static void build(oar_case *c, const int64_t *sizes) {
    const oar_dtype dtype = (oar_dtype)sizes[0];
    const int64_t shape[] = {1, sizes[1], sizes[2], sizes[3]}, rows = sizes[4], bins = sizes[5];
    oar_tensor *counts = oar_case_tensor(c, OAR_I32, 1, shape, OAR_FILL_ZERO);
    oar_store_f64(counts->data, OAR_I32, 0, (double)rows);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, 4, shape, OAR_FILL_UNIT)));
    oar_case_set(c, "boxes",
                 oar_arg_tensor(oar_roi_draw_boxes(c, OAR_F32, rows, (double)shape[2],
                                                   (double)shape[3], false)));
    oar_case_set(c, "boxes_num", oar_arg_tensor(counts));
    set_output_size(c, bins, bins);
    if (!is_maximum(c))
        oar_case_set(c, "sampling_ratio", oar_arg_int(sizes[6]));
    if (oar_case_takes(c, "out_grad"))
        oar_case_set(c, "out_grad",
                     oar_arg_tensor(oar_case_tensor(
                         c, dtype, 4, (int64_t[]){rows, shape[1], bins, bins}, OAR_FILL_UNIT)));
}

const oar_workload oar_roi_workloads[] = {
    {"10 boxes 7x7, 256x200x272 f32", build, {OAR_F32, 256, 200, 272, 10, 7, 2}},
    {"300 boxes 7x7, 512x38x50 f32", build, {OAR_F32, 512, 38, 50, 300, 7, 2}},
    {"1000 boxes 7x7, 256x100x152 f32", build, {OAR_F32, 256, 100, 152, 1000, 7, 2}},
    {"100 boxes 14x14, 256x50x68 f16", build, {OAR_F16, 256, 50, 68, 100, 14, 0}},
    {0},
};
