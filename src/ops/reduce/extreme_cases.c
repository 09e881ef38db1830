#include "extreme_cases.h"

void oar_draw_extreme(oar_case *c, oar_dtype dtype) {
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

// sizes: dtype, then a shape whose middle axis is reduced.
static void build(oar_case *c, const int64_t *sizes) {
    oar_case_set(
        c, "x",
        oar_arg_tensor(oar_case_tensor(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_FILL_USUAL)));
    oar_case_set(c, "axis", oar_arg_int(1));
}

const oar_workload oar_extreme_workloads[] = {
    {"one row of 4M f32", build, {OAR_F32, 1, 4000000, 1}},
    {"32 rows of 151,936 bf16", build, {OAR_BF16, 32, 151936, 1}},
    {"100,000 rows of 8 f32", build, {OAR_F32, 100000, 8, 1}},
    {"21 planes of 512x512 f32", build, {OAR_F32, 1, 21, 262144}},
    {0},
};
