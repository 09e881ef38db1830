// The one problem behind the operators that take. The general way reads an index for each item.
//
// Routes on the CPU, where puts share the last three (cpu/walk.h):
//   take.runs       an index picks a long run, which is copied whole
//   take.pack       a strided x is first copied so that it has such runs
//   take.weave      the same few columns of many short rows are a weave
//   index.turn      a long axis goes inside a short one
//   index.sweep     memory that is densely picked is prefetched in order
//   index.announce  distant picks are prefetched one by one
// On a GPU:
//   take.two_axes   a kernel with one division fewer
//   take.tiles      long lines with many picks are held in shared memory
//   index.recheck   each block checks a short list of indices, which saves a launch
#pragma once

#include "engines/index/indices.h"

enum { OAR_PICKED, OAR_INDEX }; // the operands: x, without its indexed axis, and the indices

// The dense output's item at a position is the one in x at that position plus `step` times the
// index there.
typedef struct oar_take {
    oar_iteration it; // in the output's order
    char *out;
    oar_index_list indices;
    int64_t step, size; // in bytes
    uint8_t undefined;  // see oar_undefined_byte
} oar_take;

// Every byte of what a bad index takes on a device that cannot refuse it: NaN in floats, else 0.
static inline uint8_t oar_undefined_byte(oar_dtype dtype) {
    return dtype == OAR_BOOL || OAR_DTYPE(dtype) & OAR_DTYPES_INTEGER ? 0 : 0xFF;
}

// `indices` is dense, and it and x broadcast to `shape` on every axis but `axis`.
static inline void oar_take_make(oar_take *take, const oar_tensor *x, int axis,
                                 const oar_tensor *indices, const char *message,
                                 const int64_t *shape, void *out) {
    oar_iteration_begin(&take->it, x->rank, shape);
    oar_iteration_add(&take->it, x);
    oar_iteration_add(&take->it, indices);
    take->it.axes[x->rank - 1 - axis].strides[OAR_PICKED] = 0;
    oar_iteration_merge(&take->it);
    take->out = (char *)out;
    take->indices = oar_list_of(indices, x->shape[axis], message);
    take->size = oar_element_bytes(x->dtype);
    take->step = x->shape[axis] > 1 ? x->strides[axis] * take->size : 0;
    take->undefined = oar_undefined_byte(x->dtype);
}

// Takes the slices of `x` along `axis` that the dense `index` names.
static inline void oar_take_slices(oar_take *take, const oar_tensor *x, int axis,
                                   const oar_tensor *index, const char *message, void *out) {
    const oar_tensor column = oar_index_column(index, x->rank, axis);
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    shape[axis] = column.shape[axis];
    oar_take_make(take, x, axis, &column, message, shape, out);
}

// The bytes that one index picks in one piece.
static inline int64_t oar_take_run_bytes(const oar_take *take) {
    const oar_axis *first = &take->it.axes[0];
    const bool runs = first->strides[OAR_INDEX] == 0 && first->strides[OAR_PICKED] == take->size;
    return runs ? first->extent * take->size : take->size;
}

// Makes the items `size` bytes wide, which must divide the run.
static inline void oar_take_resize(oar_take *take, int64_t size) {
    if (size == take->size)
        return;
    oar_axis *first = &take->it.axes[0];
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no run is empty
    first->extent = first->extent * take->size / size;
    first->strides[OAR_PICKED] = take->size = size;
    oar_iteration_merge(&take->it);
}

// Both may change `take`.
oar_status oar_take_cpu(const oar_call *call, oar_take *take);
oar_status oar_take_gpu(const oar_call *call, oar_take *take);
