#include <math.h>

#include "math/scalar.h"
#include "ops/indexing/indices_cases.h"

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

// sizes: rows, length, indices per row, whether to add.
static void build(oar_case *c, const int64_t *sizes) {
    const int64_t shape[] = {sizes[0], sizes[2]};
    oar_case_set(c, "arr", oar_arg_tensor(oar_case_tensor(c, OAR_F32, 2, sizes, OAR_FILL_USUAL)));
    oar_case_set(c, "indices", oar_arg_tensor(oar_spread_indices(c, 2, shape, sizes[1])));
    oar_case_set(c, "values",
                 oar_arg_tensor(oar_case_tensor(c, OAR_F32, 2, shape, OAR_FILL_USUAL)));
    oar_case_set(c, "axis", oar_arg_int(1));
    oar_case_set(c, "reduce", oar_arg_text(sizes[3] ? "add" : "assign"));
}

static const oar_workload workloads[] = {
    {"1,000 rows, assign 1,000 of 1,000 f32", build, {1000, 1000, 1000, false}},
    {"100,000 rows, add 8 to 64 f32", build, {100000, 64, 8, true}},
    {"add 1M to 1M f32", build, {1, 1000000, 1000000, true}},
    {0},
};

const oar_cases oar_put_along_axis_cases = {draw, .workloads = workloads};
