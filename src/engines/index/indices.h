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

// The dense `index` as a tensor of `rank` that is long only on `axis`.
static inline oar_tensor oar_index_column(const oar_tensor *index, int rank, int axis) {
    oar_tensor column;
    column.data = index->data, column.offset = index->offset;
    column.place = index->place, column.dtype = index->dtype, column.rank = rank;
    for (int a = 0; a < rank; a++)
        column.shape[a] = column.strides[a] = 1;
    column.shape[axis] = oar_tensor_count(index);
    return column;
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

// Room in workspace for `count` indices into an axis of `extent` elements.
static inline oar_status oar_new_indices(const oar_call *call, int64_t count, int64_t extent,
                                         oar_tensor *indices) {
    *indices = oar_tensor_view(NULL, extent <= INT32_MAX ? OAR_I32 : OAR_I64, 1, &count);
    char *memory;
    OAR_WORKSPACE(call, memory, oar_tensor_bytes(indices));
    indices->data = memory;
    return OAR_OK;
}

OAR_SHARED void oar_store_index(void *data, oar_dtype dtype, int64_t i, int64_t index) {
    if (dtype == OAR_I32)
        ((int32_t *)data)[i] = (int32_t)index;
    else
        ((int64_t *)data)[i] = index;
}
