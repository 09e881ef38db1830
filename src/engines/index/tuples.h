// Turns tuples of indices, one for each of a tensor's first axes, into positions among those axes.
#pragma once

#include "engines/index/indices.h"

typedef struct oar_tuples {
    const void *data; // dense [count, width]
    void *positions;  // [count]
    oar_dtype dtype, position_dtype;
    int width;
    int64_t count, extents[OAR_MAX_RANK];
    const char *message;
} oar_tuples;

// Sets position `i`. Returns the first axis whose index is out of range, or else the width.
OAR_SHARED int oar_flatten_tuple(const oar_tuples *t, int64_t i) {
    uint64_t position = 0;
    int axis = 0;
    for (; axis < t->width; axis++) {
        const uint64_t extent = (uint64_t)t->extents[axis];
        const uint64_t index =
            oar_wrap_index(oar_load_index(t->data, t->dtype, i * t->width + axis), (int64_t)extent);
        if (index >= extent) {
            position = t->position_dtype == OAR_I32 ? INT32_MAX : INT64_MAX; // which is bad too
            break;
        }
        position = position * extent + index;
    }
    oar_store_index(t->positions, t->position_dtype, i, (int64_t)position);
    return axis;
}

typedef oar_status oar_flatten_fn(const oar_call *call, const oar_tuples *tuples);
oar_flatten_fn oar_flatten_cpu, oar_flatten_gpu;

// The last axis of the dense `index` holds tuples for the first axes of `x`. `positions` gets one
// axis.
static inline oar_status oar_positions_of(const oar_call *call, oar_flatten_fn *flatten,
                                          const oar_tensor *index, const oar_tensor *x,
                                          const char *message, oar_tensor *positions) {
    const int width = (int)index->shape[index->rank - 1];
    const int64_t count = oar_tensor_extent(index, 0, index->rank - 1);
    if (width == 1) {
        *positions = oar_tensor_view(oar_tensor_data(index), index->dtype, 1, &count);
        return OAR_OK;
    }
    OAR_TRY(oar_new_indices(call, count, oar_tensor_extent(x, 0, width), positions));
    oar_tuples tuples = {oar_tensor_data(index),
                         positions->data,
                         index->dtype,
                         positions->dtype,
                         width,
                         count,
                         {0},
                         message};
    memcpy(tuples.extents, x->shape, (size_t)width * sizeof *x->shape);
    return flatten(call, &tuples);
}
