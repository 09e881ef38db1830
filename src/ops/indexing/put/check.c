// The references and cases of the operators that scatter.
#include "ops/indexing/check.h"

#include <math.h>

#include "problems.h"

// The element of arr that the `i`th index names, and the element of values that goes there. False
// for a bad index, which is skipped.
static bool locate(const oar_scatter *s, const int64_t *shape, int64_t i, int64_t *target,
                   int64_t *source) {
    const int rank = s->arr->rank;
    const int64_t length = s->arr->shape[s->axis];
    int64_t position[OAR_MAX_RANK] = {0};
    oar_unravel(i, rank, shape, position);
    *source = s->values.kind == OAR_ARG_TENSOR ? oar_ravel(s->values.tensor, rank, position) : 0;
    const int64_t index = oar_load_index(oar_tensor_data(s->indices), s->indices->dtype,
                                         oar_ravel(s->indices, rank, position));
    if (!oar_index_fits(index, -length, length))
        return false;
    position[s->axis] = (index + length) % length;
    *target = oar_ravel(s->arr, rank, position);
    return true;
}

// The terms so far of one element. Integers are widened to 64 bits, in which they wrap.
typedef struct tally {
    int64_t terms;
    double real;
    uint64_t integer;
} tally;

static void include(tally *t, oar_put_reduce reduce, const char *data, oar_dtype dtype, int64_t i) {
    tally own = {1, oar_load_f64(data, dtype, i), 0};
    bool less = own.real < t->real || (isnan(t->real) && !isnan(own.real));
    bool greater = own.real > t->real || (isnan(own.real) && !isnan(t->real));
    if (dtype == OAR_I64 || dtype == OAR_U64) {
        own.integer = ((const uint64_t *)data)[i];
        less = dtype == OAR_U64 ? own.integer < t->integer
                                : (int64_t)own.integer < (int64_t)t->integer;
        greater = !less;
    } else if (dtype < OAR_F16) {
        own.integer = (uint64_t)(int64_t)own.real;
    }
    if (t->terms++ == 0 || (reduce == OAR_PUT_MIN && less) || (reduce == OAR_PUT_MAX && greater))
        t->real = own.real, t->integer = own.integer;
    else if (reduce == OAR_PUT_MUL)
        t->real *= own.real, t->integer *= own.integer;
    else if (reduce == OAR_PUT_ADD || reduce == OAR_PUT_MEAN)
        t->real += own.real, t->integer += own.integer;
}

static void store(tally t, oar_put_reduce reduce, char *data, oar_dtype dtype, int64_t i) {
    if (reduce == OAR_PUT_MEAN) {
        const int64_t sum = (int64_t)t.integer;
        t.real /= (double)t.terms;
        t.integer = dtype == OAR_U64 ? t.integer / (uint64_t)t.terms
                                     : (uint64_t)(sum / t.terms - (sum % t.terms < 0));
    }
    if (dtype >= OAR_F16)
        oar_store_f64(data, dtype, i, t.real);
    else
        memcpy(data + i * oar_dtype_size(dtype), &t.integer, (size_t)oar_dtype_size(dtype));
}

static oar_status scatter(const oar_call *call, const oar_scatter *s) {
    const oar_dtype dtype = s->arr->dtype;
    const int64_t size = oar_dtype_size(dtype), elements = oar_tensor_count(s->arr);
    const bool is_tensor = s->values.kind == OAR_ARG_TENSOR;
    const oar_element constant = is_tensor ? (oar_element){{0}} : oar_element_of(&s->values, dtype);
    const char *values = is_tensor ? oar_tensor_data(s->values.tensor) : (const char *)&constant;
    int64_t shape[OAR_MAX_RANK] = {0}, count = 1, target, source;
    oar_scatter_shape(s, shape);
    for (int i = 0; i < s->arr->rank; i++)
        count *= shape[i];

    char *out = oar_tensor_data(s->out);
    memcpy(out, oar_tensor_data(s->arr), (size_t)(elements * size));
    tally *tallies;
    OAR_WORKSPACE(call, tallies, elements);
    memset(tallies, 0, (size_t)elements * sizeof *tallies);
    for (int64_t i = 0; i < count; i++) {
        if (!locate(s, shape, i, &target, &source))
            continue;
        if (s->reduce == OAR_PUT_ASSIGN) {
            memcpy(out + target * size, values + source * size, (size_t)size);
            continue;
        }
        if (tallies[target].terms == 0 && s->include_self)
            include(&tallies[target], s->reduce, out, dtype, target);
        include(&tallies[target], s->reduce, values, dtype, source);
    }
    for (int64_t i = 0; i < elements; i++)
        if (tallies[i].terms > 0)
            store(tallies[i], s->reduce, out, dtype, i);
    const oar_index_list list = oar_list_of(s->indices, s->arr->shape[s->axis], s->message);
    return oar_check_each_index(call, &list);
}

oar_status oar_put_along_axis_ref(const oar_call *call) {
    const oar_scatter s = oar_put_along_axis_problem((const void *)call->args);
    return scatter(call, &s);
}

oar_status oar_index_add_ref(const oar_call *call) { return oar_run_index_add(call, scatter); }

oar_status oar_scatter_nd_add_ref(const oar_call *call) {
    const oar_scatter_nd_add_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    const int width = (int)index->shape[index->rank - 1];
    const int64_t count = oar_tensor_extent(index, 0, index->rank - 1),
                  rows = oar_tensor_extent(x, 0, width), row = oar_tensor_extent(x, width, x->rank);
    int64_t *positions;
    OAR_WORKSPACE(call, positions, count);
    for (int64_t i = 0; i < count; i++)
        positions[i] = oar_tuple_position(x, index, i);
    const oar_tensor list = oar_tensor_view(positions, OAR_I64, 1, &count),
                     from =
                         oar_tensor_view(oar_tensor_data(x), x->dtype, 2, (int64_t[]){rows, row}),
                     to = oar_tensor_view(oar_tensor_data(args->out.output), x->dtype, 2,
                                          from.shape),
                     updates = oar_tensor_view(oar_tensor_data(args->updates.tensor), x->dtype, 2,
                                               (int64_t[]){count, row});
    return oar_add_slices(call, scatter, &from, 0, &list, &updates, &to);
}

// Any order gives the same bits. Floats to add are multiples of 1/4 whose sums are exact in f32,
// and those to multiply are 1 or -1, but for a few small ones. A conversion or a sum may change
// the bits of a NaN.
static double draw_term(oar_case *c, oar_dtype dtype, oar_put_reduce reduce) {
    if (reduce == OAR_PUT_MUL && !oar_case_chance(c, 0.0005))
        return oar_case_chance(c, 0.5) ? 1 : -1;
    if (reduce == OAR_PUT_MUL)
        return oar_case_chance(c, 0.5) ? 0.5 : 2;
    if ((reduce == OAR_PUT_MIN || reduce == OAR_PUT_MAX) && oar_case_chance(c, 0.1))
        return dtype >= OAR_F32 ? NAN : -INFINITY;
    if ((reduce == OAR_PUT_MIN || reduce == OAR_PUT_MAX) && oar_case_chance(c, 0.3))
        return oar_case_chance(c, 0.5) ? -0.0 : 0.0; // of which the first must stay
    if (oar_case_chance(c, 0.0005))
        return INFINITY;
    return (double)oar_case_int(c, -20, 20) / 4;
}

static oar_tensor *draw_terms(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                              oar_put_reduce reduce) {
    oar_tensor *tensor = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS);
    if (reduce == OAR_PUT_ASSIGN || !(OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT))
        return tensor;
    for (int64_t i = 0, count = oar_tensor_count(tensor); i < count; i++)
        oar_store_f64(oar_tensor_data(tensor), dtype, i, draw_term(c, dtype, reduce));
    return tensor;
}

static const char *const reductions[] = {"assign", "add", "mul", "amin", "amax", "mean"};

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], index_shape[4], value_shape[4];
    int axis;
    const int rank = oar_draw_along_axis(c, shape, index_shape, &axis);
    const bool broadcast = oar_case_chance(c, 0.75);
    oar_put_reduce reduce = OAR_PUT_ASSIGN;
    if ((OAR_DTYPE(dtype) & OAR_DTYPES_REAL) && oar_case_chance(c, 0.75))
        reduce = oar_case_chance(c, 0.5) ? OAR_PUT_ADD : oar_case_int(c, OAR_PUT_MUL, OAR_PUT_MEAN);
    shape[axis] += shape[axis] == 0;
    for (int i = 0; i < rank; i++) {
        if (!broadcast && i != axis && oar_case_chance(c, 0.3))
            index_shape[i] = oar_case_int(c, 0, shape[i]);
        value_shape[i] = oar_case_chance(c, 0.8) ? index_shape[i]
                         : broadcast             ? 1
                                                 : index_shape[i] + 1;
        if (broadcast && i != axis && oar_case_chance(c, 0.3))
            index_shape[i] = 1;
    }
    const int missing = broadcast && oar_case_chance(c, 0.2) ? (int)oar_case_int(c, 1, rank) : 0;
    oar_case_set(c, "arr", oar_arg_tensor(draw_terms(c, dtype, rank, shape, reduce)));
    oar_case_set(c, "indices", oar_arg_tensor(oar_draw_indices(c, rank, index_shape, shape[axis])));
    oar_case_set(
        c, "values",
        oar_case_chance(c, 0.1)
            ? oar_arg_int(1)
            : oar_arg_tensor(draw_terms(c, dtype, rank - missing, value_shape + missing, reduce)));
    oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
    oar_case_set(c, "reduce", oar_arg_text(reductions[reduce]));
    oar_case_set(c, "include_self", oar_arg_bool(oar_case_chance(c, 0.7)));
    oar_case_set(c, "broadcast", oar_arg_bool(broadcast));
}

// sizes: dtype, rows, length, the elements that an index covers, indices per row, reduction.
static void build(oar_case *c, const int64_t *sizes) {
    const oar_dtype dtype = (oar_dtype)sizes[0];
    const int64_t indices[] = {sizes[1], sizes[4], 1}, values[] = {sizes[1], sizes[4], sizes[3]};
    oar_case_set(c, "arr", oar_arg_tensor(draw_terms(c, dtype, 3, sizes + 1, sizes[5])));
    oar_case_set(c, "indices", oar_arg_tensor(oar_spread_indices(c, 3, indices, sizes[2])));
    oar_case_set(c, "values", oar_arg_tensor(draw_terms(c, dtype, 3, values, sizes[5])));
    oar_case_set(c, "axis", oar_arg_int(1));
    oar_case_set(c, "reduce", oar_arg_text(reductions[sizes[5]]));
}

static const oar_workload workloads[] = {
    {"1,000 rows, assign 1,000 of 1,000 f32",
     build,
     {OAR_F32, 1000, 1000, 1, 1000, OAR_PUT_ASSIGN}},
    {"32 rows, assign all of 151,936 f32", build, {OAR_F32, 32, 151936, 1, 151936, OAR_PUT_ASSIGN}},
    {"100,000 rows, assign 8 of 64 f32", build, {OAR_F32, 100000, 64, 1, 8, OAR_PUT_ASSIGN}},
    {"100,000 rows, add 8 to 64 f32", build, {OAR_F32, 100000, 64, 1, 8, OAR_PUT_ADD}},
    {"add 1M to 1M f32", build, {OAR_F32, 1, 1000000, 1, 1000000, OAR_PUT_ADD}},
    {"assign 20,000 rows of 64 f32", build, {OAR_F32, 1, 20000, 64, 20000, OAR_PUT_ASSIGN}},
    {"amax 100,000 rows to 20,000x64 f32", build, {OAR_F32, 1, 20000, 64, 100000, OAR_PUT_MAX}},
    {"mean 100,000 rows to 20,000x64 f32", build, {OAR_F32, 1, 20000, 64, 100000, OAR_PUT_MEAN}},
    {"amax 1M to 1M f32", build, {OAR_F32, 1, 1000000, 1, 1000000, OAR_PUT_MAX}},
    {"32 rows, add 50 to 151,936 f16", build, {OAR_F16, 32, 151936, 1, 50, OAR_PUT_ADD}},
    {"add 2M to 256 i64", build, {OAR_I64, 1, 256, 1, 2000000, OAR_PUT_ADD}},
    {0},
};

const oar_cases oar_put_along_axis_cases = {draw, .workloads = workloads};

static void set_index_add(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape, int axis,
                          const oar_tensor *index) {
    oar_tensor *x = draw_terms(c, dtype, rank, shape, OAR_PUT_ADD), slices = *x;
    slices.shape[oar_wrap_axis(axis, rank)] = index->shape[0];
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "index", oar_arg_tensor(index));
    oar_case_set(c, "axis", oar_arg_int(axis));
    oar_case_set(c, "value", oar_arg_tensor(draw_terms(c, dtype, rank, slices.shape, OAR_PUT_ADD)));
}

static void draw_index_add(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], index_shape[4];
    int axis;
    const int rank = oar_draw_along_axis(c, shape, index_shape, &axis);
    shape[axis] += shape[axis] == 0;
    set_index_add(c, dtype, rank, shape, oar_case_chance(c, 0.5) ? axis : axis - rank,
                  oar_draw_indices(c, 1, index_shape + axis, shape[axis]));
}

// sizes: dtype, three extents, indices along the second.
static void build_index_add(oar_case *c, const int64_t *sizes) {
    set_index_add(c, (oar_dtype)sizes[0], 3, sizes + 1, 1,
                  oar_spread_indices(c, 1, sizes + 4, sizes[2]));
}

static const oar_workload index_add_workloads[] = {
    {"100,000 rows to 20,000x64 f32", build_index_add, {OAR_F32, 1, 20000, 64, 100000}},
    {"8,192 rows to 32,000x256 f32", build_index_add, {OAR_F32, 1, 32000, 256, 8192}},
    {"2,000 rows to 4,096x1,024 bf16", build_index_add, {OAR_BF16, 1, 4096, 1024, 2000}},
    {"8,192 rows to 4,096x1,024 bf16", build_index_add, {OAR_BF16, 1, 4096, 1024, 8192}},
    {"50,000 rows to 400,000x11 f16", build_index_add, {OAR_F16, 1, 400000, 11, 50000}},
    {"20,000 rows to 5,000x256 f32", build_index_add, {OAR_F32, 1, 5000, 256, 20000}},
    {"500,000 rows to 200,000x16 f32", build_index_add, {OAR_F32, 1, 200000, 16, 500000}},
    {"10,000 rows to 2,700x16 f32", build_index_add, {OAR_F32, 1, 2700, 16, 10000}},
    {"200,000 rows to 100x32 f32", build_index_add, {OAR_F32, 1, 100, 32, 200000}},
    {"1M points to 100,000x3 f32", build_index_add, {OAR_F32, 1, 100000, 3, 1000000}},
    {"500 columns to 4,096x1,000 f32", build_index_add, {OAR_F32, 4096, 1000, 1, 500}},
    {0},
};

const oar_cases oar_index_add_cases = {draw_index_add, .workloads = index_add_workloads};

static void set_scatter_nd_add(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                               const oar_tensor *index) {
    const int last = index->rank - 1, width = (int)index->shape[last];
    oar_tensor updates = *index;
    memcpy(updates.shape + last, shape + width, (size_t)(rank - width) * sizeof *shape);
    oar_case_set(c, "x", oar_arg_tensor(draw_terms(c, dtype, rank, shape, OAR_PUT_ADD)));
    oar_case_set(c, "index", oar_arg_tensor(index));
    oar_case_set(
        c, "updates",
        oar_arg_tensor(draw_terms(c, dtype, last + rank - width, updates.shape, OAR_PUT_ADD)));
}

static void draw_scatter_nd_add(oar_case *c, oar_dtype dtype) {
    int64_t shape[4];
    int rank;
    const oar_tensor *index = oar_draw_tuples(c, shape, &rank);
    set_scatter_nd_add(c, dtype, rank, shape, index);
}

// sizes: dtype, three extents, pairs of indices.
static void build_scatter_nd_add(oar_case *c, const int64_t *sizes) {
    set_scatter_nd_add(c, (oar_dtype)sizes[0], 3, sizes + 1,
                       oar_spread_indices(c, 2, (int64_t[]){sizes[4], 2}, sizes[1]));
}

static const oar_workload scatter_nd_add_workloads[] = {
    {"1M to 1,000x1,000 f32", build_scatter_nd_add, {OAR_F32, 1000, 1000, 1, 1000000}},
    {"50,000 rows to 200x200x64 f32", build_scatter_nd_add, {OAR_F32, 200, 200, 64, 50000}},
    {0},
};

const oar_cases oar_scatter_nd_add_cases = {draw_scatter_nd_add,
                                            .workloads = scatter_nd_add_workloads};
