// The one job of sort, argsort, topk and kthvalue, on every device: put each row of `x` in the
// stable order of key.h, and write out the elements of ranks [first, first + count).
#pragma once

#include "engines/iterate/iterate.h"

// `x` has the shape [outer, length, inner], and the outputs, which are dense, [outer, count,
// inner].
typedef struct oar_ranking {
    const oar_tensor *x;
    int axis; // 0 where `x` has rank 0
    int64_t outer, length, inner;
    int64_t first, count;
    bool descending;
    void *values;     // NULL if not wanted
    int64_t *indices; // NULL if not wanted
} oar_ranking;

// A tensor of rank 0 is one row of one element.
static inline int64_t oar_row_length(const oar_tensor *x, int64_t axis) {
    return x->rank ? x->shape[oar_wrap_axis(axis, x->rank)] : 1;
}

// All ranks of every row. Either output may be NULL.
static inline oar_ranking oar_ranking_of(const oar_tensor *x, int64_t axis, bool descending,
                                         const oar_tensor *values, const oar_tensor *indices) {
    oar_ranking ranking;
    ranking.x = x;
    ranking.axis = x->rank ? oar_wrap_axis(axis, x->rank) : 0;
    ranking.outer = oar_tensor_extent(x, 0, ranking.axis);
    ranking.length = ranking.count = oar_row_length(x, axis);
    ranking.inner = oar_tensor_extent(x, ranking.axis + 1, x->rank);
    ranking.first = 0;
    ranking.descending = descending;
    ranking.values = values ? oar_tensor_data(values) : NULL;
    ranking.indices = indices ? (int64_t *)oar_tensor_data(indices) : NULL;
    return ranking;
}

// The merged axes along which rows lie. Its operands are `x` and an output, and as the two outputs
// differ in dtype, its strides count elements.
static inline void oar_ranking_rows(const oar_ranking *ranking, oar_iteration *rows) {
    const oar_tensor *x = ranking->x;
    oar_iteration_begin(rows, x->rank, x->shape);
    rows->operands = 2;
    int64_t out_stride = 1;
    for (int a = 0, i = x->rank - 1; i >= 0; a++, i--) {
        rows->axes[a].strides[0] = x->strides[i];
        rows->axes[a].strides[1] = out_stride;
        out_stride *= i == ranking->axis ? ranking->count : x->shape[i];
    }
    if (x->rank > 0)
        oar_iteration_remove(rows, x->rank - 1 - ranking->axis);
    oar_iteration_merge(rows);
}
