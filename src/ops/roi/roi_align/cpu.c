#include "ops/roi/pooling_cpu.h"

static oar_status run(const oar_call *call) {
    oar_roi_pooling pooling = oar_roi_align_pooling(call);
    return oar_roi_pool_on_cpu(call, &pooling);
}

const oar_kernel oar_roi_align_cpu_kernels[] = {
    {"roi_align", "roi_align_simd", run, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_roi_align_args, x) | OAR_STRIDED(oar_roi_align_args, out)},
    {0},
};
