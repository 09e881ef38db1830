#include "simd.h"

static oar_status run(const oar_call *call) {
    const oar_yolo_box_head_args *args = (const void *)call->args;
    const oar_yolo_period period = oar_yolo_period_of(args);
    const oar_map_leaf leaf = {OAR_SIMD_SELECT(call, oar_yolo_activate),
                               &period,
                               {period.dtype, period.dtype},
                               .grain = 16384};
    return oar_map_cpu(call, &(oar_map){args->out.output, 1, {args->x}}, &leaf);
}

const oar_kernel oar_yolo_box_head_cpu_kernels[] = {
    {"yolo_box_head", "yolo_box_head_simd", run, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_yolo_box_head_args, x)},
    {0},
};
