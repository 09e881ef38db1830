#include "simd.h"

#define LANE_TEMPLATE "ops/proposals/distribute_fpn_proposals/level_tmpl.h"
#include "simd/for_vectors.h"

// Up to LANES32 boxes.
VEC_INLINE void classify_vector(const oar_fpn_levels *levels, const char *boxes, oar_dtype dtype,
                                int count, int32_t *found) {
    vi32 parts[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const int items = (int)oar_min_i64(4 * count - i * LANES32, LANES32);
        parts[i] = items > 0 ? (vi32)v_load_as_f32(boxes + i * LANES32 * oar_dtype_size(dtype),
                                                   dtype, items)
                             : v_splat_i32(0);
    }
    // Each pair of vectors gives the (width, height) of half of the boxes.
    const vi32 lanes = v_iota_i32(), corners = lanes * 2 - (lanes & 1);
    vi32 sizes[2];
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++)
        sizes[i] = (vi32)((vf32)v_lookup_i32(parts[2 * i], parts[2 * i + 1], corners + 2) -
                          (vf32)v_lookup_i32(parts[2 * i], parts[2 * i + 1], corners));
    const vf32 level = v_fpn_level_f32(levels, (vf32)v_lookup_i32(sizes[0], sizes[1], lanes * 2),
                                       (vf32)v_lookup_i32(sizes[0], sizes[1], lanes * 2 + 1));
    const vu8 result = (vu8) __builtin_convertvector(level, vi32);
    count == LANES32 ? v_store(found, result) : v_store_part(found, count * 4, result);
}

void OAR_SIMD_NAME(oar_fpn_classify)(const oar_fpn_levels *levels, const char *boxes,
                                     oar_dtype dtype, int64_t count, int32_t *found) {
    const int64_t box_bytes = 4 * oar_dtype_size(dtype);
    int64_t i = 0;
    for (; dtype == OAR_F64 && i < count; i++) {
        const double *box = (const double *)boxes + 4 * i;
        found[i] = (int32_t)oar_fpn_level_f64(levels, box[2] - box[0], box[3] - box[1]);
    }
    for (; dtype == OAR_F32 && i + LANES32 <= count; i += LANES32)
        classify_vector(levels, boxes + i * box_bytes, OAR_F32, LANES32, found + i);
    for (; i < count; i += LANES32)
        classify_vector(levels, boxes + i * box_bytes, dtype, (int)oar_min_i64(count - i, LANES32),
                        found + i);
}
