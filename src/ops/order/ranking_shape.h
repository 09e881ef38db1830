// Shape inference that the ordering operators share.
#pragma once

#include "engines/rank/ranking.h"
#include "ops/describe.h"

static inline oar_status oar_check_row_axis(const oar_tensor *x, int64_t axis) {
    if (x->rank == 0 && (axis == 0 || axis == -1))
        return OAR_OK;
    return oar_check_axis("axis", axis, x->rank);
}

static inline oar_status oar_check_k(const oar_tensor *x, int64_t axis, int64_t k, int64_t least) {
    OAR_TRY(oar_check_row_axis(x, axis));
    OAR_TRY(oar_check_range("k", k, least, INT64_MAX));
    if (k <= oar_row_length(x, axis))
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE,
                    "k is %" PRId64 ", but x has only %" PRId64 " elements along axis %" PRId64, k,
                    oar_row_length(x, axis), axis);
}

// Values and indices shaped as `x`, but with `extent` along `axis`, or without it unless `keep`.
static inline void oar_set_ranked_shapes(const oar_tensor *x, int64_t axis, int64_t extent,
                                         bool keep, oar_tensor *outputs) {
    int64_t shape[OAR_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < x->rank; i++) {
        if (i != oar_wrap_axis(axis, x->rank))
            shape[rank++] = x->shape[i];
        else if (keep)
            shape[rank++] = extent;
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, rank, shape);
    oar_tensor_set_shape(&outputs[1], OAR_I64, rank, shape);
}
