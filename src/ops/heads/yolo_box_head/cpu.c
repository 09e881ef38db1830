#include "cpu/device.h"
#include "simd.h"

enum { GRAIN = 16384 };

static oar_status run(const oar_call *call) {
    const oar_yolo_box_head_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    // Straightening x in the output needs no workspace.
    if (!oar_tensor_is_dense(x)) {
        OAR_TRY(oar_cpu_relayout(call, x, out));
        x = out;
    }
    oar_yolo_job job = {oar_tensor_data(x), oar_tensor_data(out), x->dtype,
                        oar_yolo_period_of(args)};
    oar_parallel_for(call, oar_tensor_count(x), GRAIN, OAR_SIMD_SELECT(call, oar_yolo_activate),
                     &job);
    return OAR_OK;
}

const oar_kernel oar_yolo_box_head_cpu_kernels[] = {
    {"yolo_box_head", "yolo_box_head_simd", run, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_yolo_box_head_args, x)},
    {0},
};
