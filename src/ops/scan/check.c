// The reference, the cases and the workloads of every scan.
#include <math.h>

#include "check/shapes.h"
#include "ops/exact_ref.h"
#include "ops/scan/args.h"

typedef struct definition {
    long double identity;
    long double (*of_floats)(long double x, long double y);
    uint64_t (*of_integers)(uint64_t x, uint64_t y);
} definition;

// The low bits of what `cast` gives. Floats saturate.
static uint64_t cast_to_integer(long double value, oar_dtype from, oar_dtype to) {
    const bool is_signed = to == OAR_I32 || to == OAR_I64;
    const long double past = ldexpl(1, 8 * oar_dtype_size(to) - is_signed);
    if (from >= OAR_F16)
        value = isnan(value) ? 0 : fminl(fmaxl(truncl(value), is_signed ? -past : 0), past - 1);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static oar_status evaluate(const oar_call *call, definition f) {
    const oar_scan scan = oar_scan_of(call);
    const oar_tensor *x = scan.x;
    const oar_dtype dtype = scan.out->dtype;
    const bool flattened = scan.axis == OAR_SCAN_FLATTENED || x->rank == 0;
    const int64_t count = oar_tensor_count(x), size = oar_dtype_size(dtype);
    const int64_t length = flattened ? count : x->shape[scan.axis];
    const int64_t step = flattened ? 1 : oar_tensor_extent(x, scan.axis + 1, x->rank);
    char *out = oar_tensor_data(scan.out);
    for (int64_t line = 0; line < count / length; line++) {
        long double real = f.identity;
        uint64_t integer = (uint64_t)f.identity;
        for (int64_t i = 0; i < length; i++) {
            const int64_t at = (line / step * length + i) * step + line % step;
            const long double value = oar_load_exact(oar_tensor_data(x), x->dtype, at);
            if (dtype >= OAR_F16) {
                oar_store_f64(out, dtype, at, (double)value);
                real = f.of_floats(real, oar_load_f64(out, dtype, at));
                oar_store_f64(out, dtype, at, (double)real);
            } else {
                integer = f.of_integers(integer, cast_to_integer(value, x->dtype, dtype));
                memcpy(out + at * size, &integer, (size_t)size); // the low bytes
            }
        }
    }
    return OAR_OK;
}

// The error of a float sum is relative to the sum of its terms' magnitudes. So the terms have one
// sign, or are small integers, which add up exactly. A few may be infinite or NaN.
static void fill_for_floats(oar_case *c, const oar_tensor *x) {
    const bool is_float = x->dtype >= OAR_F16, mixes_signs = is_float && oar_case_chance(c, 0.3);
    const int64_t count = oar_tensor_count(x);
    for (int64_t i = 0; mixes_signs && i < count; i++)
        oar_store_f64(oar_tensor_data(x), x->dtype, i, (double)oar_case_int(c, -9, 9));
    const double specials[] = {INFINITY, -INFINITY, NAN};
    while (is_float && count > 0 && oar_case_chance(c, 0.2))
        oar_store_f64(oar_tensor_data(x), x->dtype, oar_case_int(c, 0, count - 1),
                      specials[oar_case_int(c, 0, 2)]);
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape), axes = rank ? rank : 1;
    if (oar_case_chance(c, 0.85))
        oar_case_set(c, "axis", oar_arg_int(oar_case_int(c, -axes, axes - 1)));
    oar_dtype result = dtype;
    if (oar_case_chance(c, 0.3)) {
        result = oar_case_dtype(c, OAR_SCAN_RESULT_DTYPES);
        oar_case_set(c, "dtype", oar_arg_dtype(result));
    }
    const oar_tensor *x =
        oar_case_tensor(c, dtype, rank, shape, result >= OAR_F16 ? OAR_FILL_UNIT : OAR_FILL_ANY);
    if (result >= OAR_F16)
        fill_for_floats(c, x);
    oar_case_set(c, "x", oar_arg_tensor(x));
}

// sizes: dtype, four extents, the axis.
static void build(oar_case *c, const int64_t *sizes) {
    const int rank = 1 + (sizes[2] > 0) + (sizes[3] > 0) + (sizes[4] > 0);
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], rank, sizes + 1, OAR_FILL_UNIT);
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "axis", oar_arg_int(sizes[5]));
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

#define OAR_SCAN_FORMULA(name, identity, formula, adds, reference)                                 \
    static long double name##_of_floats(long double x, long double y) { return reference; }        \
    static uint64_t name##_of_integers(uint64_t x, uint64_t y) { return reference; }               \
    oar_status oar_##name##_ref(const oar_call *call) {                                            \
        return evaluate(call, (definition){identity, name##_of_floats, name##_of_integers});       \
    }                                                                                              \
    const oar_cases oar_##name##_cases = {draw, .ulps = 16, .workloads = workloads};
#include "ops/scan/formulas.def"
