#include "engines/scan/gpu/running_max.cuh"
#include "engines/scan/gpu/scan.cuh"

#include "ops/scan/args.h"

namespace {

template <bool Multiplies>
oar_status run_scan(const oar_call *call) {
    return gpu::scan::run(call, oar_scan_of(call, Multiplies));
}

oar_status run_cummax(const oar_call *call) {
    return gpu::scan::running_max(call, oar_running_max_of(call));
}

} // namespace

OAR_GPU_KERNELS(cumsum) = {OAR_SCAN_KERNEL(cumsum, "gpu", run_scan<false>), {}};
OAR_GPU_KERNELS(cumprod) = {OAR_SCAN_KERNEL(cumprod, "gpu", run_scan<true>), {}};
OAR_GPU_KERNELS(cummax) = {{"cummax", "cummax_gpu", run_cummax, OAR_DTYPES_SCANNED}, {}};
