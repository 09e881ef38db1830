// The references, cases and workloads of unique and unique_consecutive.
#include <stdlib.h>

#include "check/shapes.h"
#include "ops/exact_ref.h"
#include "ops/selection/unique/args.h"

typedef struct item {
    const oar_grouping *g;
    int64_t inner, place;
} item;

// Where in `x` an item's element is.
static int64_t element_of(const item *it, int64_t nth) {
    return (nth / it->inner * it->g->items + it->place) * it->inner + nth % it->inner;
}

static int compare_values(const item *a, const item *b) {
    const oar_tensor *x = a->g->x;
    for (int64_t i = 0; i < a->g->width; i++) {
        const long double left = oar_load_exact(oar_tensor_data(x), x->dtype, element_of(a, i)),
                          right = oar_load_exact(oar_tensor_data(x), x->dtype, element_of(b, i));
        if (oar_is_below(left, right) || oar_is_below(right, left))
            return oar_is_below(left, right) ? -1 : 1;
    }
    return 0;
}

static int compare_items(const void *left, const void *right) {
    const item *a = left, *b = right;
    const int by_value = compare_values(a, b);
    return by_value ? by_value : (a->place > b->place) - (a->place < b->place);
}

static void put(const oar_grouping *g, char *output, int64_t i, int64_t value) {
    if (output)
        oar_store_integer(output, g->wide, i, value);
}

// `first` is NULL for a row of padding. Sorted bools are 0 or 1, whatever their bytes were.
static void put_row(const oar_grouping *g, int64_t row, const item *first, int64_t count) {
    const int64_t size = oar_dtype_size(g->x->dtype);
    const char *x = oar_tensor_data(g->x);
    for (int64_t i = 0; i < g->width * size; i++) {
        const char byte = first ? x[element_of(first, i / size) * size + i % size] : 0;
        const bool decoded = g->x->dtype == OAR_BOOL && g->sorts && g->width == 1;
        g->values[row * g->width * size + i] = (char)(decoded ? byte != 0 : byte);
    }
    put(g, g->index, row, first ? first->place : -1);
    put(g, g->counts, row, count);
}

static oar_status grouping_ref(const oar_call *call, oar_grouping g) {
    item *items;
    OAR_WORKSPACE(call, items, g.items + 1);
    for (int64_t i = 0; i < g.items; i++)
        items[i] = (item){&g, g.axis < 0 ? 1 : oar_tensor_extent(g.x, g.axis + 1, g.x->rank), i};
    if (g.sorts)
        qsort(items, (size_t)g.items, sizeof *items, compare_items);
    int64_t rows = 0;
    for (int64_t begin = 0, end = 0; begin < g.items; begin = end, rows++) {
        while (end < g.items && compare_values(&items[begin], &items[end]) == 0)
            put(&g, g.inverse, items[end++].place, rows);
        put_row(&g, rows, &items[begin], end - begin);
    }
    for (*g.count = rows; rows < g.items; rows++)
        put_row(&g, rows, NULL, 0);
    return OAR_OK;
}

oar_status oar_unique_ref(const oar_call *call) {
    return grouping_ref(call, oar_unique_grouping(call));
}

oar_status oar_unique_consecutive_ref(const oar_call *call) {
    return grouping_ref(call, oar_unique_consecutive_grouping(call));
}

// Makes items repeat their neighbours, at times in all but a few elements.
static void repeat_items(oar_case *c, const oar_tensor *x, int64_t items, int64_t inner) {
    const double chance = oar_case_chance(c, 0.5) ? 0.6 : 0.9999;
    const double alike = oar_case_chance(c, 0.5) ? 1 : 0.95;
    const int64_t size = oar_dtype_size(x->dtype);
    bool *repeats = oar_case_memory(c, (size_t)items + 1);
    for (int64_t i = 1; i < items; i++)
        repeats[i] = oar_case_chance(c, chance);
    char *bytes = oar_tensor_data(x);
    for (int64_t i = 0, count = oar_tensor_count(x); i < count; i++)
        if (repeats[i / inner % items] && oar_case_chance(c, alike))
            memcpy(bytes + i * size, bytes + (i - inner) * size, (size_t)size);
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    const oar_fill fill = oar_case_chance(c, 0.3) ? OAR_FILL_UNIT : OAR_FILL_ANY;
    const oar_tensor *x = oar_case_tensor(c, dtype, rank, shape, fill);
    int64_t items = oar_tensor_count(x), inner = 1;
    if (rank > 0 && oar_case_chance(c, 0.35)) {
        const int axis = (int)oar_case_int(c, 0, rank - 1);
        items = shape[axis], inner = oar_tensor_extent(x, axis + 1, rank);
        oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
    }
    if (oar_case_chance(c, 0.6))
        repeat_items(c, x, items, inner);
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "dtype", oar_arg_dtype(oar_case_dtype(c, OAR_DTYPES_INDEX)));
    static const char *const results[] = {"return_index", "return_inverse", "return_counts"};
    for (int i = 0; i < 3; i++)
        if (oar_case_takes(c, results[i]))
            oar_case_set(c, results[i], oar_arg_bool(oar_case_chance(c, 0.5)));
}

// sizes: dtype, the rows, their width or 0, the distinct values, the length of runs less one, and
// whether the inverse and the counts are wanted.
static void build(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x =
        oar_case_tensor(c, (oar_dtype)sizes[0], 1 + (sizes[2] > 0), sizes + 1, OAR_FILL_ZERO);
    for (int64_t i = 0, value = 0, count = oar_tensor_count(x); i < count; i++) {
        value = i % (sizes[4] + 1) ? value : oar_case_int(c, 0, sizes[3] - 1);
        oar_store_f64(oar_tensor_data(x), x->dtype, i, (double)value);
    }
    oar_case_set(c, "x", oar_arg_tensor(x));
    if (sizes[2])
        oar_case_set(c, "axis", oar_arg_int(0));
    oar_case_set(c, "return_inverse", oar_arg_bool(sizes[5]));
    oar_case_set(c, "return_counts", oar_arg_bool(sizes[5]));
}

static const oar_workload workloads[] = {
    {"2M u8, 20 labels in runs", build, {OAR_U8, 1 << 21, 0, 20, 200}},
    {"1M i64, 100000 ids, inverse and counts", build, {OAR_I64, 1 << 20, 0, 100000, 0, true}},
    {"1M f32", build, {OAR_F32, 1 << 20, 0, 1 << 22}},
    {"1M f32 in runs, inverse and counts", build, {OAR_F32, 1 << 20, 0, 1 << 22, 2, true}},
    {"120000x3 i32, inverse and counts", build, {OAR_I32, 120000, 3, 60, 0, true}},
    {0},
};

const oar_cases oar_unique_cases = {draw, .workloads = workloads};
const oar_cases oar_unique_consecutive_cases = {draw, .workloads = workloads};
