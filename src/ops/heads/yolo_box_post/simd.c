#include "simd.h"

#include "math/scalar.h"
#include "simd/box_columns.h"

#define LANE_TEMPLATE "ops/heads/yolo_box_post/tile_tmpl.h"
#include "simd/for_vectors.h"

int64_t OAR_SIMD_NAME(oar_yolo_find_candidates)(const oar_yolo_box_post_args *args, int64_t image,
                                                const oar_yolo_tile *tile,
                                                const oar_yolo_candidates *candidates,
                                                int64_t slot) {
    if (args->boxes0.tensor->dtype == OAR_F64)
        return v_find_candidates_f64(args, image, tile, candidates, slot);
    return v_find_candidates_f32(args, image, tile, candidates, slot);
}
