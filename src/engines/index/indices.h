// What the indexing operators share in reading a tensor of indices.
#pragma once

#include "engines/copy/plan.h"
#include "engines/index/bounds.h"

// Points `*indices` at a dense tensor in which each axis that only repeats has extent 1. That is
// the tensor itself if it is dense already, and otherwise `*room`.
static inline oar_status oar_compact_indices(const oar_call *call, oar_relayout_fn relayout,
                                             const oar_tensor **indices, oar_tensor *room) {
    if (oar_tensor_is_dense(*indices))
        return OAR_OK;
    *room = **indices;
    *indices = room;
    for (int axis = 0; axis < room->rank; axis++)
        if (room->strides[axis] == 0)
            room->shape[axis] = 1;
    return oar_tensor_is_dense(room) ? OAR_OK : oar_make_dense(call, relayout, room, room);
}

// Negative indices count from the end of the axis.
static inline oar_index_list oar_list_of(const oar_tensor *dense, int64_t extent,
                                         const char *message) {
    const oar_index_list list = {
        oar_tensor_data(dense), dense->dtype, oar_tensor_count(dense), -extent, extent, message};
    return list;
}

// As an unsigned number the result is below `extent` only if the index is in range.
OAR_SHARED uint64_t oar_wrap_index(int64_t index, int64_t extent) {
    return (uint64_t)index + (index < 0 ? (uint64_t)extent : 0);
}
