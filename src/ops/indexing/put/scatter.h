// The one problem behind put_along_axis, index_add and scatter_nd_add. plan.h says how it is
// solved.
#pragma once

#include "engines/index/indices.h"
#include "ops/number.h"

// What becomes of the values that meet in one element.
typedef enum oar_put_reduce {
    OAR_PUT_ASSIGN,
    OAR_PUT_ADD,
    OAR_PUT_MUL,
    OAR_PUT_MIN,
    OAR_PUT_MAX,
    OAR_PUT_MEAN
} oar_put_reduce;

// As the arguments of put_along_axis. `out` is dense, and may be `arr`.
typedef struct oar_scatter {
    const oar_tensor *arr, *indices, *out;
    oar_arg values; // a tensor or a number
    int axis;
    oar_put_reduce reduce;
    bool include_self, broadcast;
    const char *message; // for a bad index
} oar_scatter;

// The shape to which indices and values are broadcast.
static inline void oar_scatter_shape(const oar_scatter *s, int64_t *shape) {
    for (int i = 0; i < s->arr->rank; i++)
        shape[i] = (s->broadcast && i != s->axis ? s->arr : s->indices)->shape[i];
}

typedef oar_status oar_scatter_fn(const oar_call *call, const oar_scatter *s);
oar_scatter_fn oar_scatter_cpu, oar_scatter_gpu;
