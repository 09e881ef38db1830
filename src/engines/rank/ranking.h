// The one job of sort, argsort, topk and kthvalue, on every device: put each row of `x` in the
// stable order of key.h, and write out the elements of ranks [first, first + count).
#pragma once

#include "core/kernel.h"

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
