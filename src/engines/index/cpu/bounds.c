#include "engines/index/cpu/bounds.h"

#include "engines/index/cpu/bounds_simd.h"

enum { GRAIN = 65536 };

oar_status oar_cpu_check_indices(const oar_call *call, const oar_index_list *list) {
    oar_index_scan scan = {list, false};
    oar_parallel_for(call, list->count, GRAIN, OAR_SIMD_SELECT(call, oar_scan_indices), &scan);
    return atomic_load(&scan.failed) ? oar_check_each_index(call, list) : OAR_OK;
}

oar_status oar_cpu_refuse_indices(const oar_call *call, const oar_index_list *list) {
    OAR_TRY(oar_check_each_index(call, list));
    return call->host->fail(
        OAR_BAD_INDEX,
        "an index was out of range for an axis of length %lld, and changed during the call",
        (long long)list->extent);
}
