#include "engines/copy/cpu/transposition.h"

void oar_group_offsets(const oar_axis_group groups[2], int side, int64_t count, int64_t *offsets) {
    const oar_axis_group *group = &groups[side];
    int64_t filled = 1;
    offsets[0] = 0;
    for (int a = 0; a < group->rank; a++) {
        const oar_copy_axis axis = group->axes[a];
        const int64_t end = oar_min_i64(filled * axis.extent, count);
        int64_t stride = side == OAR_SOURCE_GROUP ? axis.to : axis.from;
        // The table doubles with each turn: its second half is the first, moved on.
        for (; filled < end; stride *= 2) {
            const int64_t more = oar_min_i64(filled, end - filled);
            for (int64_t i = 0; i < more; i++)
                offsets[filled + i] = offsets[i] + stride;
            filled += more;
        }
    }
}
