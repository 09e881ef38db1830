#include "simd.h"

#include "simd/box_rows.h"

#define LANE_TEMPLATE "ops/boxes/box_clip/clip_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_clip_boxes)(const oar_box_clip_args *args, int64_t image, int64_t begin,
                                   int64_t end) {
    switch (args->input.tensor->dtype) {
    case OAR_F16: v_clip_boxes_f32(args, OAR_F16, image, begin, end); break;
    case OAR_BF16: v_clip_boxes_f32(args, OAR_BF16, image, begin, end); break;
    case OAR_F32: v_clip_boxes_f32(args, OAR_F32, image, begin, end); break;
    default: v_clip_boxes_f64(args, OAR_F64, image, begin, end); break;
    }
}
