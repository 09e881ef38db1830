// What the family's kernels share on every device.
#pragma once

#include "engines/scan/running_max.h"
#include "engines/scan/scan.h"

#define OAR_FAMILY "ops/scan/operators.def"
#include "ops/structs.h"

typedef oar_cumsum_args oar_scan_args; // every scan begins with the same parameters

// The row of a kernel that takes any strides, and works in place.
#define OAR_SCAN_KERNEL(name, device, run)                                                         \
    {                                                                                              \
#name, #name "_" device, run, OAR_DTYPES_SCANNED, OAR_STRIDED_ALL, 0, NULL,                \
            OAR_KERNEL_IN_PLACE                                                                    \
    }

static inline oar_scan oar_scan_of(const oar_call *call, bool multiplies) {
    const oar_scan_args *args = (const oar_scan_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    const oar_scan scan = {x, args->out.output,
                           args->axis.kind == OAR_ARG_ABSENT || x->rank == 0
                               ? OAR_SCAN_FLATTENED
                               : oar_wrap_axis(args->axis.integer, x->rank),
                           multiplies};
    return scan;
}

static inline oar_running_max oar_running_max_of(const oar_call *call) {
    const oar_tensor *indices = ((const oar_cummax_args *)call->args)->indices.output;
    const oar_scan scan = oar_scan_of(call, false);
    const oar_tensor *x = scan.x;
    const bool flattened = scan.axis == OAR_SCAN_FLATTENED;
    const oar_running_max job = {(const char *)oar_tensor_data(x),
                                 (char *)oar_tensor_data(scan.out),
                                 (char *)oar_tensor_data(indices),
                                 flattened ? 1 : oar_tensor_extent(x, 0, scan.axis),
                                 flattened ? oar_tensor_count(x) : x->shape[scan.axis],
                                 flattened ? 1 : oar_tensor_extent(x, scan.axis + 1, x->rank),
                                 x->dtype,
                                 indices->dtype};
    return job;
}
