#include "args.h"
#include "math/sigmoid_floor.h"
#include "ops/describe.h"
#include "simd.h"

static oar_status check_attributes(const oar_yolo_box_args *args) {
    const int32_t values = args->anchors.count;
    if (values == 0 || values % 2 != 0 || values > 2 * OAR_YOLO_BOX_MOST_ANCHORS)
        return oar_fail(OAR_BAD_VALUE,
                        "anchors has %d values; it needs 1 to %d (width, height) pairs", values,
                        OAR_YOLO_BOX_MOST_ANCHORS);
    OAR_TRY(oar_check_range("class_num", args->class_num.integer, 0, INT32_MAX));
    OAR_TRY(oar_check_not_nan("conf_thresh", args->conf_thresh.real));
    OAR_TRY(oar_check_range("downsample_ratio", args->downsample_ratio.integer, 1, INT32_MAX));
    OAR_TRY(oar_check_not_nan("scale_x_y", args->scale_x_y.real));
    const double factor = oar_yolo_iou_factor(args);
    if (factor >= 0 && factor <= 1)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "iou_aware_factor is %g; it must be from 0 to 1", factor);
}

oar_status oar_yolo_box_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_yolo_box_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(check_attributes(args));
    const int64_t anchors = args->anchors.count / 2, classes = args->class_num.integer;
    const int64_t channels = anchors * (5 + classes + args->iou_aware.integer);
    OAR_TRY(oar_check_shape("x", x,
                            OAR_SHAPE(OAR_ANY_EXTENT, channels, OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_shape("img_size", args->img_size.tensor, OAR_SHAPE(x->shape[0], 2)));
    OAR_TRY(oar_check_map_sides("x", x));
    const int64_t rows = anchors * x->shape[2] * x->shape[3];
    oar_tensor_set_shape(&outputs[0], x->dtype, OAR_SHAPE(x->shape[0], rows, 4));
    oar_tensor_set_shape(&outputs[1], x->dtype, OAR_SHAPE(x->shape[0], rows, classes));
    return OAR_OK;
}

enum { ELEMENTS_PER_TILE = 16384, ELEMENTS_PER_GRAIN = 49152, CELL_COST = 12, VECTOR_CELLS = 16 };

static oar_status run(const oar_call *call) {
    const oar_yolo_box_args *args = (const void *)call->args;
    oar_yolo_box_job job = {args, oar_yolo_map_of(args)};
    job.floor = oar_sigmoid_floor((float)args->conf_thresh.real);
    const int64_t cost = CELL_COST + job.map.classes;
    job.tile_cells =
        oar_min_i64(oar_round_up(ELEMENTS_PER_TILE / cost + 1, VECTOR_CELLS), OAR_YOLO_BOX_TILE);
    job.tiles_per_plane = oar_ceil_div(job.map.plane, job.tile_cells);
    oar_parallel_for(call, args->x.tensor->shape[0] * job.map.anchors * job.tiles_per_plane,
                     oar_ceil_div(ELEMENTS_PER_GRAIN, job.map.plane / job.tiles_per_plane * cost),
                     OAR_SIMD_SELECT(call, oar_yolo_decode_tiles), &job);
    return OAR_OK;
}

const oar_kernel oar_yolo_box_cpu_kernels[] = {
    {"yolo_box", "yolo_box_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
