// Copies of the small inputs that a CPU kernel reads more than once. Another thread may rewrite the
// originals, and a later pass must find what an earlier one made room for.
#pragma once

#include "ops/roi/args.h"

static inline oar_status oar_snapshot(const oar_call *call, const void **data, int64_t bytes) {
    if (!*data || bytes == 0)
        return OAR_OK;
    char *copy;
    OAR_WORKSPACE(call, copy, bytes);
    *data = memcpy(copy, *data, (size_t)bytes);
    return OAR_OK;
}

static inline oar_status oar_counts_snapshot(const oar_call *call, oar_counts *counts) {
    return oar_snapshot(call, &counts->data, counts->images * oar_dtype_size(counts->dtype));
}

// Of the boxes and their counts.
static inline oar_status oar_roi_snapshot(const oar_call *call, oar_roi_pooling *pooling) {
    const int64_t coordinates = pooling->counts.rows * (pooling->counts.mixed ? 5 : 4);
    OAR_TRY(oar_snapshot(call, &pooling->boxes, coordinates * oar_dtype_size(pooling->box_dtype)));
    return oar_counts_snapshot(call, &pooling->counts);
}
