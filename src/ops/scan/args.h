// What the family's kernels share on every device.
#pragma once

#include "engines/scan/scan.h"

#define OAR_FAMILY "ops/scan/operators.def"
#include "ops/structs.h"

typedef oar_cumsum_args oar_scan_args; // every OAR_RUNNING has the same parameters

#define OAR_SCAN_KERNEL(name, device, run)                                                         \
    {                                                                                              \
#name, #name "_" device, run, OAR_DTYPES_REAL | OAR_DTYPE(OAR_BOOL), OAR_STRIDED_ALL, 0,   \
            NULL, OAR_KERNEL_IN_PLACE                                                              \
    }

static inline oar_scan oar_scan_of(const oar_call *call) {
    const oar_scan_args *args = (const oar_scan_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    const oar_scan scan = {x, args->out.output,
                           args->axis.kind == OAR_ARG_ABSENT
                               ? OAR_SCAN_FLATTENED
                               : oar_wrap_axis(args->axis.integer, x->rank)};
    return scan;
}
