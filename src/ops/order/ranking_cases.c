#include "ops/order/ranking_cases.h"

#include "math/shared.h"

int64_t oar_draw_rows(oar_case *c, oar_dtype dtype, int64_t least) {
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

int64_t oar_draw_k(oar_case *c, int64_t length) {
    switch (oar_case_int(c, 0, 3)) {
    case 0: return oar_case_int(c, 1, oar_min_i64(length, 10));
    case 1: return oar_case_int(c, 1, length);
    default: return 1 + oar_case_extent(c, length - 1);
    }
}

void oar_build_rows(oar_case *c, const int64_t *sizes) {
    oar_case_set(
        c, "x",
        oar_arg_tensor(oar_case_tensor(c, (oar_dtype)sizes[0], 2, sizes + 1, OAR_FILL_USUAL)));
    if (sizes[3])
        oar_case_set(c, "k", oar_arg_int(sizes[3]));
}
