#include "simd.h"

#include "simd/box_rows.h"
#include "simd/compress.h"
#include "simd/log.h"
#include "simd/sigmoid.h"
#include "simd/transpose_lanes.h"

#define LANE_TEMPLATE "ops/heads/yolo_box/cell_tmpl.h"
#include "simd/for_vectors.h"

// A tile is sparse if no more than one cell in so many may pass.
enum { SPARSE_SHARE = 3, SPARSE_MOST = OAR_YOLO_BOX_TILE / SPARSE_SHARE };

typedef struct tile {
    int64_t image, anchor, first_cell, cells;
    int64_t entries; // the element of `x` with the first cell's first entry
    int64_t row;     // the first of the results
} tile;

static void clear_rows(const oar_tensor *result, const tile *t) {
    const int64_t row_bytes = result->shape[2] * oar_dtype_size(result->dtype);
    if (row_bytes > 0)
        memset((char *)oar_tensor_data(result) + t->row * row_bytes, 0,
               (size_t)(t->cells * row_bytes));
}

// Class scores decide nothing here, so they may take the fast sigmoid.
VEC_INLINE vf32 v_class_sigmoid_f32(vf32 t, oar_dtype dtype) {
    return v_fast_sigmoid_f32(t, dtype != OAR_F32);
}
VEC_INLINE vf64 v_class_sigmoid_f64(vf64 t, oar_dtype dtype) { return v_fast_sigmoid_f64(t); }

#define LANE_TEMPLATE "ops/heads/yolo_box/sparse_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "ops/heads/yolo_box/tile_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_yolo_decode_tiles)(void *opaque, int64_t begin, int64_t end,
                                          int32_t worker) {
    const oar_yolo_box_job *job = opaque;
    const oar_yolo_map *map = &job->map;
    for (int64_t i = begin; i < end; i++) {
        const int64_t plane = i / job->tiles_per_plane;
        tile t = {plane / map->anchors, plane % map->anchors,
                  i % job->tiles_per_plane * job->tile_cells};
        t.cells = oar_min_i64(map->plane - t.first_cell, job->tile_cells);
        t.entries = oar_yolo_entries_at(map, t.image, t.anchor) + t.first_cell;
        t.row = plane * map->plane + t.first_cell;
        switch (job->args->x.tensor->dtype) {
        case OAR_F16: v_decode_tile_f32(job, &t, OAR_F16); break;
        case OAR_BF16: v_decode_tile_f32(job, &t, OAR_BF16); break;
        case OAR_F32: v_decode_tile_f32(job, &t, OAR_F32); break;
        default: v_decode_tile_f64(job, &t, OAR_F64); break;
        }
    }
}
