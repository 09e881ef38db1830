// The references, cases and workloads of median and quantile.
#include <stdlib.h>

#include "check/shapes.h"
#include "ops/exact_ref.h"
#include "ops/selection/quantile/args.h"

typedef struct element {
    long double value;
    int64_t row, index, at; // its place among the kept axes, among the reduced ones, and in x
} element;

static int compare(const void *left, const void *right) {
    const element *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    if (oar_is_below(a->value, b->value) || oar_is_below(b->value, a->value))
        return oar_is_below(a->value, b->value) ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static element element_at(const oar_quantiles *job, int64_t at) {
    const oar_tensor *x = job->x;
    element e = {oar_load_exact(oar_tensor_data(x), x->dtype, at), 0, 0, at};
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t *place = job->axes >> axis & 1 ? &e.index : &e.row;
        *place = *place * x->shape[axis] + at / x->strides[axis] % x->shape[axis];
    }
    return e;
}

static double quantile_of(const element *row, int64_t length, double q, oar_interpolation how) {
    if (length == 0 || isnan(row[length - 1].value))
        return NAN;
    const double position = q * (double)(length - 1);
    const long double low = row[(int64_t)floor(position)].value,
                      high = row[(int64_t)ceil(position)].value;
    if (how == OAR_NEAREST)
        return (double)row[(int64_t)rint(position)].value;
    if (how == OAR_LOWER || how == OAR_HIGHER || low == high)
        return (double)(how == OAR_LOWER ? low : high);
    const long double share = how == OAR_MIDPOINT ? 0.5 : position - floor(position);
    return (double)(low * (1 - share) + high * share);
}

static void put_element(const oar_quantiles *job, int64_t nth, const element *row, int64_t length) {
    const element *chosen = isnan(row[length - 1].value) ? row : &row[(length - 1) / 2];
    while (isnan(row[length - 1].value) && !isnan(chosen->value))
        chosen++;
    const int64_t size = oar_dtype_size(job->x->dtype);
    memcpy((char *)oar_tensor_data(job->out) + nth * size,
           (const char *)oar_tensor_data(job->x) + chosen->at * size, (size_t)size);
    job->indices[nth] = chosen->index;
}

static oar_status quantiles_ref(const oar_call *call, oar_quantiles job) {
    const oar_tensor dense = oar_dense_like(job.x, oar_tensor_data(job.x));
    job.x = &dense;
    const int64_t count = oar_tensor_count(job.x), rows = oar_tensor_count(job.out) / job.count;
    const int64_t length = count / rows;
    element *all;
    OAR_WORKSPACE(call, all, count + 1);
    for (int64_t at = 0; at < count; at++)
        all[at] = element_at(&job, at);
    qsort(all, (size_t)count, sizeof *all, compare);
    for (int64_t row = 0; row < rows; row++) {
        for (int32_t nth = 0; nth < job.count && !(job.indices && length); nth++)
            oar_store_f64(oar_tensor_data(job.out), job.out->dtype, nth * rows + row,
                          quantile_of(all + row * length, length, job.q[nth], job.interpolation));
        if (job.indices)
            length ? put_element(&job, row, all + row * length, length)
                   : (void)(job.indices[row] = 0);
    }
    return OAR_OK;
}

oar_status oar_median_ref(const oar_call *call) {
    return quantiles_ref(call, oar_median_quantiles(call));
}

oar_status oar_quantile_ref(const oar_call *call) {
    return quantiles_ref(call, oar_quantile_quantiles(call));
}

// Between huge elements of opposite signs, a result is exact only beside them. So f64 keeps one
// sign, or else the usual sizes.
static oar_tensor *draw_x(oar_case *c, oar_dtype dtype, int64_t least) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = (int)oar_min_i64(oar_draw_layout(c, 0, oar_case_budget(c), shape), 6);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = oar_max_i64(shape[axis], least);
    const bool usual = oar_case_chance(c, 0.3);
    oar_tensor *x = oar_case_tensor(c, dtype, rank, shape, usual ? OAR_FILL_USUAL : OAR_FILL_ANY);
    const int64_t count = oar_tensor_count(x);
    for (int64_t i = 0; dtype == OAR_F64 && !usual && i < count; i++)
        ((double *)x->data)[i] = fabs(((double *)x->data)[i]);
    for (int nans = 0; usual && dtype >= OAR_F16 && count > 0 && nans < 2; nans++)
        if (oar_case_chance(c, 0.3))
            oar_store_f64(x->data, dtype, oar_case_int(c, 0, count - 1), NAN);
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "keepdim", oar_arg_bool(oar_case_chance(c, 0.5)));
    return x;
}

static void draw_median(oar_case *c, oar_dtype dtype) {
    const int rank = draw_x(c, dtype, dtype < OAR_F16)->rank;
    if (rank > 0 && oar_case_chance(c, 0.75))
        oar_case_set(c, "axis", oar_arg_int(oar_draw_axes(c, rank)[0]));
    oar_case_set(c, "mode", oar_arg_text(oar_case_chance(c, 0.5) ? "avg" : "min"));
}

static void draw_quantile(oar_case *c, oar_dtype dtype) {
    static const char *const names[] = {"linear", "lower", "higher", "midpoint", "nearest"};
    const int rank = draw_x(c, dtype, 0)->rank;
    oar_case_set(c, "axis",
                 oar_arg_ints(oar_draw_axes(c, rank), (int32_t)oar_case_int(c, 0, rank)));
    const int32_t count = (int32_t)oar_case_int(c, 1, oar_case_chance(c, 0.9) ? 3 : 40);
    double *q = oar_case_memory(c, (size_t)count * sizeof *q);
    for (int32_t i = 0; i < count; i++)
        q[i] = oar_case_chance(c, 0.5) ? (double)oar_case_int(c, 0, 4) / 4 : oar_case_real(c, 0, 1);
    oar_case_set(c, "q", oar_arg_floats(q, count));
    oar_case_set(c, "interpolation",
                 oar_arg_text(names[oar_case_chance(c, 0.4) ? 0 : oar_case_int(c, 0, 4)]));
}

// sizes: dtype, four extents, the axis, and the number of quantiles or whether the mode is "min".
static void build(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    if (oar_case_takes(c, "mode")) {
        oar_case_set(c, "axis", oar_arg_int(sizes[5]));
        oar_case_set(c, "mode", oar_arg_text(sizes[6] ? "min" : "avg"));
        return;
    }
    double *q = oar_case_memory(c, (size_t)sizes[6] * sizeof *q);
    for (int64_t i = 0; i < sizes[6]; i++)
        q[i] = ((double)i + 0.9) / (double)sizes[6];
    oar_case_set(c, "q", oar_arg_floats(q, (int32_t)sizes[6]));
    oar_set_workload_axes(c, "axis", sizes[5] + 1);
}

static const oar_workload median_workloads[] = {
    {"4M f32", build, {OAR_F32, 1 << 22}},
    {"1000x1000 f32", build, {OAR_F32, 1000, 1000, 0, 0, 1}},
    {"1000x1000 f32, min", build, {OAR_F32, 1000, 1000, 0, 0, 1, true}},
    {"2000x2000 f32", build, {OAR_F32, 2000, 2000, 0, 0, 1}},
    {"1000x4000 f32", build, {OAR_F32, 1000, 4000, 0, 0, 1}},
    {"256x20000 f32, min", build, {OAR_F32, 256, 20000, 0, 0, 1, true}},
    {"30000x64 f32", build, {OAR_F32, 30000, 64, 0, 0, 1}},
    {"25x256x256 u8, axis 0", build, {OAR_U8, 25, 256, 256}},
    {0},
};

static const oar_workload quantile_workloads[] = {
    {"1M f32, 2 quantiles", build, {OAR_F32, 1 << 20, 0, 0, 0, 0, 2}},
    {"1M f32, 20 quantiles", build, {OAR_F32, 1 << 20, 0, 0, 0, 0, 20}},
    {"16x49152 f32", build, {OAR_F32, 16, 49152, 0, 0, 1, 1}},
    {"1000x1000 f32, 3 quantiles", build, {OAR_F32, 1000, 1000, 0, 0, 1, 3}},
    {"1000x1000 f32, 20 quantiles", build, {OAR_F32, 1000, 1000, 0, 0, 1, 20}},
    {0},
};

const oar_cases oar_median_cases = {draw_median, 1, 0, median_workloads};
const oar_cases oar_quantile_cases = {draw_quantile, 4, 1, quantile_workloads};
