// The references, the cases and the workloads of the family.
#include <math.h>

#include "check/shapes.h"
#include "math/scalar.h"
#include "ops/windows/args.h"

// A window along one side: its pixels, and how many count towards its mean.
typedef struct stretch {
    int64_t begin, end, counted;
} stretch;

static stretch stretch_of(const oar_pooling *p, int side, int64_t i) {
    const int64_t pixels = oar_pooled_pixels(p, side), windows = p->output_size[side];
    if (!p->kernel_size) {
        const int64_t begin = i * pixels / windows, end = oar_ceil_div((i + 1) * pixels, windows);
        return (stretch){begin, end, end - begin};
    }
    const int64_t first = i * oar_side_size(p->stride, side) - oar_pooling_padding(p, side, false);
    const int64_t last = oar_min_i64(first + oar_side_size(p->kernel_size, side),
                                     pixels + oar_pooling_padding(p, side, true));
    const int64_t begin = oar_max_i64(first, 0), end = oar_min_i64(last, pixels);
    return (stretch){begin, end, p->exclusive ? end - begin : last - first};
}

// The window of one element of the result.
typedef struct window {
    stretch rows, columns;
    int64_t width, pixels;
    int64_t first, step; // pixel k of its plane is element first + k * step of x
    double divisor;
} window;

static window window_of(const oar_pooling *p, const oar_tensor *result, int64_t at) {
    const int axis = oar_row_axis(p->data_format);
    const int64_t step = oar_tensor_extent(result, axis + 2, 4), *sides = result->shape + axis;
    window w = {stretch_of(p, 0, at / step / sides[1] % sides[0]),
                stretch_of(p, 1, at / step % sides[1]), .width = oar_pooled_pixels(p, 1),
                .step = step};
    w.pixels = (w.rows.end - w.rows.begin) * (w.columns.end - w.columns.begin);
    w.first =
        at / step / sides[1] / sides[0] * oar_pooled_pixels(p, 0) * w.width * step + at % step;
    w.divisor = p->divisor_override && p->divisor_override->kind == OAR_ARG_FLOAT
                    ? p->divisor_override->real
                    : (double)(w.rows.counted * w.columns.counted);
    return w;
}

static int64_t pixel_of(const window *w, int64_t k) {
    const int64_t columns = w->columns.end - w->columns.begin;
    return (w->rows.begin + k / columns) * w->width + w->columns.begin + k % columns;
}

static oar_status pool(const oar_call *call, oar_pooling p) {
    const oar_arg *outputs = call->args + call->op->param_count - call->op->output_count;
    const oar_tensor *out = outputs[0].output;
    for (int64_t at = 0; at < oar_tensor_count(out); at++) {
        const window w = window_of(&p, out, at);
        long double sum = 0;
        double most = -INFINITY;
        int64_t winner = pixel_of(&w, 0);
        for (int64_t k = 0; k < w.pixels; k++) {
            const double value =
                oar_load_f64(oar_tensor_data(p.x), out->dtype, w.first + pixel_of(&w, k) * w.step);
            sum += p.takes_max ? 0 : value;
            if (value > most || (isnan(value) && !isnan(most))) {
                most = value;
                winner = pixel_of(&w, k);
            }
        }
        oar_store_f64(oar_tensor_data(out), out->dtype, at,
                      p.takes_max ? most : (double)(sum / w.divisor));
        if (call->op->output_count > 1)
            ((int32_t *)oar_tensor_data(outputs[1].output))[at] = (int32_t)winner;
    }
    return OAR_OK;
}

static oar_status unpool(const oar_call *call, oar_pooling p) {
    const oar_tensor *out_grad = call->args[1].tensor,
                     *x_grad = call->args[call->op->param_count - 1].output;
    const int64_t count = oar_tensor_count(x_grad);
    long double *sums;
    OAR_WORKSPACE(call, sums, count);
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t at = 0; at < oar_tensor_count(out_grad); at++) {
        const window w = window_of(&p, out_grad, at);
        for (int64_t k = 0; k < w.pixels; k++)
            sums[w.first + pixel_of(&w, k) * w.step] +=
                oar_load_f64(oar_tensor_data(out_grad), out_grad->dtype, at) / w.divisor;
    }
    for (int64_t at = 0; at < count; at++)
        oar_store_f64(oar_tensor_data(x_grad), x_grad->dtype, at, (double)sums[at]);
    return OAR_OK;
}

#define REFERENCE(name, evaluate, like)                                                            \
    oar_status oar_##name##_ref(const oar_call *call) {                                            \
        return evaluate(call, oar_##like##_pooling(call->args));                                   \
    }
REFERENCE(max_pool2d, pool, max_pool2d)
REFERENCE(max_pool2d_with_index, pool, max_pool2d)
REFERENCE(avg_pool2d, pool, avg_pool2d)
REFERENCE(adaptive_avg_pool2d, pool, adaptive_avg_pool2d)
REFERENCE(avg_pool2d_grad, unpool, avg_pool2d_grad)
REFERENCE(adaptive_avg_pool2d_grad, unpool, adaptive_avg_pool2d_grad)

static oar_arg list_of(oar_case *c, const int64_t *values, int count) {
    return oar_arg_ints(
        memcpy(oar_case_memory(c, 4 * sizeof *values), values, (size_t)count * sizeof *values),
        count);
}

// Sets the tensors of a pooling whose other arguments are set. The error of a sum is relative to
// its terms' magnitudes, so they have one sign.
static void set_tensors(oar_case *c, oar_dtype dtype, const int64_t *shape, oar_pooling *p) {
    const bool is_gradient = oar_case_takes(c, "out_grad");
    p->x = oar_case_tensor(c, dtype, 4, shape,
                           is_gradient    ? OAR_FILL_ZERO
                           : p->takes_max ? OAR_FILL_ANY
                                          : OAR_FILL_UNIT);
    oar_case_set(c, "x", oar_arg_tensor(p->x));
    oar_case_set(c, "data_format", oar_arg_text(p->data_format));
    int64_t result[4];
    memcpy(result, shape, sizeof result);
    for (int side = 0; side < 2; side++)
        result[oar_row_axis(p->data_format) + side] = oar_pooling_axis(p, side).outputs;
    if (is_gradient)
        oar_case_set(c, "out_grad",
                     oar_arg_tensor(oar_case_tensor(c, dtype, 4, result, OAR_FILL_UNIT)));
}

static oar_pooling draw_image(oar_case *c, int64_t *shape) {
    const oar_pooling p = {.takes_max =
                               !oar_case_takes(c, "exclusive") && oar_case_takes(c, "stride"),
                           .data_format = oar_case_chance(c, 0.5) ? "NCHW" : "NHWC"};
    const int rows = oar_row_axis(p.data_format);
    oar_case_shape(c, 4, oar_case_budget(c) / 4, shape);
    if (oar_case_chance(c, 0.3)) { // many channels of a small image
        for (int axis = 0; axis < 4; axis++)
            shape[axis] = oar_case_int(c, 1, axis ? 12 : 2);
        shape[rows == 1 ? 3 : 1] = oar_case_int(c, 16, 70);
    }
    if (rows == 1 && oar_case_chance(c, 0.4))
        shape[3] = oar_round_up(shape[3], 8);
    for (int side = 0; side < 2; side++)
        shape[rows + side] +=
            shape[rows + side] < 4 ? oar_case_int(c, shape[rows + side] == 0, 4) : 0;
    return p;
}

static void draw_sliding(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], kernel[2], stride[2], padding[4];
    oar_pooling p = draw_image(c, shape);
    const bool large = oar_case_chance(c, 0.25), whole = oar_case_chance(c, 0.1);
    for (int side = 0; side < 2; side++) {
        const int64_t pixels = shape[oar_row_axis(p.data_format) + side];
        kernel[side] = whole ? pixels : oar_case_int(c, 1, large ? 20 : 3);
        stride[side] = oar_case_int(c, 1, oar_case_chance(c, 0.6) ? 2 : kernel[side] + 2);
        for (int end = 0; end < 2; end++)
            padding[2 * side + end] =
                whole || oar_case_chance(c, 0.4) ? 0 : oar_case_int(c, 0, kernel[side] - 1);
        padding[2 * side] = oar_max_i64(padding[2 * side], kernel[side] - pixels);
    }
    const oar_arg lists[] = {list_of(c, kernel, 2), list_of(c, stride, 2), list_of(c, padding, 4)};
    oar_case_set(c, "kernel_size", *(p.kernel_size = &lists[0]));
    oar_case_set(c, "stride", *(p.stride = &lists[1]));
    oar_case_set(c, "padding", *(p.padding = &lists[2]));
    p.ceil_mode = oar_case_chance(c, 0.4);
    p.padding_algorithm = oar_case_chance(c, 0.1) ? "SAME" : "EXPLICIT";
    oar_case_set(c, "ceil_mode", oar_arg_bool(p.ceil_mode));
    oar_case_set(c, "padding_algorithm", oar_arg_text(p.padding_algorithm));
    if (!p.takes_max)
        oar_case_set(c, "exclusive", oar_arg_bool(oar_case_chance(c, 0.5)));
    if (!p.takes_max && oar_case_chance(c, 0.2))
        oar_case_set(c, "divisor_override", oar_arg_float(oar_case_real(c, 1, 9)));
    set_tensors(c, dtype, shape, &p);
}

static void set_adaptive(oar_case *c, oar_dtype dtype, const int64_t *shape, oar_pooling *p) {
    if (oar_case_takes(c, "output_size"))
        oar_case_set(c, "output_size", list_of(c, p->output_size, 2));
    set_tensors(c, dtype, shape, p);
}

static void draw_adaptive(oar_case *c, oar_dtype dtype) {
    int64_t shape[4];
    oar_pooling p = draw_image(c, shape);
    const bool whole = oar_case_chance(c, 0.3);
    for (int side = 0; side < 2; side++) {
        const int64_t pixels = shape[oar_row_axis(p.data_format) + side];
        p.output_size[side] =
            whole ? 1 : oar_case_int(c, 1, oar_case_chance(c, 0.5) ? 3 : pixels + 2);
    }
    set_adaptive(c, dtype, shape, &p);
}

// sizes: dtype, four extents, whether they are NHWC, and then the kernel's size and its stride, or
// the output's size.
static void build_sliding(oar_case *c, const int64_t *sizes) {
    const int64_t margin = sizes[6] > sizes[7] ? sizes[6] / 2 : 0;
    const oar_arg lists[] = {list_of(c, sizes + 6, 1), list_of(c, sizes + 7, 1),
                             list_of(c, &margin, 1)};
    oar_pooling p = {.data_format = sizes[5] ? "NHWC" : "NCHW", .padding_algorithm = "EXPLICIT"};
    oar_case_set(c, "kernel_size", *(p.kernel_size = &lists[0]));
    oar_case_set(c, "stride", *(p.stride = &lists[1]));
    oar_case_set(c, "padding", *(p.padding = &lists[2]));
    set_tensors(c, (oar_dtype)sizes[0], sizes + 1, &p);
}

static void build_adaptive(oar_case *c, const int64_t *sizes) {
    oar_pooling p = oar_adaptive_pooling(NULL, sizes[5] ? "NHWC" : "NCHW", sizes[6], sizes[6]);
    set_adaptive(c, (oar_dtype)sizes[0], sizes + 1, &p);
}

static const oar_workload sliding_workloads[] = {
    {"24x64x112x112 f32, 3x3 by 2", build_sliding, {OAR_F32, 24, 64, 112, 112, 0, 3, 2}},
    {"48x64x112x112 f16, 3x3 by 2", build_sliding, {OAR_F16, 48, 64, 112, 112, 0, 3, 2}},
    {"24x256x56x56 f32, 2x2 by 2", build_sliding, {OAR_F32, 24, 256, 56, 56, 0, 2, 2}},
    {"32x288x35x35 f32, 3x3 by 1", build_sliding, {OAR_F32, 32, 288, 35, 35, 0, 3, 1}},
    {"64x256x20x20 f32, 5x5 by 1", build_sliding, {OAR_F32, 64, 256, 20, 20, 0, 5, 1}},
    {"128x256x20x20 f16, 5x5 by 1", build_sliding, {OAR_F16, 128, 256, 20, 20, 0, 5, 1}},
    {"64x512x19x19 f32, 13x13 by 1", build_sliding, {OAR_F32, 64, 512, 19, 19, 0, 13, 1}},
    {"16x80x128x128 f32, 3x3 by 1", build_sliding, {OAR_F32, 16, 80, 128, 128, 0, 3, 1}},
    {"64x768x17x17 f32, 5x5 by 3", build_sliding, {OAR_F32, 64, 768, 17, 17, 0, 5, 3}},
    {"32x64x128x128 f16, 4x4 by 4", build_sliding, {OAR_F16, 32, 64, 128, 128, 0, 4, 4}},
    {"16x64x128x128 f32, 8x8 by 8", build_sliding, {OAR_F32, 16, 64, 128, 128, 0, 8, 8}},
    {"128x20x20x256 f16 NHWC, 5x5 by 1", build_sliding, {OAR_F16, 128, 20, 20, 256, 1, 5, 1}},
    {"48x112x112x64 f16 NHWC, 3x3 by 2", build_sliding, {OAR_F16, 48, 112, 112, 64, 1, 3, 2}},
    {"24x112x112x64 f32 NHWC, 3x3 by 2", build_sliding, {OAR_F32, 24, 112, 112, 64, 1, 3, 2}},
    {"48x56x56x256 f16 NHWC, 2x2 by 2", build_sliding, {OAR_F16, 48, 56, 56, 256, 1, 2, 2}},
    {"4x1080x1920x3 f32 NHWC, 2x2 by 2", build_sliding, {OAR_F32, 4, 1080, 1920, 3, 1, 2, 2}},
    {0},
};

static const oar_workload adaptive_workloads[] = {
    {"256x2048x7x7 f32, to 1", build_adaptive, {OAR_F32, 256, 2048, 7, 7, 0, 1}},
    {"32x256x56x56 f32, to 1", build_adaptive, {OAR_F32, 32, 256, 56, 56, 0, 1}},
    {"4x2048x60x60 f16, to 6", build_adaptive, {OAR_F16, 4, 2048, 60, 60, 0, 6}},
    {"4x2048x60x60 f32, to 2", build_adaptive, {OAR_F32, 4, 2048, 60, 60, 0, 2}},
    {"4x2048x65x65 f32, to 6", build_adaptive, {OAR_F32, 4, 2048, 65, 65, 0, 6}},
    {"4x60x60x2048 f16 NHWC, to 6", build_adaptive, {OAR_F16, 4, 60, 60, 2048, 1, 6}},
    {"128x17x17x512 f32 NHWC, to 7", build_adaptive, {OAR_F32, 128, 17, 17, 512, 1, 7}},
    {"128x512x17x17 f32, to 7", build_adaptive, {OAR_F32, 128, 512, 17, 17, 0, 7}},
    {"256x7x7x2048 f16 NHWC, to 1", build_adaptive, {OAR_F16, 256, 7, 7, 2048, 1, 1}},
    {"32x56x56x256 f32 NHWC, to 1", build_adaptive, {OAR_F32, 32, 56, 56, 256, 1, 1}},
    {0},
};

// A maximum is exact, but for the bits of a NaN and the sign of a zero.
const oar_cases oar_max_pool2d_cases = {draw_sliding, 0.01, 0, sliding_workloads};
const oar_cases oar_max_pool2d_with_index_cases = {draw_sliding, 0.01, 0, sliding_workloads};
const oar_cases oar_avg_pool2d_cases = {draw_sliding, 6, 0, sliding_workloads};
const oar_cases oar_adaptive_avg_pool2d_cases = {draw_adaptive, 6, 0, adaptive_workloads};
const oar_cases oar_avg_pool2d_grad_cases = {draw_sliding, 6, 0x1p-5, sliding_workloads};
const oar_cases oar_adaptive_avg_pool2d_grad_cases = {draw_adaptive, 6, 0x1p-5, adaptive_workloads};
