// The family's references and cases.
#include <math.h>

#include "math/scalar.h"
#include "ops/roi/args.h"
#include "ops/roi/check.h"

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

// Values in [0, 1) sum without cancelling. The few that are not finite expose a kernel that
// multiplies a pixel by a weight of zero.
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

static void draw(oar_case *c, oar_dtype dtype) {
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
    // Kernels merge the samples in one pixel only past 32 of them. Only small cases can have so
    // many, as the reference visits every sample.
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

static const oar_workload workloads[] = {
    {"10 boxes 7x7, 256x200x272 f32", build, {OAR_F32, 256, 200, 272, 10, 7, 2}},
    {"300 boxes 7x7, 512x38x50 f32", build, {OAR_F32, 512, 38, 50, 300, 7, 2}},
    {"1000 boxes 7x7, 256x100x152 f32", build, {OAR_F32, 256, 100, 152, 1000, 7, 2}},
    {"100 boxes 14x14, 256x50x68 f16", build, {OAR_F16, 256, 50, 68, 100, 14, 0}},
    {0},
};

// One of the four pixels of one sample: its part of one bin, in every channel. `pixel` and `bin`
// are the elements of channel 0 in the features and the pooled tensor.
typedef void term_fn(const oar_roi_pooling *pooling, int64_t pixel, int64_t bin, double weight,
                     long double *sums);

// Linear interpolation along one axis.
typedef struct neighbours {
    int64_t pixels[2];
    double weights[2];
} neighbours;

static neighbours neighbours_of(const oar_roi_axis *axis, double position) {
    const double at = fmin(fmax(position, 0), axis->extent - 1), low = floor(at);
    return (neighbours){{(int64_t)low, (int64_t)low + 1}, {1 - (at - low), at - low}};
}

static bool is_inside(const oar_roi_axis *axis, double position) {
    return position >= -1 && position <= axis->extent;
}

// False once this sample and all later ones lie past the image.
static bool find_sample(const oar_roi_axis *axis, int32_t bin, int64_t sample, double *position) {
    if (sample >= axis->samples)
        return false;
    *position = oar_roi_position(axis, oar_roi_bin_start(axis, bin), sample);
    return axis->bin < 0 || *position <= axis->extent;
}

static void sum_bin(const oar_roi_pooling *pooling, int64_t image, int64_t box, int32_t py,
                    int32_t px, term_fn *term, long double *sums) {
    const oar_roi_maps *features = &pooling->features, *pooled = &pooling->pooled;
    const oar_roi_axis rows = oar_roi_box_axis(pooling, pooling->rule, box, true);
    const oar_roi_axis columns = oar_roi_box_axis(pooling, pooling->rule, box, false);
    const int64_t bin = box * pooled->item_stride + py * pooled->row_stride + px;
    double y, x;
    for (int64_t iy = 0; find_sample(&rows, py, iy, &y); iy++) {
        for (int64_t ix = 0; is_inside(&rows, y) && find_sample(&columns, px, ix, &x); ix++) {
            const neighbours down = neighbours_of(&rows, y), across = neighbours_of(&columns, x);
            for (int corner = 0; is_inside(&columns, x) && corner < 4; corner++) {
                const double weight = down.weights[corner / 2] * across.weights[corner % 2];
                const int64_t pixel = image * features->item_stride +
                                      down.pixels[corner / 2] * features->row_stride +
                                      across.pixels[corner % 2];
                if (weight > 0)
                    term(pooling, pixel, bin,
                         weight / (double)rows.samples / (double)columns.samples, sums);
            }
        }
    }
}

// Sums `term` over all samples into zeros of the shape of `result`, and rounds them into it.
static oar_status sum_terms(const oar_call *call, const oar_roi_pooling *pooling, term_fn *term,
                            const oar_tensor *result) {
    const int64_t count = oar_tensor_count(result);
    int64_t used;
    const oar_roi_span *rows;
    long double *sums;
    OAR_TRY(oar_counts_check(call, &pooling->counts, &used));
    OAR_TRY(oar_roi_rows_by_image(call, pooling, &rows));
    OAR_WORKSPACE(call, sums, count);
    for (int64_t i = 0; i < count; i++)
        sums[i] = 0;
    for (int64_t image = 0; image < pooling->counts.images; image++)
        for (int64_t box = rows[image].begin; box < rows[image].end; box++)
            for (int32_t py = 0;
                 oar_roi_belongs(pooling, box, image) && py < pooling->pooled.height; py++)
                for (int32_t px = 0; px < pooling->pooled.width; px++)
                    sum_bin(pooling, image, box, py, px, term, sums);
    for (int64_t i = 0; i < count; i++)
        oar_store_f64(oar_tensor_data(result), result->dtype, i, (double)sums[i]);
    return OAR_OK;
}

static void add_to_bin(const oar_roi_pooling *pooling, int64_t pixel, int64_t bin, double weight,
                       long double *sums) {
    const oar_roi_maps *x = &pooling->features;
    for (int64_t c = 0; c < pooling->channels; c++)
        sums[bin + c * pooling->pooled.channel_stride] +=
            weight * oar_load_f64(x->data, pooling->dtype, pixel + c * x->channel_stride);
}

oar_status oar_roi_align_ref(const oar_call *call) {
    const oar_roi_align_args *args = (const void *)call->args;
    const oar_roi_pooling pooling = oar_roi_align_pooling(call);
    return sum_terms(call, &pooling, add_to_bin, args->out.output);
}

// Rounding errors add up over a bin's pixels.
const oar_cases oar_roi_align_cases = {draw, .ulps = 32, .floor = 0.5, .workloads = workloads};

static void add_to_pixel(const oar_roi_pooling *pooling, int64_t pixel, int64_t bin, double weight,
                         long double *sums) {
    const oar_roi_maps *grad = &pooling->pooled;
    for (int64_t c = 0; c < pooling->channels; c++)
        sums[pixel + c * pooling->features.channel_stride] +=
            weight * oar_load_f64(grad->data, pooling->dtype, bin + c * grad->channel_stride);
}

oar_status oar_roi_align_grad_ref(const oar_call *call) {
    const oar_roi_align_grad_args *args = (const void *)call->args;
    const oar_roi_pooling pooling = oar_roi_align_grad_pooling(call);
    return sum_terms(call, &pooling, add_to_pixel, args->x_grad.output);
}

// Rounding errors add up over the bins that share a pixel.
const oar_cases oar_roi_align_grad_cases = {draw, .ulps = 32, .floor = 0.5, .workloads = workloads};

// The element of `x` that gives an element of the pooled tensor its value: the first greatest in
// its bin. It is -1 for an empty bin, and for a row of padding. The counts must have been checked.
static int64_t find_winner(const oar_roi_pooling *pooling, const void *x, int64_t element) {
    const oar_roi_maps *features = &pooling->features, *pooled = &pooling->pooled;
    const int64_t plane = element / pooled->width / pooled->height, box = plane / pooling->channels;
    int64_t image = 0;
    for (int64_t end = 0; image < pooling->counts.images; image++) {
        end += oar_count_at(&pooling->counts, image);
        if (box < end && oar_roi_belongs(pooling, box, image))
            break;
    }
    if (image == pooling->counts.images)
        return -1;

    const oar_roi_axis down = oar_roi_box_axis(pooling, pooling->rule, box, true);
    const oar_roi_axis across = oar_roi_box_axis(pooling, pooling->rule, box, false);
    const oar_roi_span rows =
        oar_roi_pool_span(&down, (int32_t)(element / pooled->width % pooled->height));
    const oar_roi_span columns = oar_roi_pool_span(&across, (int32_t)(element % pooled->width));
    const int64_t source = image * pooling->channels + plane % pooling->channels;
    int64_t winner = -1;
    double best = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t column = columns.begin; column < columns.end; column++) {
            const int64_t at = (source * features->height + row) * features->width + column;
            const double value = oar_load_f64(x, pooling->dtype, at);
            if (winner < 0 || value > best || (isnan(value) && !isnan(best))) {
                winner = at;
                best = value;
            }
        }
    }
    return winner;
}

oar_status oar_roi_pool_ref(const oar_call *call) {
    const oar_roi_pool_args *args = (const void *)call->args;
    const oar_roi_pooling pooling = oar_roi_pool_pooling(call);
    const void *x = pooling.features.data;
    int64_t used;
    OAR_TRY(oar_counts_check(call, &pooling.counts, &used));
    for (int64_t i = 0, count = oar_tensor_count(args->out.output); i < count; i++) {
        const int64_t winner = find_winner(&pooling, x, i);
        oar_store_f64(pooling.pooled.data, pooling.dtype, i,
                      winner < 0 ? 0 : oar_load_f64(x, pooling.dtype, winner));
    }
    return OAR_OK;
}

// Exact, except for which of several NaNs or zeros is the greatest.
const oar_cases oar_roi_pool_cases = {draw, .ulps = 0.01, .workloads = workloads};

oar_status oar_roi_pool_grad_ref(const oar_call *call) {
    const oar_roi_pool_grad_args *args = (const void *)call->args;
    const oar_roi_pooling pooling = oar_roi_pool_grad_pooling(call);
    const int64_t pixels = oar_tensor_count(args->x.tensor);
    int64_t used;
    double *sums;
    OAR_TRY(oar_counts_check(call, &pooling.counts, &used));
    OAR_WORKSPACE(call, sums, pixels);
    memset(sums, 0, (size_t)pixels * sizeof *sums);
    for (int64_t i = 0, count = oar_tensor_count(args->out_grad.tensor); i < count; i++) {
        const int64_t winner = find_winner(&pooling, oar_tensor_data(args->x.tensor), i);
        if (winner >= 0)
            sums[winner] += oar_load_f64(pooling.pooled.data, pooling.dtype, i);
    }
    for (int64_t i = 0; i < pixels; i++)
        oar_store_f64(pooling.features.data, pooling.dtype, i, sums[i]);
    return OAR_OK;
}

// Rounding errors add up over the bins that share a pixel.
const oar_cases oar_roi_pool_grad_cases = {draw, .ulps = 32, .floor = 0.5, .workloads = workloads};
