#include "ops/boxes/args.h"
#include "ops/describe.h"
#include "simd.h"

oar_status oar_box_iou_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_box_iou_args *args = (const void *)list;
    const oar_tensor *first = args->boxes1.tensor, *second = args->boxes2.tensor;
    const int rank = first->rank;
    if (rank < 2 || first->shape[rank - 1] != 4)
        return oar_fail(OAR_BAD_VALUE, "boxes1 must have shape [..., N, 4], not %s",
                        oar_format_shape(first).text);
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, first->shape, (size_t)rank * sizeof *shape);
    shape[rank - 2] = OAR_ANY_EXTENT;
    OAR_TRY(oar_check_shape("boxes2", second, rank, shape));
    shape[rank - 2] = first->shape[rank - 2];
    shape[rank - 1] = second->shape[rank - 2];
    oar_tensor_set_shape(&outputs[0], first->dtype == OAR_F64 ? OAR_F64 : OAR_F32, rank, shape);
    return OAR_OK;
}

enum { PAIRS_PER_GRAIN = 65536, ROW_COST = 32 }; // starting a row takes as long as ROW_COST pairs

static oar_status run(const oar_call *call) {
    const oar_box_iou_args *args = (const void *)call->args;
    const oar_iou_shape shape = oar_iou_shape_of(args);
    oar_iou_job job = {args, shape, oar_ceil_div(shape.columns, OAR_IOU_PANEL)};
    oar_parallel_for(call, shape.matrices * job.panels * shape.rows,
                     PAIRS_PER_GRAIN / (shape.columns / job.panels + ROW_COST),
                     OAR_SIMD_SELECT(call, oar_iou_fill_panels), &job);
    return OAR_OK;
}

const oar_kernel oar_box_iou_cpu_kernels[] = {
    {"box_iou", "box_iou_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
