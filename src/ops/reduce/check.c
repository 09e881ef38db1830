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
    const void *args;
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
    line l = {r.x, r.axes, 0, oar_tensor_count(r.x) / outputs, r.out->dtype, call->args};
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

static long double average(const line *l) { return exact_sum(l) / l->count; }

static long double product(const line *l) {
    long double all = 1;
    for (int64_t i = 0; i < l->count; i++)
        all = l->result >= OAR_F16 ? all * term(l, i) : wrapped(all) * wrapped(term(l, i));
    return all;
}

// NaN wins in both directions.
static long double better(long double best, long double value, bool least) {
    return isnan(value) || (least ? value < best : value > best) ? value : best;
}

static long double bound(const line *l, bool least) {
    long double best = element(l, 0);
    for (int64_t i = 1; i < l->count; i++)
        best = better(best, element(l, i), least);
    return best;
}

static long double greatest(const line *l) { return bound(l, false); }
static long double smallest(const line *l) { return bound(l, true); }

static long double nonzeros(const line *l) {
    int64_t count = 0;
    for (int64_t i = 0; i < l->count; i++)
        count += element(l, i) != 0;
    return count;
}

static long double has_no_zero(const line *l) { return nonzeros(l) == l->count; }

static long double corrected_variance(const line *given, double correction) {
    line wide = *given;
    wide.result = OAR_F64; // so that integers are not rounded to f32
    const line *l = &wide;
    long double mean = 0, squares = 0; // from the first element, so that equal ones give 0
    for (int64_t i = 0; i < l->count; i++)
        mean += (term(l, i) - term(l, 0)) / l->count;
    for (int64_t i = 0; i < l->count; i++)
        squares += (term(l, i) - term(l, 0) - mean) * (term(l, i) - term(l, 0) - mean);
    return l->count ? squares / fmaxl(l->count - correction, 0) : NAN;
}

static long double variance(const line *l) {
    return corrected_variance(l, oar_var_correction(l->args));
}

static long double deviation(const line *l) {
    const oar_std_args *args = l->args;
    return sqrtl(corrected_variance(l, (double)args->unbiased.integer));
}

// Terms are taken relative to the leading one, so that none overflows.
static long double log_of_exps(const line *l) {
    long double most = -INFINITY, sum = 0;
    for (int64_t i = 0; i < l->count; i++)
        most = better(most, term(l, i), false);
    for (int64_t i = 0; isfinite(most) && i < l->count; i++)
        sum += exp((double)(term(l, i) - most));
    return isfinite(most) ? most + logl(sum) : most;
}

static long double vector_norm(const line *l, double p) {
    long double leader = p < 0 ? INFINITY : 0, sum = 0;
    for (int64_t i = 0; i < l->count; i++) {
        leader = better(leader, fabsl(term(l, i)), p < 0);
        sum += p == 0 && term(l, i) != 0;
    }
    if (p == 0 || isinf(p) || leader == 0 || !isfinite(leader))
        return p == 0 ? sum : leader;
    for (int64_t i = 0; i < l->count; i++)
        sum += pow((double)(fabsl(term(l, i)) / leader), p);
    return leader * powl(sum, 1.0L / p);
}

static long double any_norm(const line *l) {
    const oar_norm_args *args = l->args;
    const double p = args->p.kind == OAR_ARG_ABSENT ? 2 : args->p.real;
    if (!oar_is_matrix_norm(args))
        return vector_norm(l, p);
    line vector = *l;
    const int summed = oar_wrap_axis(args->axis.integers[fabs(p) != 1], l->x->rank);
    vector.axes = 1U << summed, vector.count = l->x->shape[summed];
    const uint32_t other = l->axes ^ vector.axes;
    long double best = p < 0 ? INFINITY : 0;
    for (int64_t i = 0; i < oar_reduced_count(l->x, other); i++) {
        vector.first = l->first + offset_along(l->x, other, i);
        best = better(best, vector_norm(&vector, 1), p < 0);
    }
    return best;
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

// A case of a fold, before its elements are chosen.
typedef struct layout {
    int rank, named;
    int64_t shape[OAR_MAX_RANK];
    int64_t count; // of the elements behind a result
} layout;

static layout draw_layout(oar_case *c, bool may_be_empty) {
    layout l = {.count = 1};
    l.rank = oar_draw_layout(c, 0, oar_case_budget(c), l.shape);
    for (int axis = 0; axis < l.rank; axis++)
        l.shape[axis] += !may_be_empty && l.shape[axis] == 0;
    oar_arg axes = oar_arg_absent();
    if (oar_case_chance(c, 0.9)) {
        l.named = oar_case_chance(c, 0.4) ? l.rank > 0 : (int)oar_case_int(c, 0, l.rank);
        axes = oar_arg_ints(oar_draw_axes(c, l.rank), l.named);
        oar_case_set(c, "axis", axes);
    }
    for (int axis = 0; axis < l.rank; axis++)
        l.count *= oar_reduced_axes(&axes, l.rank) >> axis & 1 ? l.shape[axis] : 1;
    oar_case_set(c, "keepdim", oar_arg_bool(oar_case_chance(c, 0.3)));
    return l;
}

static oar_dtype draw_result(oar_case *c, oar_dtype usual, uint32_t choices) {
    if (!oar_case_chance(c, 0.25))
        return usual;
    const oar_dtype result = oar_case_dtype(c, choices);
    oar_case_set(c, "dtype", oar_arg_dtype(result));
    return result;
}

static oar_tensor *draw_x(oar_case *c, oar_dtype dtype, layout l, oar_fill fill) {
    oar_tensor *x = oar_case_tensor(c, dtype, l.rank, l.shape, fill);
    oar_case_set(c, "x", oar_arg_tensor(x));
    return x;
}

static void add_specials(oar_case *c, const oar_tensor *x) {
    const int64_t count = oar_tensor_count(x);
    while (x->dtype >= OAR_F16 && count > 0 && oar_case_chance(c, 0.25))
        oar_store_f64(x->data, x->dtype, oar_case_int(c, 0, count - 1),
                      (double[]){NAN, INFINITY, -INFINITY, 0}[oar_case_int(c, 0, 3)]);
}

// Terms of one sign do not cancel, so the error is a share of the result.
static void draw_sum(oar_case *c, oar_dtype dtype) {
    const bool rounds = draw_result(c, dtype, OAR_DTYPES_REDUCED) >= OAR_F16;
    add_specials(c, draw_x(c, dtype, draw_layout(c, true), rounds ? OAR_FILL_UNIT : OAR_FILL_ANY));
}

static void draw_mean(oar_case *c, oar_dtype dtype) {
    draw_result(c, dtype, OAR_DTYPES_FLOAT);
    add_specials(c, draw_x(c, dtype, draw_layout(c, true), OAR_FILL_UNIT));
}

// All but a few factors of a result are 1 or -1, so that it neither vanishes nor drifts.
static void draw_product(oar_case *c, oar_dtype dtype) {
    const bool rounds = draw_result(c, dtype, OAR_DTYPES_REDUCED) >= OAR_F16;
    const layout l = draw_layout(c, true);
    const oar_tensor *x = draw_x(c, dtype, l, OAR_FILL_ANY);
    for (int64_t i = 0; i < oar_tensor_count(x); i++) {
        const bool is_factor = oar_case_chance(c, 4.0 / (double)l.count);
        const double sign = dtype >= OAR_F16 && oar_case_chance(c, 0.5) ? -1 : 1;
        if (rounds || !is_factor)
            oar_store_f64(x->data, dtype, i, is_factor ? sign * oar_case_real(c, 0.7, 3) : sign);
    }
    add_specials(c, x);
}

static void draw_bound(oar_case *c, oar_dtype dtype) {
    draw_x(c, dtype, draw_layout(c, false), OAR_FILL_ANY);
}

// Most often about one element behind each result differs from the others in being zero or not.
static void draw_truth(oar_case *c, oar_dtype dtype) {
    const layout l = draw_layout(c, true);
    const oar_tensor *x = draw_x(c, dtype, l, OAR_FILL_ANY);
    const double rare = 0.7 / (double)l.count;
    const double zeros = (double[]){rare, 1 - rare, 0.5}[oar_case_int(c, 0, 2)];
    for (int64_t i = 0; i < oar_tensor_count(x); i++) {
        if (oar_case_chance(c, zeros))
            oar_store_f64(x->data, dtype, i, i % 2 ? -0.0 : 0.0);
        else if (oar_load_f64(x->data, dtype, i) == 0)
            oar_store_f64(x->data, dtype, i, 1);
    }
}

static void draw_moderate_x(oar_case *c, oar_dtype dtype, layout l, double offset) {
    const oar_tensor *x = draw_x(c, dtype, l, dtype >= OAR_F16 ? OAR_FILL_USUAL : OAR_FILL_UNIT);
    for (int64_t i = 0; dtype >= OAR_F16 && offset != 0 && i < oar_tensor_count(x); i++)
        oar_store_f64(x->data, dtype, i, oar_load_f64(x->data, dtype, i) + offset);
    add_specials(c, x);
}

static void draw_spread(oar_case *c, oar_dtype dtype) {
    const double far = dtype >= OAR_F32 ? 1e5 : 100;
    draw_moderate_x(c, dtype, draw_layout(c, true), oar_case_chance(c, 0.5) ? far : 0);
    if (oar_case_chance(c, 0.5))
        oar_case_set(c, "unbiased", oar_arg_bool(oar_case_chance(c, 0.3)));
    else if (oar_case_takes(c, "correction"))
        oar_case_set(c, "correction", oar_arg_float((double)oar_case_int(c, -1, 5) / 2));
}

static void draw_logsumexp(oar_case *c, oar_dtype dtype) {
    draw_moderate_x(c, dtype, draw_layout(c, true), (double)oar_case_int(c, -1, 1) * 200);
}

static void draw_norm(oar_case *c, oar_dtype dtype) {
    const double orders[] = {1, -1, INFINITY, -INFINITY, 2, 0, 3, 0.75, -2.5};
    const layout l = draw_layout(c, true);
    draw_result(c, dtype, OAR_DTYPES_FLOAT);
    draw_moderate_x(c, dtype, l, 0);
    if (oar_case_chance(c, 0.8))
        oar_case_set(c, "p", oar_arg_float(orders[oar_case_int(c, 0, l.named == 2 ? 3 : 8)]));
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

// Only the last element is not zero, so that `any` must read them all.
static void build_truth(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_FILL_ZERO);
    oar_store_f64(x->data, x->dtype, oar_tensor_count(x) - 1, 1);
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

static const oar_workload truth_workloads[] = {
    {"64M bool", build_truth, {OAR_BOOL, 1, 1, 1 << 26, 3}},
    {"8192x4096 bool, rows", build_truth, {OAR_BOOL, 1, 8192, 4096, 3}},
    {"8192x4096 bool, columns", build_truth, {OAR_BOOL, 1, 8192, 4096, 2}},
    {"8M rows of 4 bool", build_truth, {OAR_BOOL, 1, 1 << 23, 4, 3}},
    {"16,384 rows of 768 f32", build_truth, {OAR_F32, 1, 16384, 768, 3}},
    {0},
};

#define FOLD(name, reference, ...)                                                                 \
    oar_status oar_##name##_ref(const oar_call *call) { return evaluate(call, reference); }        \
    const oar_cases oar_##name##_cases = {__VA_ARGS__};
// A tolerance of almost nothing lets NaNs differ in their bits, and zeros in their sign.
#define SAME_VALUE 0x1p-10
FOLD(sum, exact_sum, draw_sum, 16, 0, fold_workloads)
FOLD(mean, average, draw_mean, 16, 0, fold_workloads)
FOLD(prod, product, draw_product, 16, 0, fold_workloads)
FOLD(max, greatest, draw_bound, SAME_VALUE, 0, fold_workloads)
FOLD(min, smallest, draw_bound, SAME_VALUE, 0, fold_workloads)
FOLD(all, has_no_zero, draw_truth, 0, 0, truth_workloads)
FOLD(any, nonzeros, draw_truth, 0, 0, truth_workloads)
FOLD(count_nonzero, nonzeros, draw_truth, 0, 0, truth_workloads)
FOLD(var, variance, draw_spread, 16, 0, fold_workloads)
FOLD(std, deviation, draw_spread, 16, 0, fold_workloads)
FOLD(logsumexp, log_of_exps, draw_logsumexp, 16, 1, fold_workloads)
FOLD(norm, any_norm, draw_norm, 256, 0, fold_workloads)
