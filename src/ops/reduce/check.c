// The family's references, cases and workloads.
#include <math.h>

#include "check/shapes.h"
#include "ops/exact_ref.h"
#include "ops/reduce/args.h"

// The elements behind one result, in their order.
typedef struct line {
    const oar_tensor *x;
    uint32_t axes;
    int64_t first, count;
    oar_dtype result;
} line;

// Where element `i` of x is, counting along `axes` only.
static int64_t offset_along(const oar_tensor *x, uint32_t axes, int64_t i) {
    int64_t offset = 0;
    for (int axis = x->rank - 1; axis >= 0 && i > 0; axis--) {
        if (axes >> axis & 1) {
            offset += i % x->shape[axis] * x->strides[axis];
            i /= x->shape[axis];
        }
    }
    return offset;
}

static long double element(const line *l, int64_t i) {
    return oar_load_exact(oar_tensor_data(l->x), l->x->dtype,
                          l->first + offset_along(l->x, l->axes, i));
}

// As if it were cast to the result's dtype, except that an integer is not yet wrapped.
static long double term(const line *l, int64_t i) {
    const long double value = element(l, i);
    const oar_dtype to = l->result;
    if (to == OAR_BOOL)
        return value != 0;
    if (to >= OAR_F16) {
        double rounded;
        oar_store_f64(&rounded, to, 0, (double)value);
        return oar_load_f64(&rounded, to, 0);
    }
    if (l->x->dtype < OAR_F16)
        return value;
    const bool is_signed = to == OAR_I8 || to == OAR_I16 || to == OAR_I32 || to == OAR_I64;
    const long double past = ldexpl(1, 8 * oar_dtype_size(to) - is_signed);
    return isnan(value) ? 0 : fminl(fmaxl(truncl(value), is_signed ? -past : 0), past - 1);
}

static uint64_t wrapped(long double integer) { return (uint64_t)(__int128)integer; }

static oar_status evaluate(const oar_call *call, long double (*definition)(const line *l)) {
    const oar_reduction r = oar_reduction_of(call, false);
    const int64_t outputs = oar_tensor_count(r.out), size = oar_dtype_size(r.out->dtype);
    line l = {r.x, r.axes, 0, oar_tensor_count(r.x) / outputs, r.out->dtype};
    for (int64_t output = 0; output < outputs; output++) {
        l.first = offset_along(r.x, ~r.axes, output);
        const long double result = definition(&l);
        if (l.result >= OAR_F16)
            oar_store_f64(oar_tensor_data(r.out), l.result, output, (double)result);
        else
            memcpy((char *)oar_tensor_data(r.out) + output * size, // the low bytes
                   &(uint64_t){l.result == OAR_BOOL ? result != 0 : wrapped(result)}, (size_t)size);
    }
    return OAR_OK;
}

static long double first_extreme(const line *l, bool least) {
    int64_t position = 0;
    long double best = element(l, 0);
    for (int64_t i = 1; i < l->count; i++) {
        const long double value = element(l, i);
        if (least ? oar_is_below(value, best) : oar_is_below(best, value))
            best = value, position = i;
    }
    return position;
}

static long double first_greatest(const line *l) { return first_extreme(l, false); }
static long double first_least(const line *l) { return first_extreme(l, true); }

// The error of each addition is kept, as a long line would otherwise be less exact than a kernel.
static long double exact_sum(const line *l) {
    long double sum = 0, lost = 0;
    for (int64_t i = 0; i < l->count; i++) {
        const long double value = term(l, i), next = sum + value;
        if (l->result >= OAR_F16 && isfinite(next))
            lost += fabsl(sum) >= fabsl(value) ? sum - next + value : value - next + sum;
        sum = l->result >= OAR_F16 ? next : wrapped(sum) + wrapped(value);
    }
    return sum + lost;
}

static void draw_extreme(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], budget = oar_case_budget(c);
    const int rank = (int)oar_case_int(c, 0, 4),
              axis = (int)oar_case_int(c, 0, rank ? rank - 1 : 0);
    // Half the time the reduced axis takes all that the others leave.
    const bool is_long = oar_case_chance(c, 0.5);
    oar_case_shape(c, rank, is_long ? oar_case_extent(c, budget) + 1 : budget, shape);
    for (int i = 0; i < rank; i++) {
        shape[i] += shape[i] == 0;
        budget /= i == axis ? 1 : shape[i];
    }
    if (is_long)
        shape[axis] = oar_case_int(c, budget / 2, budget) + 1;
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY)));
    if (oar_case_chance(c, 0.85))
        oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
    oar_case_set(c, "keepdim", oar_arg_bool(oar_case_chance(c, 0.3)));
    oar_case_set(c, "dtype", oar_arg_dtype(oar_case_dtype(c, OAR_DTYPES_INDEX)));
}

static void draw_fold(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_dtype result = dtype;
    if (oar_case_takes(c, "dtype") && oar_case_chance(c, 0.25)) {
        result = oar_case_dtype(c, OAR_DTYPES_REDUCED);
        oar_case_set(c, "dtype", oar_arg_dtype(result));
    }
    // Terms of one sign do not cancel, so the error is a share of the result.
    const oar_tensor *x =
        oar_case_tensor(c, dtype, rank, shape, result >= OAR_F16 ? OAR_FILL_UNIT : OAR_FILL_ANY);
    const int64_t count = oar_tensor_count(x);
    while (dtype >= OAR_F16 && count > 0 && oar_case_chance(c, 0.25))
        oar_store_f64(x->data, dtype, oar_case_int(c, 0, count - 1),
                      (double[]){NAN, INFINITY, -INFINITY}[oar_case_int(c, 0, 2)]);
    oar_case_set(c, "x", oar_arg_tensor(x));
    if (oar_case_chance(c, 0.9)) {
        const int64_t *axes = oar_draw_axes(c, rank);
        const int64_t named = oar_case_chance(c, 0.4) ? rank > 0 : oar_case_int(c, 0, rank);
        oar_case_set(c, "axis", oar_arg_ints(axes, (int32_t)named));
    }
    oar_case_set(c, "keepdim", oar_arg_bool(oar_case_chance(c, 0.3)));
}

// sizes: dtype, then a shape whose middle axis is reduced.
static void build_extreme(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_case_set(c, "axis", oar_arg_int(1));
}

static const oar_workload extreme_workloads[] = {
    {"one row of 4M f32", build_extreme, {OAR_F32, 1, 4000000, 1}},
    {"32 rows of 151,936 bf16", build_extreme, {OAR_BF16, 32, 151936, 1}},
    {"100,000 rows of 8 f32", build_extreme, {OAR_F32, 100000, 8, 1}},
    {"21 planes of 512x512 f32", build_extreme, {OAR_F32, 1, 21, 262144}},
    {0},
};

// sizes: dtype, three extents, and the axes as for oar_set_workload_axes.
static void build_fold(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_FILL_UNIT);
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_set_workload_axes(c, "axis", sizes[4]);
}

static const oar_workload fold_workloads[] = {
    {"one row of 16M f32", build_fold, {OAR_F32, 1, 1, 1 << 24, 3}},
    {"16,384 rows of 768 bf16", build_fold, {OAR_BF16, 1, 16384, 768, 3}},
    {"262,144 rows of 49 f32", build_fold, {OAR_F32, 128, 2048, 49, 3}},
    {"4M rows of 3 f32", build_fold, {OAR_F32, 1, 1 << 22, 3, 3}},
    {"3 columns of 4M f32", build_fold, {OAR_F32, 1, 1 << 22, 3, 2}},
    {"16x256x3136 f32, over channels", build_fold, {OAR_F32, 16, 256, 3136, 2}},
    {"16x256x3136 f32, per channel", build_fold, {OAR_F32, 16, 256, 3136, 13}},
    {"4K RGB u8, per colour", build_fold, {OAR_U8, 2160, 3840, 3, 12}},
    {0},
};

oar_status oar_argmax_ref(const oar_call *call) { return evaluate(call, first_greatest); }
oar_status oar_argmin_ref(const oar_call *call) { return evaluate(call, first_least); }
const oar_cases oar_argmax_cases = {draw_extreme, .workloads = extreme_workloads};
const oar_cases oar_argmin_cases = {draw_extreme, .workloads = extreme_workloads};

#define OAR_FOLD(name, lanes, fields, start, lift, join, finish, tolerance, reference)             \
    oar_status oar_##name##_ref(const oar_call *call) { return evaluate(call, reference); }        \
    const oar_cases oar_##name##_cases = {draw_fold, .ulps = (tolerance),                          \
                                          .workloads = fold_workloads};
#include "ops/reduce/folds.def"
