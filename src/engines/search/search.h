// The one problem behind searchsorted and bucketize. The general way halves each row where it lies.
//
// Routes on the CPU:
//   search.registers  a short row is compared with many queries at once
//   search.tree       many queries share a tree of cache lines (tree.h)
//   search.keys       the tree's row is first converted to integer keys
//   search.own_trees  each thread builds the trees of its rows
//   search.nearby     a block of close queries searches only its part of the row
//   search.bytes      8-bit queries look their answers up
// On a GPU:
//   search.copies     rows with few queries are halved in shared memory
//   search.batches    a thread does that for four queries at once
//   search.tree       the top of a tree is in shared memory
//   search.stored     its lower levels are in workspace
//   search.sectors    the last steps read whole sectors of the row
//   search.nearby     a warp's ascending queries go through the top once
#pragma once

#include "engines/index/bounds.h"
#include "engines/iterate/stride.h"
#include "engines/search/tree.h"

// All but the table is dense.
typedef struct oar_search {
    const char *table, *values;
    const void *sorter; // or NULL
    void *out;
    int64_t rows, length;
    int64_t queries;            // per row
    int64_t row_stride, stride; // of the table, in elements
    oar_dtype table_dtype, value_dtype, sorter_dtype;
    int table_size, value_size; // of an element, in bytes
    bool right, out_int32;
} oar_search;

// One stride must lead from each row of `table` to the next.
static inline oar_search oar_search_of(const oar_tensor *table, const oar_tensor *values,
                                       const oar_tensor *sorter, bool right,
                                       const oar_tensor *out) {
    oar_search s;
    s.table = (const char *)oar_tensor_data(table);
    s.values = (const char *)oar_tensor_data(values);
    s.sorter = sorter && oar_tensor_count(sorter) > 0 ? oar_tensor_data(sorter) : NULL;
    s.out = oar_tensor_data(out);
    s.rows = oar_tensor_extent(table, 0, table->rank - 1);
    s.length = table->shape[table->rank - 1];
    s.queries = oar_tensor_extent(values, table->rank - 1, values->rank);
    oar_single_stride(table, 0, table->rank - 1, &s.row_stride);
    s.stride = s.length > 1 ? table->strides[table->rank - 1] : 1;
    s.table_dtype = table->dtype;
    s.value_dtype = values->dtype;
    s.sorter_dtype = sorter ? sorter->dtype : OAR_DTYPE_NONE;
    s.table_size = oar_dtype_size(table->dtype);
    s.value_size = oar_dtype_size(values->dtype);
    s.right = right;
    s.out_int32 = out->dtype == OAR_I32;
    return s;
}

static inline oar_index_list oar_sorter_list(const oar_search *s) {
    const oar_index_list list = {s->sorter, s->sorter_dtype, s->sorter ? s->rows * s->length : 0,
                                 0,         s->length,       OAR_BAD_INDEX_MESSAGE("sorter")};
    return list;
}

// The sorter has been checked, but may have changed since.
OAR_SHARED int64_t oar_sorter_at(const void *sorter, oar_dtype dtype, int64_t i, int64_t length) {
    const uint64_t index = (uint64_t)oar_load_index(sorter, dtype, i), last = (uint64_t)length - 1;
    return (int64_t)(index < last ? index : last);
}

// Whether neighbours in the order are neighbours in memory.
OAR_SHARED bool oar_search_is_contiguous(const oar_search *s) {
    return s->stride == 1 && !s->sorter;
}

// The elements by which every row starts after a multiple of `alignment` bytes; -1 if rows differ.
static inline int oar_search_skew(const oar_search *s, int alignment) {
    if (!oar_search_is_contiguous(s) || s->row_stride * s->table_size % alignment != 0)
        return -1;
    return (int)((uintptr_t)s->table % (uintptr_t)alignment) / s->table_size;
}

oar_status oar_search_cpu(const oar_call *call, const oar_search *search);
oar_status oar_search_gpu(const oar_call *call, const oar_search *search);
