#include "math/sigmoid_floor.h"
#include "simd.h"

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
