#include "indices_cases.h"

#include "math/scalar.h"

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
