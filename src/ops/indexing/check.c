// The references and cases of the operators that take.
#include "ops/indexing/check.h"
#include "math/scalar.h"
#include "ops/indexing/args.h"

static oar_tensor *fill(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape, int64_t least,
                        int64_t most) {
    oar_tensor *indices = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ZERO);
    for (int64_t i = 0, count = oar_tensor_count(indices); least <= most && i < count; i++)
        oar_store_f64(oar_tensor_data(indices), dtype, i, (double)oar_case_int(c, least, most));
    return indices;
}

oar_tensor *oar_spread_indices(oar_case *c, int rank, const int64_t *shape, int64_t extent) {
    return fill(c, OAR_I64, rank, shape, 0, extent - 1);
}

oar_tensor *oar_draw_indices(oar_case *c, int rank, const int64_t *shape, int64_t extent) {
    const oar_dtype dtype = oar_case_dtype(c, OAR_DTYPES_INDEX);
    const int64_t reach = oar_case_chance(c, 0.2) ? oar_min_i64(extent, 3) : extent;
    oar_tensor *indices =
        fill(c, dtype, rank, shape, oar_case_chance(c, 0.3) ? -reach : 0, reach - 1);
    if (oar_tensor_count(indices) > 0 && oar_case_chance(c, 0.1)) {
        const double bad[] = {(double)extent, (double)(-extent - 1), INT32_MIN,
                              dtype == OAR_I64 ? 0x1p32 : INT32_MAX};
        oar_store_f64(oar_tensor_data(indices), dtype,
                      oar_case_int(c, 0, oar_tensor_count(indices) - 1),
                      bad[oar_case_int(c, 0, 3)]);
    }
    return indices;
}

int oar_draw_along_axis(oar_case *c, int64_t *shape, int64_t *index_shape, int *axis) {
    const int rank = (int)oar_case_int(c, 1, 4);
    int64_t most = oar_case_budget(c);
    *axis = (int)oar_case_int(c, 0, rank - 1);
    oar_case_shape(c, rank, oar_case_extent(c, most) + 1, shape);
    for (int i = 0; i < rank; i++) {
        index_shape[i] = shape[i];
        most /= i == *axis || shape[i] == 0 ? 1 : shape[i];
    }
    shape[*axis] = oar_case_chance(c, 0.5) ? oar_case_int(c, 0, most) : oar_case_extent(c, most);
    shape[*axis] += oar_case_chance(c, 0.9);
    index_shape[*axis] =
        oar_case_chance(c, 0.5) ? oar_case_int(c, 0, most) : oar_case_extent(c, most);
    return rank;
}

oar_tensor *oar_draw_tuples(oar_case *c, int64_t *shape, int *rank) {
    *rank = (int)oar_case_int(c, 0, 4);
    oar_case_shape(c, *rank, oar_case_budget(c), shape);
    const int width = (int)oar_case_int(c, *rank > 0 && oar_case_chance(c, 0.9), *rank);
    const int last = (int)oar_case_int(c, 0, 2);
    int64_t most = oar_case_budget(c), index_shape[3];
    for (int axis = 0; axis < *rank; axis++) {
        shape[axis] += shape[axis] == 0 && axis < width;
        most /= axis < width || shape[axis] == 0 ? 1 : shape[axis];
    }
    oar_case_shape(c, last, most + 1, index_shape);
    index_shape[last] = width;
    oar_tensor *index = oar_case_tensor(c, oar_case_dtype(c, OAR_DTYPES_INDEX), last + 1,
                                        index_shape, OAR_FILL_ZERO);
    const int64_t count = oar_tensor_extent(index, 0, last);
    for (int axis = 0; axis < width; axis++) {
        const oar_tensor *column = oar_draw_indices(c, 1, &count, shape[axis]);
        for (int64_t i = 0; i < count; i++)
            oar_store_index(oar_tensor_data(index), index->dtype, i * width + axis,
                            oar_load_index(oar_tensor_data(column), column->dtype, i));
    }
    return index;
}

int64_t oar_tuple_position(const oar_tensor *x, const oar_tensor *index, int64_t i) {
    const int64_t width = index->shape[index->rank - 1];
    int64_t position = 0;
    for (int axis = 0; axis < width; axis++) {
        const int64_t own = oar_load_index(oar_tensor_data(index), index->dtype, i * width + axis),
                      extent = x->shape[axis];
        if (own < -extent || own >= extent)
            return INT64_MAX;
        position = position * extent + (own < 0 ? own + extent : own);
    }
    return position;
}

oar_status oar_gather_ref(const oar_call *call) {
    const oar_gather_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    const oar_index_list list =
        oar_list_of(args->index.tensor, x->shape[axis], OAR_BAD_INDEX_MESSAGE("index"));
    const int64_t slice = oar_tensor_extent(x, axis + 1, x->rank) * oar_dtype_size(x->dtype);
    char *out = oar_tensor_data(args->out.output);
    for (int64_t outer = 0; outer < oar_tensor_extent(x, 0, axis); outer++) {
        for (int64_t i = 0; i < list.count; i++, out += slice) {
            const int64_t index = oar_load_index(list.data, list.dtype, i);
            if (oar_index_fits(index, list.least, list.extent)) {
                const int64_t row = outer * list.extent + (index + list.extent) % list.extent;
                memcpy(out, (const char *)oar_tensor_data(x) + row * slice, (size_t)slice);
            } else {
                memset(out, oar_undefined_byte(x->dtype), (size_t)slice);
            }
        }
    }
    return oar_check_each_index(call, &list);
}

static void draw_gather(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], index_shape[4];
    int axis;
    const int rank = oar_draw_along_axis(c, shape, index_shape, &axis);
    const int index_rank = oar_case_chance(c, 0.85) ? 1 : (int)oar_case_int(c, 0, 2);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "index",
                 oar_arg_tensor(oar_draw_indices(c, index_rank, (int64_t[]){index_shape[axis], 1},
                                                 shape[axis])));
    oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
}

// sizes: dtype, rows, columns, indices, axis, whether x is column-major.
static void build_gather(oar_case *c, const int64_t *sizes) {
    oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 2, sizes + 1, OAR_FILL_BITS);
    if (sizes[5])
        x->strides[0] = 1, x->strides[1] = x->shape[0];
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "index",
                 oar_arg_tensor(oar_spread_indices(c, 1, sizes + 3, x->shape[sizes[4]])));
    oar_case_set(c, "axis", oar_arg_int(sizes[4]));
}

static const oar_workload gather_workloads[] = {
    {"1M of 1M f32", build_gather, {OAR_F32, 1000000, 1, 1000000}},
    {"100,000 of 100,000x4 f32", build_gather, {OAR_F32, 100000, 4, 100000}},
    {"4,096 of 32,000x1,024 f16", build_gather, {OAR_F16, 32000, 1024, 4096}},
    {"1,000 of 8,400x4 f32", build_gather, {OAR_F32, 8400, 4, 1000}},
    {"1M of 16M f32", build_gather, {OAR_F32, 16000000, 1, 1000000}},
    {"3 channels of 1080p RGB u8", build_gather, {OAR_U8, 2073600, 3, 3, 1}},
    {"all of 8,400x84 f32, column-major", build_gather, {OAR_F32, 8400, 84, 8400, 0, true}},
    {0},
};

const oar_cases oar_gather_cases = {draw_gather, .workloads = gather_workloads};

oar_status oar_gather_nd_ref(const oar_call *call) {
    const oar_gather_nd_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *index = args->index.tensor;
    const int last = index->rank - 1;
    const int64_t slice =
        oar_tensor_extent(x, (int)index->shape[last], x->rank) * oar_dtype_size(x->dtype);
    char *out = oar_tensor_data(args->out.output);
    bool good = true;
    for (int64_t i = 0, count = oar_tensor_extent(index, 0, last); i < count; i++, out += slice) {
        const int64_t position = oar_tuple_position(x, index, i);
        good &= position != INT64_MAX;
        if (position == INT64_MAX)
            memset(out, oar_undefined_byte(x->dtype), (size_t)slice);
        else
            memcpy(out, (const char *)oar_tensor_data(x) + position * slice, (size_t)slice);
    }
    return good ? OAR_OK : call->host->fail(OAR_BAD_INDEX, "index is out of range");
}

static void draw_gather_nd(oar_case *c, oar_dtype dtype) {
    int64_t shape[4];
    int rank;
    oar_case_set(c, "index", oar_arg_tensor(oar_draw_tuples(c, shape, &rank)));
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
}

// sizes: dtype, three extents, pairs of indices.
static void build_gather_nd(oar_case *c, const int64_t *sizes) {
    oar_case_set(
        c, "x",
        oar_arg_tensor(oar_case_tensor(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_FILL_BITS)));
    oar_case_set(c, "index",
                 oar_arg_tensor(oar_spread_indices(c, 2, (int64_t[]){sizes[4], 2}, sizes[1])));
}

static const oar_workload gather_nd_workloads[] = {
    {"1M of 1,000x1,000 f32", build_gather_nd, {OAR_F32, 1000, 1000, 1, 1000000}},
    {"50,000 rows of 200x200x64 f32", build_gather_nd, {OAR_F32, 200, 200, 64, 50000}},
    {0},
};

const oar_cases oar_gather_nd_cases = {draw_gather_nd, .workloads = gather_nd_workloads};

oar_status oar_take_along_axis_ref(const oar_call *call) {
    const oar_take_along_axis_args *args = (const void *)call->args;
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor,
                     *out = args->out.output;
    const int rank = arr->rank, axis = oar_wrap_axis(args->axis.integer, rank);
    const int64_t size = oar_dtype_size(arr->dtype);
    const oar_index_list list =
        oar_list_of(indices, arr->shape[axis], OAR_BAD_INDEX_MESSAGE("indices"));
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        int64_t position[OAR_MAX_RANK] = {0};
        oar_unravel(i, rank, out->shape, position);
        const int64_t index =
            oar_load_index(list.data, list.dtype, oar_ravel(indices, rank, position));
        char *target = (char *)oar_tensor_data(out) + i * size;
        if (!oar_index_fits(index, list.least, list.extent)) {
            memset(target, oar_undefined_byte(arr->dtype), (size_t)size);
            continue;
        }
        position[axis] = (index + list.extent) % list.extent;
        oar_copy_element(arr, position, out, i);
    }
    return oar_check_each_index(call, &list);
}

static void draw_take_along_axis(oar_case *c, oar_dtype dtype) {
    int64_t shape[4], index_shape[4];
    int axis;
    const int rank = oar_draw_along_axis(c, shape, index_shape, &axis);
    const bool broadcast = oar_case_chance(c, 0.7);
    for (int i = 0; i < rank; i++) {
        if (i == axis || oar_case_chance(c, 0.7))
            continue;
        if (!broadcast)
            index_shape[i] = oar_case_int(c, 0, shape[i]);
        else
            (oar_case_chance(c, 0.7) ? index_shape : shape)[i] = 1;
    }
    oar_case_set(c, "arr", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "indices", oar_arg_tensor(oar_draw_indices(c, rank, index_shape, shape[axis])));
    oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
    oar_case_set(c, "broadcast", oar_arg_bool(broadcast));
}

// sizes: dtype, rows, length, indices per row.
static void build_take_along_axis(oar_case *c, const int64_t *sizes) {
    oar_case_set(
        c, "arr",
        oar_arg_tensor(oar_case_tensor(c, (oar_dtype)sizes[0], 2, sizes + 1, OAR_FILL_BITS)));
    oar_case_set(
        c, "indices",
        oar_arg_tensor(oar_spread_indices(c, 2, (int64_t[]){sizes[1], sizes[3]}, sizes[2])));
    oar_case_set(c, "axis", oar_arg_int(1));
}

static const oar_workload take_along_axis_workloads[] = {
    {"1,000 rows, 1,000 of 1,000 f32", build_take_along_axis, {OAR_F32, 1000, 1000, 1000}},
    {"100,000 rows, 8 of 64 bf16", build_take_along_axis, {OAR_BF16, 100000, 64, 8}},
    {"200,000 rows, 2 of 8 f32", build_take_along_axis, {OAR_F32, 200000, 8, 2}},
    {"256 rows, 32,000 of 32,000 f32", build_take_along_axis, {OAR_F32, 256, 32000, 32000}},
    {0},
};

const oar_cases oar_take_along_axis_cases = {draw_take_along_axis,
                                             .workloads = take_along_axis_workloads};
