// The family's references and cases.
#include <math.h>
#include <stdlib.h>

#include "check/case.h"
#include "math/scalar.h"
#include "ops/exact_ref.h"
#include "ops/order/args.h"

typedef struct element {
    long double value; // holds every 64-bit integer exactly
    int64_t index;
} element;

static int compare(const element *a, const element *b, int direction) {
    const bool a_is_nan = isnan(a->value), b_is_nan = isnan(b->value);
    const int by_value =
        a_is_nan || b_is_nan ? a_is_nan - b_is_nan : (a->value > b->value) - (a->value < b->value);
    return by_value ? by_value * direction : (a->index > b->index) - (a->index < b->index);
}

static int ascending(const void *a, const void *b) { return compare(a, b, 1); }
static int descending(const void *a, const void *b) { return compare(a, b, -1); }

static oar_status ranking_ref(const oar_call *call, oar_ranking ranking) {
    const char *x = oar_tensor_data(ranking.x);
    const int64_t length = ranking.length, inner = ranking.inner;
    const int64_t size = oar_dtype_size(ranking.x->dtype);
    element *row;
    OAR_WORKSPACE(call, row, length);
    for (int64_t r = 0; r < ranking.outer * inner; r++) {
        const int64_t from = r / inner * length * inner + r % inner;
        const int64_t to = r / inner * ranking.count * inner + r % inner;
        for (int64_t i = 0; i < length; i++)
            row[i] = (element){oar_load_exact(x, ranking.x->dtype, from + i * inner), i};
        qsort(row, (size_t)length, sizeof *row, ranking.descending ? descending : ascending);
        for (int64_t i = 0; i < ranking.count; i++) {
            const int64_t index = row[ranking.first + i].index;
            if (ranking.indices)
                ranking.indices[to + i * inner] = index;
            if (ranking.values && ranking.x->dtype == OAR_BOOL)
                ((uint8_t *)ranking.values)[to + i * inner] = row[ranking.first + i].value != 0;
            else if (ranking.values)
                memcpy((char *)ranking.values + (to + i * inner) * size,
                       x + (from + index * inner) * size, (size_t)size);
        }
    }
    return OAR_OK;
}

// Sets `x` and `axis`, and returns the length of a row, which is at least `least`.
static int64_t draw_rows(oar_case *c, oar_dtype dtype, int64_t least) {
    const int64_t budget = oar_case_budget(c);
    const int rank = oar_case_chance(c, 0.02) ? 0 : (int)oar_case_int(c, 1, 4);
    int64_t shape[4], axis = 0, length = 1;
    if (rank > 0) {
        length = oar_case_chance(c, 0.3) ? oar_case_int(c, budget / 4, budget)
                                         : oar_case_extent(c, budget);
        length = oar_max_i64(length, least);
        oar_case_shape(c, rank - 1, budget / (length + 1) + 1, shape);
        axis = oar_case_chance(c, 0.6) ? rank - 1 : oar_case_int(c, 0, rank - 1);
        shape[rank - 1] = axis < rank - 1 ? shape[axis] : length;
        shape[axis] = length;
    }
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY)));
    oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
    return length;
}

// In [1, length]: tiny, small beside the length, or anything.
static int64_t draw_k(oar_case *c, int64_t length) {
    switch (oar_case_int(c, 0, 3)) {
    case 0: return oar_case_int(c, 1, oar_min_i64(length, 10));
    case 1: return oar_case_int(c, 1, length);
    default: return 1 + oar_case_extent(c, length - 1);
    }
}

// Labels are 5 classes, ids are drawn from a million, and times rise with a few repeats.
typedef enum contents { USUAL, RECTIFIED, LABELS, IDS, TIMES, TIMES_REVERSED } contents;

static double element_of(oar_case *c, contents kind, int64_t i, int64_t count) {
    if (kind == RECTIFIED)
        return fmax(oar_case_real(c, -1, 1), 0);
    if (kind == LABELS || kind == IDS)
        return (double)oar_case_int(c, 0, kind == LABELS ? 4 : 999999);
    return (double)((kind == TIMES ? i : count - i) + oar_case_chance(c, 0.02));
}

// sizes: dtype, the two extents, k unless it is 0, and the contents.
static void build_rows(oar_case *c, const int64_t *sizes) {
    oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 2, sizes + 1, OAR_FILL_USUAL);
    const int64_t count = sizes[1] * sizes[2];
    for (int64_t i = 0; sizes[4] != USUAL && i < count; i++)
        oar_store_f64(x->data, x->dtype, i, element_of(c, (contents)sizes[4], i, count));
    oar_case_set(c, "x", oar_arg_tensor(x));
    if (sizes[3])
        oar_case_set(c, "k", oar_arg_int(sizes[3]));
}

// Along the middle axis. sizes: three extents, k unless it is 0, and whether x is transposed.
static void build_middle(oar_case *c, const int64_t *sizes) {
    oar_tensor *x = oar_case_tensor(c, OAR_F32, 3, sizes, OAR_FILL_USUAL);
    if (sizes[4])
        x->strides[0] = 1, x->strides[1] = sizes[0], x->strides[2] = sizes[0] * sizes[1];
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "axis", oar_arg_int(1));
    if (sizes[3])
        oar_case_set(c, "k", oar_arg_int(sizes[3]));
}

oar_status oar_sort_ref(const oar_call *call) { return ranking_ref(call, oar_sort_ranking(call)); }

static void draw_sort(oar_case *c, oar_dtype dtype) {
    draw_rows(c, dtype, 0);
    oar_case_set(c, "descending", oar_arg_bool(oar_case_chance(c, 0.5)));
}

static const oar_workload sort_workloads[] = {
    {"1x30000 f32", build_rows, {OAR_F32, 1, 30000}},
    {"1x300000 f32", build_rows, {OAR_F32, 1, 300000}},
    {"1x3000000 f32", build_rows, {OAR_F32, 1, 3000000}},
    {"1x1000000 f32, in order", build_rows, {OAR_F32, 1, 1000000, 0, TIMES}},
    {"1x1000000 f32, reversed", build_rows, {OAR_F32, 1, 1000000, 0, TIMES_REVERSED}},
    {"1x1000000 i64", build_rows, {OAR_I64, 1, 1000000}},
    {"1x1000000 i64, ids", build_rows, {OAR_I64, 1, 1000000, 0, IDS}},
    {"1x1000000 i64, 5 labels", build_rows, {OAR_I64, 1, 1000000, 0, LABELS}},
    {"1x1000000 u8", build_rows, {OAR_U8, 1, 1000000}},
    {"16x151936 bf16", build_rows, {OAR_BF16, 16, 151936}},
    {"1000x1000 f32", build_rows, {OAR_F32, 1000, 1000}},
    {"1000x1000 f32, axis 0", build_middle, {1, 1000, 1000}},
    {"4096x1024 f32, axis 0", build_middle, {1, 4096, 1024}},
    {"8000x32x3 f32, axis 1", build_middle, {8000, 32, 3}},
    {"10000x64 f32, half zeros", build_rows, {OAR_F32, 10000, 64, 0, RECTIFIED}},
    {"100000x64 f32", build_rows, {OAR_F32, 100000, 64}},
    {0},
};

const oar_cases oar_sort_cases = {draw_sort, .workloads = sort_workloads};

oar_status oar_argsort_ref(const oar_call *call) {
    return ranking_ref(call, oar_argsort_ranking(call));
}

const oar_cases oar_argsort_cases = {draw_sort, .workloads = sort_workloads};

oar_status oar_topk_ref(const oar_call *call) { return ranking_ref(call, oar_topk_ranking(call)); }

static void draw_topk(oar_case *c, oar_dtype dtype) {
    const int64_t length = draw_rows(c, dtype, 1);
    oar_case_set(c, "k", oar_arg_int(draw_k(c, length)));
    oar_case_set(c, "largest", oar_arg_bool(oar_case_chance(c, 0.5)));
}

static const oar_workload topk_workloads[] = {
    {"1x10000000 f32, k 100", build_rows, {OAR_F32, 1, 10000000, 100}},
    {"1x1000000 f32, k 100000", build_rows, {OAR_F32, 1, 1000000, 100000}},
    {"60x151936 f32, k 50", build_rows, {OAR_F32, 60, 151936, 50}},
    {"60x151936 bf16, k 50", build_rows, {OAR_BF16, 60, 151936, 50}},
    {"256x1000 f32, k 5", build_rows, {OAR_F32, 256, 1000, 5}},
    {"16x8400 f32, k 300", build_rows, {OAR_F32, 16, 8400, 300}},
    {"4096x1024 f32, k 10, axis 0", build_middle, {1, 4096, 1024, 10}},
    {"32x1000x32 f32 transposed, k 5", build_middle, {32, 1000, 32, 5, true}},
    {"100000x8 f32, k 2", build_rows, {OAR_F32, 100000, 8, 2}},
    {"100000x64 f32, k 4", build_rows, {OAR_F32, 100000, 64, 4}},
    {"100000x256 f32, k 8", build_rows, {OAR_F32, 100000, 256, 8}},
    {0},
};

const oar_cases oar_topk_cases = {draw_topk, .workloads = topk_workloads};

oar_status oar_kthvalue_ref(const oar_call *call) {
    return ranking_ref(call, oar_kthvalue_ranking(call));
}

static void draw_kthvalue(oar_case *c, oar_dtype dtype) {
    const int64_t length = draw_rows(c, dtype, 1), k = draw_k(c, length);
    oar_case_set(c, "k", oar_arg_int(oar_case_chance(c, 0.7) ? k : length + 1 - k));
    oar_case_set(c, "keepdim", oar_arg_bool(oar_case_chance(c, 0.5)));
}

static const oar_workload kthvalue_workloads[] = {
    {"1x10000000 f32, median", build_rows, {OAR_F32, 1, 10000000, 5000000}},
    {"60x151936 f32, k 1000", build_rows, {OAR_F32, 60, 151936, 1000}},
    {"1000x1000 f32, median", build_rows, {OAR_F32, 1000, 1000, 500}},
    {"100000x64 f32, median", build_rows, {OAR_F32, 100000, 64, 32}},
    {0},
};

const oar_cases oar_kthvalue_cases = {draw_kthvalue, .workloads = kthvalue_workloads};
