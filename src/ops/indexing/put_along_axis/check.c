#include <math.h>

#include "args.h"
#include "math/scalar.h"
#include "ops/indexing/check.h"

// The element of arr that the `i`th index names, and the element of values that goes there. False
// for a bad index, which is skipped.
static bool locate(const oar_put_along_axis_args *args, const int64_t *shape, int64_t i,
                   int64_t *target, int64_t *source) {
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor;
    const int rank = arr->rank, axis = oar_wrap_axis(args->axis.integer, rank);
    int64_t position[OAR_MAX_RANK] = {0};
    oar_unravel(i, rank, shape, position);
    *source =
        args->values.kind == OAR_ARG_TENSOR ? oar_ravel(args->values.tensor, rank, position) : 0;
    const int64_t index = oar_load_index(oar_tensor_data(indices), indices->dtype,
                                         oar_ravel(indices, rank, position));
    if (!oar_index_fits(index, -arr->shape[axis], arr->shape[axis]))
        return false;
    position[axis] = (index + arr->shape[axis]) % arr->shape[axis];
    *target = oar_ravel(arr, rank, position);
    return true;
}

static void add_integer(char *target, const char *value, size_t size) {
    uint64_t a = 0, b = 0;
    memcpy(&a, target, size);
    memcpy(&b, value, size);
    a += b;
    memcpy(target, &a, size);
}

oar_status oar_put_along_axis_ref(const oar_call *call) {
    const oar_put_along_axis_args *args = (const void *)call->args;
    const oar_tensor *arr = args->arr.tensor;
    const oar_dtype dtype = arr->dtype;
    const int64_t size = oar_dtype_size(dtype), elements = oar_tensor_count(arr);
    const oar_index_list list =
        oar_list_of(args->indices.tensor, arr->shape[oar_wrap_axis(args->axis.integer, arr->rank)],
                    OAR_BAD_INDEX_MESSAGE("indices"));
    const bool is_tensor = args->values.kind == OAR_ARG_TENSOR, add = oar_put_adds(args);
    const oar_element constant =
        is_tensor ? (oar_element){{0}} : oar_element_of(&args->values, dtype);
    const char *values = is_tensor ? oar_tensor_data(args->values.tensor) : (const char *)&constant;
    int64_t shape[OAR_MAX_RANK] = {0}, count = 1, target, source;
    oar_put_shape(args, shape);
    for (int i = 0; i < arr->rank; i++)
        count *= shape[i];

    char *out = oar_tensor_data(args->out.output);
    memcpy(out, oar_tensor_data(arr), (size_t)(elements * size));
    for (int64_t i = 0; add && !args->include_self.integer && i < count; i++)
        if (locate(args, shape, i, &target, &source))
            memset(out + target * size, 0, (size_t)size);
    if (!add || (OAR_DTYPE(dtype) & OAR_DTYPES_INTEGER)) {
        for (int64_t i = 0; i < count; i++) {
            if (!locate(args, shape, i, &target, &source))
                continue;
            if (add)
                add_integer(out + target * size, values + source * size, (size_t)size);
            else
                memcpy(out + target * size, values + source * size, (size_t)size);
        }
        return oar_check_each_index(call, &list);
    }
    double *sums;
    OAR_WORKSPACE(call, sums, elements);
    for (int64_t i = 0; i < elements; i++)
        sums[i] = oar_load_f64(out, dtype, i);
    for (int64_t i = 0; i < count; i++)
        if (locate(args, shape, i, &target, &source))
            sums[target] += oar_load_f64(values, dtype, source);
    for (int64_t i = 0; i < elements; i++)
        oar_store_f64(out, dtype, i, sums[i]);
    return oar_check_each_index(call, &list);
}

// Floats to add are multiples of 1/4 whose sums are exact in f32, so any order gives the same bits.
static oar_tensor *draw_terms(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                              bool add) {
    oar_tensor *tensor = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS);
    if (!add || !(OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT))
        return tensor;
    for (int64_t i = 0, count = oar_tensor_count(tensor); i < count; i++)
        oar_store_f64(oar_tensor_data(tensor), dtype, i,
                      oar_case_chance(c, 0.0005) ? INFINITY : (double)oar_case_int(c, -20, 20) / 4);
    return tensor;
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], index_shape[4], value_shape[4];
    int axis;
    const int rank = oar_draw_along_axis(c, shape, index_shape, &axis);
    const bool broadcast = oar_case_chance(c, 0.75);
    const bool add = (OAR_DTYPE(dtype) & OAR_DTYPES_REAL) && oar_case_chance(c, 0.6);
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
    oar_case_set(c, "arr", oar_arg_tensor(draw_terms(c, dtype, rank, shape, add)));
    oar_case_set(c, "indices", oar_arg_tensor(oar_draw_indices(c, rank, index_shape, shape[axis])));
    oar_case_set(c, "values",
                 oar_case_chance(c, 0.1) ? oar_arg_int(1)
                                         : oar_arg_tensor(draw_terms(c, dtype, rank - missing,
                                                                     value_shape + missing, add)));
    oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
    oar_case_set(c, "reduce", oar_arg_text(add ? "add" : "assign"));
    oar_case_set(c, "include_self", oar_arg_bool(oar_case_chance(c, 0.7)));
    oar_case_set(c, "broadcast", oar_arg_bool(broadcast));
}

// sizes: dtype, rows, length, the elements that an index covers, indices per row, whether to add.
static void build(oar_case *c, const int64_t *sizes) {
    const oar_dtype dtype = (oar_dtype)sizes[0];
    const int64_t indices[] = {sizes[1], sizes[4], 1}, values[] = {sizes[1], sizes[4], sizes[3]};
    oar_case_set(c, "arr", oar_arg_tensor(draw_terms(c, dtype, 3, sizes + 1, sizes[5])));
    oar_case_set(c, "indices", oar_arg_tensor(oar_spread_indices(c, 3, indices, sizes[2])));
    oar_case_set(c, "values", oar_arg_tensor(draw_terms(c, dtype, 3, values, sizes[5])));
    oar_case_set(c, "axis", oar_arg_int(1));
    oar_case_set(c, "reduce", oar_arg_text(sizes[5] ? "add" : "assign"));
}

static const oar_workload workloads[] = {
    {"1,000 rows, assign 1,000 of 1,000 f32", build, {OAR_F32, 1000, 1000, 1, 1000, false}},
    {"100,000 rows, add 8 to 64 f32", build, {OAR_F32, 100000, 64, 1, 8, true}},
    {"add 1M to 1M f32", build, {OAR_F32, 1, 1000000, 1, 1000000, true}},
    {"assign 20,000 rows of 64 f32", build, {OAR_F32, 1, 20000, 64, 20000, false}},
    {"add 100,000 rows to 20,000x64 f32", build, {OAR_F32, 1, 20000, 64, 100000, true}},
    {"32 rows, add 50 to 151,936 f16", build, {OAR_F16, 32, 151936, 1, 50, true}},
    {"add 2M to 256 i64", build, {OAR_I64, 1, 256, 1, 2000000, true}},
    {0},
};

const oar_cases oar_put_along_axis_cases = {draw, .workloads = workloads};
