// The one problem behind gather and take_along_axis.
#pragma once

#include "engines/index/indices.h"

// One axis of the output. Strides in x are in bytes, and those in the indices in elements.
typedef struct oar_take_axis {
    int64_t extent, x_stride, index_stride;
} oar_take_axis;

// The dense output's item at a position is the one in x at that position plus `step` times the
// index there. Axes are merged, and the innermost comes first.
typedef struct oar_take {
    const char *x;
    char *out;
    oar_index_list indices;
    int64_t step, size; // in bytes
    int rank;
    uint8_t undefined;                    // see oar_undefined_byte
    oar_take_axis axes[OAR_MAX_RANK + 1]; // one more for the parts of a complex number
} oar_take;

// Every byte of what a bad index takes on a device that cannot refuse it: NaN in floats, else 0.
static inline uint8_t oar_undefined_byte(oar_dtype dtype) {
    return dtype == OAR_BOOL || OAR_DTYPE(dtype) & OAR_DTYPES_INTEGER ? 0 : 0xFF;
}

static inline void oar_take_start(oar_take *take, const oar_tensor *x, int axis,
                                  const oar_tensor *indices, const char *message,
                                  const oar_tensor *out) {
    take->x = (const char *)oar_tensor_data(x);
    take->out = (char *)oar_tensor_data(out);
    take->indices = oar_list_of(indices, x->shape[axis], message);
    take->size = oar_element_bytes(x->dtype);
    take->step = oar_broadcast_stride(x, axis) * take->size;
    take->rank = 0;
    take->undefined = oar_undefined_byte(x->dtype);
}

// Adds the next axis outwards. `x_stride` is in elements.
static inline void oar_take_add_axis(oar_take *take, int64_t extent, int64_t x_stride,
                                     int64_t index_stride) {
    const oar_take_axis axis = {extent, x_stride * take->size, index_stride};
    oar_take_axis *inner = &take->axes[take->rank > 0 ? take->rank - 1 : 0];
    if (take->rank > 0 && axis.x_stride == inner->x_stride * inner->extent &&
        index_stride == inner->index_stride * inner->extent)
        inner->extent *= extent;
    else if (extent > 1)
        take->axes[take->rank++] = axis;
}

static inline int64_t oar_take_count(const oar_take *take) {
    int64_t count = 1;
    for (int i = 0; i < take->rank; i++)
        count *= take->axes[i].extent;
    return count;
}

// The bytes that one index picks in one piece.
static inline int64_t oar_take_run_bytes(const oar_take *take) {
    const bool runs =
        take->rank > 0 && take->axes[0].index_stride == 0 && take->axes[0].x_stride == take->size;
    return runs ? take->axes[0].extent * take->size : take->size;
}

// Makes the items `size` bytes wide, which must divide the run.
static inline void oar_take_resize(oar_take *take, int64_t size) {
    if (size == take->size)
        return;
    take->axes[0].extent = take->axes[0].extent * take->size / size;
    take->axes[0].x_stride = take->size = size;
    if (take->axes[0].extent == 1)
        memmove(take->axes, take->axes + 1, (size_t)--take->rank * sizeof take->axes[0]);
}

// Both may change `take`.
oar_status oar_take_cpu(const oar_call *call, oar_take *take);
oar_status oar_take_gpu(const oar_call *call, oar_take *take);
