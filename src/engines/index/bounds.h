// Checking indices that are held in a tensor.
#pragma once

#include "core/kernel.h"
#include "math/scalar.h"

// Takes the index and the extent.
#define OAR_BAD_INDEX_MESSAGE(name)                                                                \
    name " holds %lld, which is out of range for an axis of length %lld"

// Dense indices, each of which must be in [least, extent).
typedef struct oar_index_list {
    const void *data;
    oar_dtype dtype;
    int64_t count, least, extent;
    const char *message;
} oar_index_list;

OAR_SHARED bool oar_index_fits(int64_t index, int64_t least, int64_t extent) {
    return (uint64_t)index - (uint64_t)least < (uint64_t)(extent - least);
}

// Fails on the first bad index of a list in host memory.
static inline oar_status oar_check_each_index(const oar_call *call, const oar_index_list *list) {
    for (int64_t i = 0; i < list->count; i++) {
        const int64_t index = oar_load_index(list->data, list->dtype, i);
        if (!oar_index_fits(index, list->least, list->extent))
            return call->host->fail(OAR_BAD_INDEX, list->message, (long long)index,
                                    (long long)list->extent);
    }
    return OAR_OK;
}

// The same, at the speed of memory.
oar_status oar_cpu_check_indices(const oar_call *call, const oar_index_list *list);
