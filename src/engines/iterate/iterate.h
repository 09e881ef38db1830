// One loop nest over several strided, broadcast operands, for every device. An engine describes its
// tensors here, and gets back the fewest axes that reach all their elements.
#pragma once

#include "core/kernel.h"

enum { OAR_MOST_OPERANDS = 4 };

typedef struct oar_axis {
    int64_t extent;
    int64_t strides[OAR_MOST_OPERANDS]; // in bytes; 0 where an operand is broadcast
} oar_axis;

typedef struct oar_iteration {
    int operands, rank;
    char *data[OAR_MOST_OPERANDS];
    oar_axis axes[OAR_MAX_RANK + 1]; // innermost first; the spare is for an engine to add
} oar_iteration;

// Of a dtype that the call path has checked.
static inline int oar_element_bytes(oar_dtype dtype) {
    const int bytes = oar_dtype_size(dtype);
    if (bytes < 1)
        __builtin_unreachable();
    return bytes;
}

static inline int64_t oar_abs_i64(int64_t x) { return x < 0 ? -x : x; }

// Starts with no operands. Axis i of `shape` is axes[rank - 1 - i] until axes are moved.
static inline void oar_iteration_begin(oar_iteration *it, int rank, const int64_t *shape) {
    it->operands = 0;
    it->rank = rank;
    for (int a = 0; a < rank; a++) {
        const oar_axis axis = {shape[rank - 1 - a], {0}};
        it->axes[a] = axis;
    }
}

// Adds a tensor that broadcasts to the shape. NULL adds an operand that has no memory.
static inline void oar_iteration_add(oar_iteration *it, const oar_tensor *tensor) {
    const int operand = it->operands++;
    it->data[operand] = tensor ? (char *)oar_tensor_data(tensor) : NULL;
    for (int a = 0; tensor && a < tensor->rank; a++) {
        const int own = tensor->rank - 1 - a;
        if (tensor->shape[own] > 1)
            it->axes[a].strides[operand] = tensor->strides[own] * oar_element_bytes(tensor->dtype);
    }
}

// Takes out an axis that the engine walks itself, such as that of a scan.
static inline oar_axis oar_iteration_remove(oar_iteration *it, int a) {
    const oar_axis removed = it->axes[a];
    for (it->rank--; a < it->rank; a++)
        it->axes[a] = it->axes[a + 1];
    return removed;
}

// Walks an axis from its other end.
static inline void oar_iteration_turn(oar_iteration *it, oar_axis *axis) {
    for (int operand = 0; operand < it->operands; operand++) {
        if (axis->strides[operand] != 0)
            it->data[operand] += (axis->extent - 1) * axis->strides[operand];
        axis->strides[operand] = -axis->strides[operand];
    }
}

// Puts the axes in the order of one operand's memory. Those along which it is broadcast go outside.
static inline void oar_iteration_sort(oar_iteration *it, int operand) {
    for (int next = 1; next < it->rank; next++) {
        const oar_axis axis = it->axes[next];
        const int64_t step = oar_abs_i64(axis.strides[operand]);
        int a = next;
        for (; a > 0 && step != 0; a--) {
            const int64_t inner_step = oar_abs_i64(it->axes[a - 1].strides[operand]);
            if (inner_step != 0 && inner_step <= step)
                break;
            it->axes[a] = it->axes[a - 1];
        }
        it->axes[a] = axis;
    }
}

// Drops the axes of extent 1, and joins neighbours that continue each other in every operand. One
// axis always remains.
static inline void oar_iteration_merge(oar_iteration *it) {
    int kept = 0;
    for (int a = 0; a < it->rank; a++) {
        if (it->axes[a].extent == 1)
            continue;
        oar_axis *inner = &it->axes[kept > 0 ? kept - 1 : 0];
        bool continues = kept > 0;
        for (int operand = 0; continues && operand < it->operands; operand++)
            continues = it->axes[a].strides[operand] == inner->strides[operand] * inner->extent;
        if (continues)
            inner->extent *= it->axes[a].extent;
        else
            it->axes[kept++] = it->axes[a];
    }
    const oar_axis single = {1, {0}};
    if (kept == 0)
        it->axes[kept++] = single;
    it->rank = kept;
}

static inline int64_t oar_iteration_count(const oar_iteration *it) {
    int64_t count = 1;
    for (int a = 0; a < it->rank; a++)
        count *= it->axes[a].extent;
    return count;
}

// Whether an operand's elements of `size` bytes follow each other along the first `rank` axes.
static inline bool oar_iteration_is_dense(const oar_iteration *it, int operand, int rank,
                                          int64_t size) {
    for (int a = 0; a < rank; size *= it->axes[a++].extent)
        if (it->axes[a].extent > 1 && it->axes[a].strides[operand] != size)
            return false;
    return true;
}

// The first `rank` axes of an operand, as a tensor on the call's place.
static inline oar_tensor oar_iteration_view(const oar_call *call, const oar_iteration *it,
                                            int operand, int rank, oar_dtype dtype) {
    oar_tensor view = {it->data[operand], 0, call->place, dtype, rank, {0}, {0}};
    for (int a = 0; a < rank; a++) {
        view.shape[rank - 1 - a] = it->axes[a].extent;
        view.strides[rank - 1 - a] = it->axes[a].strides[operand] / oar_element_bytes(dtype);
    }
    return view;
}

// A position in an iteration, for a CPU thread that walks a range of them.
typedef struct oar_cursor {
    int64_t indices[OAR_MAX_RANK + 1];
    char *data[OAR_MOST_OPERANDS];
} oar_cursor;

static inline void oar_cursor_move(oar_cursor *cursor, const oar_axis *axis, int64_t steps) {
    for (int operand = 0; operand < OAR_MOST_OPERANDS; operand++)
        cursor->data[operand] =
            (char *)((uintptr_t)cursor->data[operand] + steps * axis->strides[operand]);
}

static inline void oar_cursor_seek(oar_cursor *cursor, const oar_iteration *it, int64_t position) {
    for (int operand = 0; operand < OAR_MOST_OPERANDS; operand++)
        cursor->data[operand] = operand < it->operands ? it->data[operand] : NULL;
    cursor->indices[0] = 0;
    for (int a = 0; a < it->rank; position /= it->axes[a++].extent) {
        cursor->indices[a] = position % it->axes[a].extent;
        oar_cursor_move(cursor, &it->axes[a], cursor->indices[a]);
    }
}

static inline void oar_cursor_next(oar_cursor *cursor, const oar_iteration *it) {
    for (int a = 0; a < it->rank; a++) {
        const bool wraps = ++cursor->indices[a] == it->axes[a].extent;
        oar_cursor_move(cursor, &it->axes[a], wraps ? 1 - it->axes[a].extent : 1);
        if (!wraps)
            return;
        cursor->indices[a] = 0;
    }
}
