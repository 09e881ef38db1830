// The references, cases and workloads of bincount and histogram.
#include <math.h>

#include "check/shapes.h"
#include "ops/exact_ref.h"
#include "ops/selection/bins/args.h"

static long double value_at(const oar_tensor *x, int64_t i) {
    return oar_load_exact(oar_tensor_data(x), x->dtype, i);
}

static oar_status zeroed_sums(const oar_call *call, int64_t bins, long double **sums) {
    OAR_WORKSPACE(call, *sums, bins + 1);
    for (int64_t bin = 0; bin < bins; bin++)
        (*sums)[bin] = 0;
    return OAR_OK;
}

oar_status oar_bincount_ref(const oar_call *call) {
    const oar_binning b = oar_bincount_binning(call);
    long double *sums;
    OAR_TRY(zeroed_sums(call, b.bins, &sums));
    int64_t greatest = -1;
    for (int64_t i = 0; i < b.count; i++) {
        const int64_t bin = (int64_t)value_at(b.x, i);
        if (bin < 0)
            return call->host->fail(OAR_BAD_VALUE, OAR_NEGATIVE_BIN_MESSAGE, (long long)bin);
        if (bin < b.bins)
            sums[bin] += b.weights ? value_at(b.weights, i) : 1;
        greatest = oar_max_i64(greatest, bin);
    }
    for (int64_t bin = 0; bin < b.bins; bin++)
        oar_store_f64(oar_tensor_data(b.out), b.out->dtype, bin, (double)sums[bin]);
    *b.length = greatest + (greatest < INT64_MAX);
    return OAR_OK;
}

// Each step is rounded to the carrier's digits, but cannot overflow.
static long double rounded(const oar_binning *b, long double x) {
    const int shift = fabsl(x) > 0x1p100L ? 100 : 0;
    return ldexpl(oar_round_to(b->carrier, (double)ldexpl(x, -shift)), shift);
}

static int64_t bin_of(const oar_binning *b, double x, double low, double high) {
    if (b->carrier == OAR_F64 && fmax(-low, high) < 0x1p900)
        return high > low ? (int64_t)((x - low) * (double)b->bins / (high - low)) : 0;
    if (b->carrier == OAR_F64)
        return bin_of(b, x * 0x1p-124, low * 0x1p-124, high * 0x1p-124);
    const long double product = rounded(b, rounded(b, x - low) * b->bins);
    return high > low ? (int64_t)rounded(b, product / rounded(b, high - low)) : 0;
}

oar_status oar_histogram_ref(const oar_call *call) {
    const oar_binning b = oar_histogram_binning(call);
    double low = b.low, high = b.high;
    if (low == high) {
        low = INFINITY, high = -INFINITY;
        for (int64_t i = 0; i < b.count; i++) {
            const double x = (double)value_at(b.x, i);
            if (isfinite(x))
                low = fmin(low, x), high = fmax(high, x);
        }
        if (low >= high)
            high = low > high ? 1 : high + 1, low = isfinite(low) ? low - 1 : -1;
    }
    low = oar_round_to(b.carrier, low), high = oar_round_to(b.carrier, high);
    long double *sums, total = 0;
    OAR_TRY(zeroed_sums(call, b.bins, &sums));
    for (int64_t i = 0; i < b.count; i++) {
        const double x = (double)value_at(b.x, i);
        if (!(x >= low && x <= high))
            continue;
        const long double weight = b.weights ? value_at(b.weights, i) : 1;
        sums[oar_min_i64(bin_of(&b, x, low, high), b.bins - 1)] += weight;
        total += weight;
    }
    const long double width = (high > low ? (long double)high - low : 2) / b.bins;
    for (int64_t bin = 0; bin < b.bins; bin++)
        oar_store_f64(oar_tensor_data(b.out), b.out->dtype, bin,
                      (double)(b.density ? sums[bin] / total / width : sums[bin]));
    return OAR_OK;
}

// Sums of these multiples of 1/8 are exact in f64. Without `signs`, they do not cancel.
static void draw_weights(oar_case *c, const char *name, const oar_tensor *x, bool signs) {
    if (oar_case_chance(c, 0.6))
        return;
    const oar_dtype dtype =
        oar_case_chance(c, 0.5) ? OAR_F32 : oar_case_dtype(c, OAR_DTYPES_ORDERED);
    const oar_tensor *weights = oar_case_tensor(c, dtype, x->rank, x->shape, OAR_FILL_UNIT);
    static const double oddities[] = {INFINITY, -INFINITY, NAN};
    const double odd_share = signs && oar_case_chance(c, 0.2) ? 0.01 : 0;
    for (int64_t i = 0; dtype >= OAR_F16 && i < oar_tensor_count(x); i++)
        oar_store_f64(oar_tensor_data(weights), dtype, i,
                      oar_case_chance(c, odd_share)
                          ? oddities[oar_case_int(c, 0, 2)]
                          : (double)oar_case_int(c, signs ? -100 : 0, 200) / 8);
    oar_case_set(c, name, oar_arg_tensor(weights));
}

static void draw_bincount(oar_case *c, oar_dtype dtype) {
    const int64_t count = oar_case_extent(c, oar_case_budget(c)), bins = oar_case_extent(c, 70000);
    const bool wild = oar_case_chance(c, 0.15);
    const oar_tensor *x = oar_case_tensor(c, dtype, 1, &count, OAR_FILL_BITS);
    const int bits = (int)oar_min_i64(8 * oar_element_bytes(dtype) - 1, 40);
    const int64_t most = oar_case_chance(c, 0.1) ? INT64_MAX : bins + oar_case_int(c, 0, 2);
    for (int64_t i = 0; !wild && i < count; i++)
        oar_store_f64(oar_tensor_data(x), dtype, i,
                      (double)oar_case_int(c, 0, oar_min_i64(most, (INT64_C(1) << bits) - 1)));
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "minlength", oar_arg_int(bins));
    draw_weights(c, "weights", x, true);
}

static void draw_histogram(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    const oar_fill fill = oar_case_chance(c, 0.3) ? OAR_FILL_UNIT : OAR_FILL_ANY;
    const oar_tensor *x = oar_case_tensor(c, dtype, rank, shape, fill);
    oar_case_set(c, "input", oar_arg_tensor(x));
    oar_case_set(c, "bins", oar_arg_int(1 + oar_case_extent(c, 70000)));
    if (oar_case_chance(c, 0.5)) {
        const double reach = oar_case_chance(c, 0.1) ? 1e300 : dtype >= OAR_F16 ? 3 : 100;
        oar_case_set(c, "min", oar_arg_float(oar_case_real(c, -reach, 0)));
        oar_case_set(c, "max", oar_arg_float(oar_case_real(c, 0, reach)));
    }
    const bool density = oar_case_chance(c, 0.3);
    oar_case_set(c, "density", oar_arg_bool(density));
    draw_weights(c, "weight", x, !density);
}

static void set_unit_weights(oar_case *c, const char *name, const int64_t *count) {
    oar_case_set(c, name, oar_arg_tensor(oar_case_tensor(c, OAR_F32, 1, count, OAR_FILL_UNIT)));
}

// sizes: dtype, the length, the bins, whether there are weights, and the length of runs less one.
static void build_bincount(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 1, sizes + 1, OAR_FILL_ZERO);
    for (int64_t i = 0, bin = 0; i < sizes[1]; i++) {
        bin = i % (sizes[4] + 1) ? bin : oar_case_int(c, 0, sizes[2] - 1);
        oar_store_f64(oar_tensor_data(x), x->dtype, i, (double)bin);
    }
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "minlength", oar_arg_int(sizes[2]));
    if (sizes[3])
        set_unit_weights(c, "weights", sizes + 1);
}

// sizes: dtype, the length, the bins, whether there are weights, and `max`.
static void build_histogram(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 1, sizes + 1, OAR_FILL_USUAL);
    oar_case_set(c, "input", oar_arg_tensor(x));
    oar_case_set(c, "bins", oar_arg_int(sizes[2]));
    oar_case_set(c, "max", oar_arg_float((double)sizes[4]));
    if (sizes[3])
        set_unit_weights(c, "weight", sizes + 1);
}

static const oar_workload bincount_workloads[] = {
    {"2M i64, 361 bins in runs", build_bincount, {OAR_I64, 1 << 21, 361, false, 200}},
    {"2M u8, 256 bins", build_bincount, {OAR_U8, 1 << 21, 256}},
    {"16M i32, 1000 bins", build_bincount, {OAR_I32, 1 << 24, 1000}},
    {"4M i64, 22500 bins", build_bincount, {OAR_I64, 1 << 22, 22500}},
    {"4M i64, 100 bins, weights", build_bincount, {OAR_I64, 1 << 22, 100, true}},
    {0},
};

static const oar_workload histogram_workloads[] = {
    {"2M u8, 256 bins", build_histogram, {OAR_U8, 1 << 21, 256, false, 256}},
    {"16M f32, 100 bins", build_histogram, {OAR_F32, 1 << 24, 100, false, 4}},
    {"4M f32, 2048 bins over its range", build_histogram, {OAR_F32, 1 << 22, 2048}},
    {"4M f32, 100 bins, weights", build_histogram, {OAR_F32, 1 << 22, 100, true, 4}},
    {0},
};

const oar_cases oar_bincount_cases = {draw_bincount, 2, 1, bincount_workloads};
const oar_cases oar_histogram_cases = {draw_histogram, 4, 0, histogram_workloads};
