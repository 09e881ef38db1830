#include "engines/index/cpu/bounds_simd.h"

void OAR_SIMD_NAME(oar_scan_indices)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    oar_index_scan *scan = opaque;
    const oar_index_list list = *scan->list;
    // The sign bit of either difference shows an index outside the range.
    int64_t outside = 0;
    if (list.dtype == OAR_I64) {
        const uint64_t *indices = list.data, most = (uint64_t)list.extent - 1;
        for (int64_t i = begin; i < end; i++)
            outside |= (int64_t)((indices[i] - (uint64_t)list.least) | (most - indices[i]));
    } else {
        const int32_t *indices = list.data, least = (int32_t)oar_max_i64(list.least, INT32_MIN);
        const int32_t most = (int32_t)oar_min_i64(list.extent - 1, INT32_MAX);
        int32_t any = 0;
        for (int64_t i = begin; i < end; i++)
            any |= (indices[i] < least) | (indices[i] > most);
        outside = -any;
    }
    if (outside < 0)
        atomic_store_explicit(&scan->failed, true, memory_order_relaxed);
}
