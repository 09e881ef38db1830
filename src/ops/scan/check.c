// The reference, the cases and the workloads of every scan.
#include <math.h>

#include "check/shapes.h"
#include "ops/exact_ref.h"
#include "ops/scan/args.h"

// The low bits of what `cast` gives. Floats saturate.
static uint64_t cast_to_integer(long double value, oar_dtype from, oar_dtype to) {
    const bool is_signed = to == OAR_I32 || to == OAR_I64;
    const long double past = ldexpl(1, 8 * oar_dtype_size(to) - is_signed);
    if (from >= OAR_F16)
        value = isnan(value) ? 0 : fminl(fmaxl(truncl(value), is_signed ? -past : 0), past - 1);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static oar_status evaluate(const oar_call *call, bool multiplies) {
    const oar_scan scan = oar_scan_of(call, multiplies);
    const oar_tensor *x = scan.x;
    const oar_dtype dtype = scan.out->dtype;
    const bool flattened = scan.axis == OAR_SCAN_FLATTENED;
    const int64_t count = oar_tensor_count(x), size = oar_dtype_size(dtype);
    const int64_t length = flattened ? count : x->shape[scan.axis];
    const int64_t step = flattened ? 1 : oar_tensor_extent(x, scan.axis + 1, x->rank);
    char *out = oar_tensor_data(scan.out);
    for (int64_t line = 0; line < count / length; line++) {
        long double real = multiplies;
        uint64_t integer = multiplies;
        for (int64_t i = 0; i < length; i++) {
            const int64_t at = (line / step * length + i) * step + line % step;
            const long double value = oar_load_exact(oar_tensor_data(x), x->dtype, at);
            if (dtype >= OAR_F16) {
                oar_store_f64(out, dtype, at, (double)value);
                const double term = oar_load_f64(out, dtype, at);
                real = multiplies ? real * term : real + term;
                oar_store_f64(out, dtype, at, (double)real);
            } else {
                const uint64_t term = cast_to_integer(value, x->dtype, dtype);
                integer = multiplies ? integer * term : integer + term;
                memcpy(out + at * size, &integer, (size_t)size); // the low bytes
            }
        }
    }
    return OAR_OK;
}

oar_status oar_cumsum_ref(const oar_call *call) { return evaluate(call, false); }
oar_status oar_cumprod_ref(const oar_call *call) { return evaluate(call, true); }

oar_status oar_cummax_ref(const oar_call *call) {
    const oar_running_max j = oar_running_max_of(call);
    const int64_t size = oar_dtype_size(j.dtype);
    for (int64_t line = 0; line < j.slabs * j.width; line++) {
        const int64_t first = line / j.width * j.length * j.width + line % j.width;
        for (int64_t i = 0, best = 0; i < j.length; i++) {
            const int64_t at = first + i * j.width;
            if (!oar_is_below(oar_load_exact(j.x, j.dtype, at),
                              oar_load_exact(j.x, j.dtype, first + best * j.width)))
                best = i;
            memcpy(j.values + at * size, j.x + (first + best * j.width) * size, (size_t)size);
            oar_store_f64(j.positions, j.position_dtype, at, (double)best);
        }
    }
    return OAR_OK;
}

static void add_specials(oar_case *c, const oar_tensor *x) {
    const int64_t count = oar_tensor_count(x);
    const double specials[] = {INFINITY, -INFINITY, NAN, 0};
    while (x->dtype >= OAR_F16 && count > 0 && oar_case_chance(c, 0.2))
        oar_store_f64(oar_tensor_data(x), x->dtype, oar_case_int(c, 0, count - 1),
                      specials[oar_case_int(c, 0, 3)]);
}

// Sets x and the axis, whose length it returns.
static int64_t draw_x(oar_case *c, oar_dtype dtype, oar_fill fill, const oar_tensor **x) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape), axes = rank ? rank : 1;
    *x = oar_case_tensor(c, dtype, rank, shape, fill);
    const int64_t count = oar_tensor_count(*x);
    oar_case_set(c, "x", oar_arg_tensor(*x));
    if (oar_case_chance(c, 0.15))
        return count;
    const int64_t axis = oar_case_int(c, -axes, axes - 1);
    oar_case_set(c, oar_case_param(c, 1)->name, oar_arg_int(axis));
    return rank ? shape[oar_wrap_axis(axis, rank)] : 1;
}

// Says whether the result is a float.
static bool draw_result(oar_case *c, oar_dtype dtype) {
    if (oar_case_chance(c, 0.3)) {
        dtype = oar_case_dtype(c, OAR_SCAN_RESULT_DTYPES);
        oar_case_set(c, "dtype", oar_arg_dtype(dtype));
    }
    return dtype >= OAR_F16;
}

// The error of a float sum is relative to the sum of its terms' magnitudes. So the terms have one
// sign, or are small integers, which add up exactly.
static void draw_sums(oar_case *c, oar_dtype dtype) {
    const bool rounds = draw_result(c, dtype);
    const oar_tensor *x;
    draw_x(c, dtype, rounds ? OAR_FILL_UNIT : OAR_FILL_ANY, &x);
    const bool mixes_signs = rounds && dtype >= OAR_F16 && oar_case_chance(c, 0.3);
    for (int64_t i = 0; mixes_signs && i < oar_tensor_count(x); i++)
        oar_store_f64(oar_tensor_data(x), dtype, i, (double)oar_case_int(c, -9, 9));
    add_specials(c, x);
}

// All but a few factors of a line are 1 or -1, so that its product neither vanishes nor drifts.
static void draw_products(oar_case *c, oar_dtype dtype) {
    const bool rounds = draw_result(c, dtype);
    const oar_tensor *x;
    const int64_t length = draw_x(c, dtype, OAR_FILL_ANY, &x);
    for (int64_t i = 0; i < oar_tensor_count(x); i++) {
        const bool is_factor = oar_case_chance(c, 6.0 / (double)length);
        const double sign = dtype >= OAR_F16 && oar_case_chance(c, 0.5) ? -1 : 1;
        if (rounds || !is_factor)
            oar_store_f64(x->data, dtype, i, is_factor ? sign * oar_case_real(c, 0.7, 3) : sign);
    }
    add_specials(c, x);
}

static void draw_maxima(oar_case *c, oar_dtype dtype) {
    const oar_tensor *x;
    draw_x(c, dtype, OAR_FILL_ANY, &x);
    oar_case_set(c, "dtype", oar_arg_dtype(oar_case_dtype(c, OAR_DTYPES_INDEX)));
}

// sizes: dtype, four extents, the axis.
static void build(oar_case *c, const int64_t *sizes) {
    const int rank = 1 + (sizes[2] > 0) + (sizes[3] > 0) + (sizes[4] > 0);
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], rank, sizes + 1, OAR_FILL_UNIT);
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, oar_case_param(c, 1)->name, oar_arg_int(sizes[5]));
}

static const oar_workload workloads[] = {
    {"16M f32", build, {OAR_F32, 1 << 24, 0, 0, 0, 0}},
    {"4096x4096 f32, rows", build, {OAR_F32, 4096, 4096, 0, 0, 1}},
    {"4096x4096 f32, columns", build, {OAR_F32, 4096, 4096, 0, 0, 0}},
    {"4Mx3 f32, rows", build, {OAR_F32, 1 << 22, 3, 0, 0, 1}},
    {"4Mx3 f32, columns", build, {OAR_F32, 1 << 22, 3, 0, 0, 0}},
    {"1Mx17 f32, rows", build, {OAR_F32, 1 << 20, 17, 0, 0, 1}},
    {"64x50257 f32, rows", build, {OAR_F32, 64, 50257, 0, 0, 1}},
    {"16x256x56x56 f32, channels", build, {OAR_F32, 16, 256, 56, 56, 1}},
    {"16x256x56x56 f32, height", build, {OAR_F32, 16, 256, 56, 56, 2}},
    {"8192x4096 bf16, rows", build, {OAR_BF16, 8192, 4096, 0, 0, 1}},
    {"8192x4096 f16, columns", build, {OAR_F16, 8192, 4096, 0, 0, 0}},
    {"4096x2048 bool, rows", build, {OAR_BOOL, 4096, 2048, 0, 0, 1}},
    {"100x1000 i64, rows", build, {OAR_I64, 100, 1000, 0, 0, 1}},
    {0},
};

const oar_cases oar_cumsum_cases = {draw_sums, .ulps = 16, .workloads = workloads};
const oar_cases oar_cumprod_cases = {draw_products, .ulps = 16, .workloads = workloads};
const oar_cases oar_cummax_cases = {draw_maxima, .workloads = workloads};
