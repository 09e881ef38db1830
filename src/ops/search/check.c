// The family's references and cases.
#include <math.h>
#include <stdlib.h>

#include "check/case.h"
#include "engines/search/search.h"
#include "ops/exact_ref.h"
#include "ops/search/args.h"

static oar_status search_ref(const oar_call *call, const oar_search *s) {
    const oar_index_list sorter = oar_sorter_list(s);
    OAR_TRY(oar_check_each_index(call, &sorter));
    for (int64_t i = 0; i < s->rows * s->queries; i++) {
        const long double value = oar_load_exact(s->values, s->value_dtype, i);
        const int64_t row = i / s->queries * s->length;
        int64_t low = 0, high = s->length;
        while (low < high) {
            const int64_t middle = (low + high) / 2;
            const int64_t at =
                s->sorter ? oar_load_index(s->sorter, s->sorter_dtype, row + middle) : middle;
            const long double element = oar_load_exact(s->table, s->table_dtype, row + at);
            if (s->right ? !oar_is_below(value, element) : oar_is_below(element, value))
                low = middle + 1;
            else
                high = middle;
        }
        oar_store_f64(s->out, s->out_int32 ? OAR_I32 : OAR_I64, i, (double)low);
    }
    return OAR_OK;
}

typedef struct entry {
    long double value;
    int64_t index;
    uint64_t bits;
} entry;

static int compare(const void *a, const void *b) {
    const long double x = ((const entry *)a)->value, y = ((const entry *)b)->value;
    return oar_is_below(y, x) - oar_is_below(x, y);
}

// Sorts each row, or leaves it as it is and writes its order to `sorter`.
static void sort_rows(oar_case *c, const oar_tensor *tensor, const oar_tensor *sorter) {
    const int64_t length = tensor->shape[tensor->rank - 1], size = oar_dtype_size(tensor->dtype);
    char *data = oar_tensor_data(tensor);
    entry *row = oar_case_memory(c, (size_t)(length + 1) * sizeof *row);
    for (int64_t start = 0; start < oar_tensor_count(tensor); start += length) {
        for (int64_t i = 0; i < length; i++) {
            row[i] = (entry){oar_load_exact(data, tensor->dtype, start + i), i};
            memcpy(&row[i].bits, data + (start + i) * size, (size_t)size);
        }
        qsort(row, (size_t)length, sizeof *row, compare);
        for (int64_t i = 0; i < length; i++) {
            if (sorter)
                oar_store_f64(oar_tensor_data(sorter), sorter->dtype, start + i,
                              (double)row[i].index);
            else
                memcpy(data + (start + i) * size, &row[i].bits, (size_t)size);
        }
    }
}

// Stores as much of `value` as the dtype holds.
static void store_near(const oar_tensor *tensor, int64_t i, long double value) {
    const int size = oar_dtype_size(tensor->dtype);
    if (OAR_DTYPE(tensor->dtype) & OAR_DTYPES_FLOAT) {
        oar_store_f64(oar_tensor_data(tensor), tensor->dtype, i, (double)value);
    } else if (value >= -0x1p63L && value < 0x1p64L) {
        const uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy((char *)oar_tensor_data(tensor) + i * size, &bits, (size_t)size);
    }
}

// Queries at and beside the table's elements are the ones that tell sides and roundings apart.
static void aim_at_table(oar_case *c, const oar_tensor *table, const oar_tensor *values) {
    const int64_t length = table->shape[table->rank - 1];
    const int64_t queries = oar_tensor_extent(values, table->rank - 1, values->rank);
    for (int64_t i = 0; length > 0 && i < oar_tensor_count(values); i++) {
        const int64_t at = i / queries * length + oar_case_int(c, 0, length - 1);
        const long double element = oar_load_exact(oar_tensor_data(table), table->dtype, at);
        const long double step = oar_case_chance(c, 0.5) ? 1 : ldexpl(element, -52);
        if (oar_case_chance(c, 0.7))
            store_near(values, i, element + step * (long double)oar_case_int(c, -1, 1));
    }
}

// Sets sorted_sequence, the queries under `values_name`, out_int32 and right. Only a `general` call
// has batches and a sorter.
static void draw_search(oar_case *c, oar_dtype table_dtype, const char *values_name,
                        oar_dtype value_dtype, bool general) {
    const int64_t budget = oar_case_budget(c);
    const int leading = general && oar_case_chance(c, 0.5) ? (int)oar_case_int(c, 1, 2) : 0;
    int64_t shape[3], rows = 1;
    oar_case_shape(c, leading, oar_case_extent(c, budget / 4) + 1, shape);
    for (int axis = 0; axis < leading; axis++)
        rows *= oar_max_i64(shape[axis], 1);
    const int64_t most = budget / rows;
    shape[leading] = oar_case_chance(c, 0.3) ? oar_case_int(c, 0, most) : oar_case_extent(c, most);
    oar_tensor *table = oar_case_tensor(c, table_dtype, leading + 1, shape, OAR_FILL_ANY);
    oar_tensor *sorter = NULL;
    if (general && oar_case_chance(c, 0.25))
        sorter = oar_case_tensor(c, oar_case_dtype(c, OAR_DTYPES_INDEX), leading + 1, shape,
                                 OAR_FILL_ZERO);
    sort_rows(c, table, sorter);
    if (sorter && oar_tensor_count(sorter) > 0 && oar_case_chance(c, 0.2))
        oar_store_f64(oar_tensor_data(sorter), sorter->dtype,
                      oar_case_int(c, 0, oar_tensor_count(sorter) - 1),
                      oar_case_chance(c, 0.5) ? -1 : (double)shape[leading]);

    int rank = leading + 1;
    shape[leading] = oar_case_chance(c, 0.5) ? oar_case_int(c, 0, most) : oar_case_extent(c, most);
    if (leading == 0 && oar_case_chance(c, 0.2)) {
        rank = (int)oar_case_int(c, 0, 3);
        oar_case_shape(c, rank, budget, shape);
    }
    oar_tensor *values = oar_case_tensor(c, value_dtype, rank, shape, OAR_FILL_ANY);
    aim_at_table(c, table, values);
    if (rank > 0 && oar_case_chance(c, 0.2))
        sort_rows(c, values, NULL);

    oar_case_set(c, "sorted_sequence", oar_arg_tensor(table));
    oar_case_set(c, values_name, oar_arg_tensor(values));
    oar_case_set(c, "out_int32", oar_arg_bool(oar_case_chance(c, 0.3)));
    oar_case_set(c, "right", oar_arg_bool(oar_case_chance(c, 0.5)));
    if (sorter)
        oar_case_set(c, "sorter", oar_arg_tensor(sorter));
}

// The same for a workload. sizes: dtype, rows, length, queries per row.
// sizes: dtype, rows, length, queries per row, whether those are sorted.
static void build_search(oar_case *c, const char *values_name, const int64_t *sizes) {
    const oar_dtype dtype = (oar_dtype)sizes[0];
    const int rank = sizes[1] > 1 ? 2 : 1;
    const int64_t table_shape[] = {sizes[1], sizes[2]}, values_shape[] = {sizes[1], sizes[3]};
    oar_tensor *table = oar_case_tensor(c, dtype, rank, table_shape + 2 - rank, OAR_FILL_USUAL);
    sort_rows(c, table, NULL);
    oar_case_set(c, "sorted_sequence", oar_arg_tensor(table));
    oar_tensor *values = oar_case_tensor(c, dtype, rank, values_shape + 2 - rank, OAR_FILL_USUAL);
    if (sizes[4])
        sort_rows(c, values, NULL);
    oar_case_set(c, values_name, oar_arg_tensor(values));
}

oar_status oar_searchsorted_ref(const oar_call *call) {
    const oar_search search = oar_searchsorted_problem(call);
    return search_ref(call, &search);
}

static void draw_searchsorted(oar_case *c, oar_dtype dtype) {
    const oar_dtype values = oar_case_chance(c, 0.5) ? dtype : oar_case_dtype(c, OAR_DTYPES_REAL);
    draw_search(c, dtype, "values", values, true);
}

static void build_searchsorted(oar_case *c, const int64_t *sizes) {
    build_search(c, "values", sizes);
}

static const oar_workload searchsorted_workloads[] = {
    {"1M in 1,000 f32", build_searchsorted, {OAR_F32, 1, 1000, 1000000}},
    {"1M in 1M f32", build_searchsorted, {OAR_F32, 1, 1000000, 1000000}},
    {"1M in 1M i64", build_searchsorted, {OAR_I64, 1, 1000000, 1000000}},
    {"16M in 1,000 f32", build_searchsorted, {OAR_F32, 1, 1000, 16000000}},
    {"16M in 1M f32", build_searchsorted, {OAR_F32, 1, 1000000, 16000000}},
    {"8192 rows, 128 in 64 f32", build_searchsorted, {OAR_F32, 8192, 64, 128}},
    {"1M sorted in 30,000 f32", build_searchsorted, {OAR_F32, 1, 30000, 1000000, true}},
    {"4096 rows, 256 in 1,024 f32", build_searchsorted, {OAR_F32, 4096, 1024, 256}},
    {0},
};

const oar_cases oar_searchsorted_cases = {draw_searchsorted, .workloads = searchsorted_workloads};

oar_status oar_bucketize_ref(const oar_call *call) {
    const oar_search search = oar_bucketize_problem(call);
    return search_ref(call, &search);
}

static void draw_bucketize(oar_case *c, oar_dtype dtype) {
    const oar_dtype table = oar_case_chance(c, 0.5) ? dtype : oar_case_dtype(c, OAR_DTYPES_REAL);
    draw_search(c, table, "x", dtype, false);
}

static void build_bucketize(oar_case *c, const int64_t *sizes) { build_search(c, "x", sizes); }

static const oar_workload bucketize_workloads[] = {
    {"1M in 15 f32", build_bucketize, {OAR_F32, 1, 15, 1000000}},
    {"1M in 255 f16", build_bucketize, {OAR_F16, 1, 255, 1000000}},
    {"1M in 255 u8", build_bucketize, {OAR_U8, 1, 255, 1000000}},
    {0},
};

const oar_cases oar_bucketize_cases = {draw_bucketize, .workloads = bucketize_workloads};
