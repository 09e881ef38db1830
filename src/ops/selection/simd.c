#include "ops/selection/simd.h"

#include "simd/vec.h"

VEC_INLINE void unravel(const oar_compact_batch *batch, const oar_unraveller *restrict u,
                        bool small, int rank) {
    int64_t *restrict row = u->indices + batch->row * rank;
    for (int64_t i = 0, count = batch->count, first = batch->first; i < count; i++, row += rank) {
        int64_t position = first + batch->offsets[i];
        for (int axis = rank - 1; axis > 0; axis--)
            row[axis] = oar_unravel_axis(u, small, axis, &position);
        row[0] = position;
    }
}

void OAR_SIMD_NAME(oar_unravel)(const oar_compact_batch *batch, const void *user) {
    const oar_unraveller *u = user;
    switch (u->small || u->rank < 2 ? u->rank : OAR_MAX_RANK) {
    case 0: break;
    case 1: unravel(batch, u, true, 1); break;
    case 2: unravel(batch, u, true, 2); break;
    case 3: unravel(batch, u, true, 3); break;
    default: unravel(batch, u, u->small, u->rank); break;
    }
}
