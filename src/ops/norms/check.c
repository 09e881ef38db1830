// The references, the cases and the workloads of the family.
#include <math.h>

#include "check/shapes.h"
#include "math/scalar.h"
#include "ops/norms/args.h"

// Element i of a line is at first + i / run * jump + i % run.
typedef struct line {
    const oar_tensor *x, *out;
    int64_t count, first, run, jump;
} line;

static int64_t position(line l, int64_t i) { return l.first + i / l.run * l.jump + i % l.run; }

static double read_at(const oar_tensor *tensor, int64_t at, double absent) {
    return tensor ? oar_load_f64(oar_tensor_data(tensor), tensor->dtype, at) : absent;
}

// As the dtype of `out` holds it.
static long double value(line l, int64_t i) {
    double room;
    oar_store_f64(&room, l.out->dtype, 0, read_at(l.x, position(l, i), 0));
    return oar_load_f64(&room, l.out->dtype, 0);
}

static void write_at(const oar_tensor *tensor, int64_t at, long double result) {
    oar_store_f64(oar_tensor_data(tensor), tensor->dtype, at, (double)result);
}

static oar_status evaluate_softmax(const oar_call *call, bool takes_log) {
    const oar_softmax_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    const int64_t length = x->rank ? x->shape[axis] : 1;
    const int64_t step = x->rank ? oar_tensor_extent(x, axis + 1, x->rank) : 1;
    for (int64_t k = 0; k < oar_tensor_count(x) / length; k++) {
        const line l = {x, args->out.output, length, k / step * length * step + k % step, 1, step};
        double most = -INFINITY;
        long double sum = 0;
        for (int64_t i = 0; i < length; i++)
            most = fmax(most, (double)value(l, i));
        for (int64_t i = 0; i < length; i++)
            sum += exp((double)(value(l, i) - most));
        for (int64_t i = 0; i < length; i++) {
            const double below = (double)(value(l, i) - most);
            write_at(l.out, position(l, i),
                     takes_log ? below - log((double)sum) : exp(below) / sum);
        }
    }
    return OAR_OK;
}

oar_status oar_softmax_ref(const oar_call *call) { return evaluate_softmax(call, false); }
oar_status oar_log_softmax_ref(const oar_call *call) { return evaluate_softmax(call, true); }

// Returns the line's scale.
static long double standardize(line l, bool centres, double epsilon, oar_affine affine) {
    long double mean = 0, squares = 0;
    for (int64_t i = 0; centres && i < l.count; i++)
        mean += value(l, i) - value(l, 0);
    const long double origin = centres ? value(l, 0) : 0;
    mean /= (long double)l.count;
    for (int64_t i = 0; i < l.count; i++)
        squares += (value(l, i) - origin - mean) * (value(l, i) - origin - mean);
    const long double scale = 1 / sqrtl(squares / (long double)l.count + epsilon);
    for (int64_t i = 0; i < l.count; i++) {
        const int64_t at = position(l, i), channel = at / affine.run % affine.channels;
        write_at(l.out, at,
                 (value(l, i) - origin - mean) * scale * read_at(affine.weight, channel, 1) +
                     read_at(affine.bias, channel, 0));
    }
    return scale;
}

oar_status oar_layer_norm_ref(const oar_call *call) {
    const oar_layer_norm_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int64_t length = oar_tensor_extent(x, x->rank - args->normalized_shape.count, x->rank);
    for (int64_t first = 0; first < oar_tensor_count(x); first += length)
        standardize((line){x, args->out.output, length, first, 1, 1}, true, args->epsilon.real,
                    (oar_affine){args->weight.tensor, args->bias.tensor, 1, length});
    return OAR_OK;
}

oar_status oar_rms_norm_ref(const oar_call *call) {
    const oar_rms_norm_args *args = (const void *)call->args;
    const oar_tensor *x = args->input.tensor;
    const int64_t length = oar_tensor_extent(x, x->rank - args->normalized_shape.count, x->rank);
    for (int64_t row = 0; row < oar_tensor_count(args->invvar.output); row++)
        write_at(args->invvar.output, row,
                 standardize((line){x, args->out.output, length, row * length, 1, 1}, false,
                             args->eps.real, (oar_affine){args->weight.tensor, NULL, 1, length}));
    return OAR_OK;
}

oar_status oar_group_norm_ref(const oar_call *call) {
    const oar_group_norm_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int axis = oar_group_norm_channel_axis(args);
    const int64_t channels = x->shape[axis], groups = args->num_groups.integer;
    const int64_t item = oar_tensor_extent(x, 1, x->rank),
                  inner = oar_tensor_extent(x, axis + 1, x->rank);
    const int64_t run = channels / groups * inner;
    for (int64_t k = 0; k < x->shape[0] * groups; k++)
        standardize((line){x, args->out.output, item / groups, k / groups * item + k % groups * run,
                           run, channels * inner},
                    true, args->epsilon.real,
                    (oar_affine){args->weight.tensor, args->bias.tensor, inner, channels});
    return OAR_OK;
}

// Usual values, at times far from zero, or with a few that are not finite.
static oar_tensor *draw_x(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                          bool has_infinities) {
    oar_tensor *x =
        oar_case_tensor(c, dtype, rank, shape, dtype < OAR_F16 ? OAR_FILL_TIES : OAR_FILL_USUAL);
    const int64_t count = dtype < OAR_F16 ? 0 : oar_tensor_count(x);
    const double centre = oar_case_chance(c, 0.2) ? oar_case_real(c, -1e4, 1e4) : 0;
    for (int64_t i = 0; centre != 0 && i < count; i++)
        write_at(x, i, read_at(x, i, 0) + centre);
    const double specials[] = {NAN, -INFINITY, -INFINITY, INFINITY};
    while (count > 0 && oar_case_chance(c, 0.2))
        write_at(x, oar_case_int(c, 0, count - 1),
                 specials[has_infinities ? oar_case_int(c, 0, 3) : 0]);
    return x;
}

static void draw_softmax(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape), axes = rank ? rank : 1;
    oar_case_set(c, "x", oar_arg_tensor(draw_x(c, dtype, rank, shape, true)));
    if (oar_case_chance(c, 0.7))
        oar_case_set(c, "axis", oar_arg_int(oar_case_int(c, -axes, axes - 1)));
    if (dtype < OAR_F16 || oar_case_chance(c, 0.1))
        oar_case_set(c, "dtype", oar_arg_dtype(oar_case_dtype(c, OAR_DTYPES_FLOAT)));
}

// Sets the operator's first input, and its weight and bias for `rank` axes from `first`.
static void set_tensors(oar_case *c, const oar_tensor *x, int first, int rank, double chance) {
    oar_case_set(c, oar_case_param(c, 0)->name, oar_arg_tensor(x));
    const char *const names[] = {"weight", "bias"};
    for (int i = 0; i < 2; i++) {
        if (!oar_case_takes(c, names[i]) || !oar_case_chance(c, chance))
            continue;
        const oar_dtype dtype = oar_case_chance(c, chance) ? x->dtype : oar_norm_lane(x->dtype);
        oar_case_set(
            c, names[i],
            oar_arg_tensor(oar_case_tensor(c, dtype, rank, x->shape + first, OAR_FILL_UNIT)));
    }
}

static void draw_layer(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 1, oar_case_budget(c), shape);
    const int first = oar_case_chance(c, 0.6) ? rank - 1 : (int)oar_case_int(c, 0, rank - 1);
    const oar_tensor *x = draw_x(c, dtype, rank, shape, false);
    set_tensors(c, x, first, rank - first, 0.7);
    oar_case_set(c, "normalized_shape", oar_arg_ints(x->shape + first, rank - first));
    if (oar_case_chance(c, 0.3))
        oar_case_set(c, oar_case_takes(c, "eps") ? "eps" : "epsilon",
                     oar_arg_float(oar_case_real(c, 1e-6, 1)));
}

static void draw_groups(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 2, oar_case_budget(c), shape);
    const int axis = oar_case_chance(c, 0.5) ? 1 : rank - 1;
    int64_t groups = oar_case_int(c, 1, oar_max_i64(oar_min_i64(shape[axis], 40), 1));
    shape[axis] -= shape[axis] % groups;
    set_tensors(c, draw_x(c, dtype, rank, shape, false), axis, 1, 0.7);
    oar_case_set(c, "num_groups", oar_arg_int(groups));
    oar_case_set(c, "data_format", oar_arg_text(axis == 1 ? "NCHW" : "NHWC"));
}

// sizes: dtype, four extents, and then the axis, or the groups and the axis of the channels.
static const oar_tensor *workload_x(oar_case *c, const int64_t *sizes) {
    const int rank = 1 + (sizes[2] > 0) + (sizes[3] > 0) + (sizes[4] > 0);
    return oar_case_tensor(c, (oar_dtype)sizes[0], rank, sizes + 1, OAR_FILL_USUAL);
}

static void build_softmax(oar_case *c, const int64_t *sizes) {
    oar_case_set(c, "x", oar_arg_tensor(workload_x(c, sizes)));
    oar_case_set(c, "axis", oar_arg_int(sizes[5]));
}

static void build_layer(oar_case *c, const int64_t *sizes) {
    set_tensors(c, workload_x(c, sizes), 1, 1, 1);
    oar_case_set(c, "normalized_shape", oar_arg_ints(sizes + 2, 1));
}

static void build_groups(oar_case *c, const int64_t *sizes) {
    set_tensors(c, workload_x(c, sizes), (int)sizes[6], 1, 1);
    oar_case_set(c, "num_groups", oar_arg_int(sizes[5]));
    oar_case_set(c, "data_format", oar_arg_text(sizes[6] == 1 ? "NCHW" : "NHWC"));
}

static const oar_workload softmax_workloads[] = {
    {"4096x4096 f32, rows", build_softmax, {OAR_F32, 4096, 4096, 0, 0, 1}},
    {"32Kx1024 bf16, rows", build_softmax, {OAR_BF16, 32768, 1024, 0, 0, 1}},
    {"80Kx197 f32, rows", build_softmax, {OAR_F32, 81920, 197, 0, 0, 1}},
    {"400Kx77 f16, rows", build_softmax, {OAR_F16, 409600, 77, 0, 0, 1}},
    {"1Mx16 f32, rows", build_softmax, {OAR_F32, 1 << 20, 16, 0, 0, 1}},
    {"4Mx3 f32, rows", build_softmax, {OAR_F32, 1 << 22, 3, 0, 0, 1}},
    {"320x50257 f32, rows", build_softmax, {OAR_F32, 320, 50257, 0, 0, 1}},
    {"2x8M f32, rows", build_softmax, {OAR_F32, 2, 1 << 23, 0, 0, 1}},
    {"4x19x512x512 f32, channels", build_softmax, {OAR_F32, 4, 19, 512, 512, 1}},
    {"32x2x512x512 f32, channels", build_softmax, {OAR_F32, 32, 2, 512, 512, 1}},
    {"16x256x56x56 f32, channels", build_softmax, {OAR_F32, 16, 256, 56, 56, 1}},
    {"12x150x129x129 f16, channels", build_softmax, {OAR_F16, 12, 150, 129, 129, 1}},
    {"4096x4096 f32, columns", build_softmax, {OAR_F32, 4096, 4096, 0, 0, 0}},
    {"4Mx3 f32, columns", build_softmax, {OAR_F32, 1 << 22, 3, 0, 0, 0}},
    {0},
};

static const oar_workload layer_workloads[] = {
    {"20Kx768 f32", build_layer, {OAR_F32, 20480, 768}},
    {"8192x4096 bf16", build_layer, {OAR_BF16, 8192, 4096}},
    {"320Kx96 f16", build_layer, {OAR_F16, 327680, 96}},
    {"197x768 f32", build_layer, {OAR_F32, 197, 768}},
    {"4Mx3 f32", build_layer, {OAR_F32, 1 << 22, 3}},
    {"8x2M f32", build_layer, {OAR_F32, 8, 1 << 21}},
    {0},
};

static const oar_workload group_workloads[] = {
    {"16x256x56x56 f32, 32 groups", build_groups, {OAR_F32, 16, 256, 56, 56, 32, 1}},
    {"128x2048x7x7 f32, 32 groups", build_groups, {OAR_F32, 128, 2048, 7, 7, 32, 1}},
    {"16x320x64x64 f16, 32 groups", build_groups, {OAR_F16, 16, 320, 64, 64, 32, 1}},
    {"1x128x384x384 f32, 32 groups", build_groups, {OAR_F32, 1, 128, 384, 384, 32, 1}},
    {"16x56x56x256 f32 NHWC, 32 groups", build_groups, {OAR_F32, 16, 56, 56, 256, 32, 3}},
    {"16x64x64x320 f16 NHWC, 32 groups", build_groups, {OAR_F16, 16, 64, 64, 320, 32, 3}},
    {0},
};

// The rounding of x - max is relative to that difference, and exp turns it into a relative error.
const oar_cases oar_softmax_cases = {draw_softmax, 16, 0x1p-14, softmax_workloads};
const oar_cases oar_log_softmax_cases = {draw_softmax, 8, 1, softmax_workloads};
const oar_cases oar_layer_norm_cases = {draw_layer, 8, 1, layer_workloads};
const oar_cases oar_rms_norm_cases = {draw_layer, 8, 0, layer_workloads};
const oar_cases oar_group_norm_cases = {draw_groups, 8, 1, group_workloads};
