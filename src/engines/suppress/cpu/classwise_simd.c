#include "engines/suppress/cpu/classwise_simd.h"

#include "simd/box_columns.h"
#include "simd/compress.h"

enum { BLOCK = 4096, LINE = 64, PREFETCH_BYTES = 4096 };

#define LANE_TEMPLATE "engines/suppress/cpu/classwise_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_mark_passing)(const oar_scores *scores, int classes, oar_marks *marks) {
    if (scores->dtype == OAR_F64)
        v_mark_passing_f64(*scores, OAR_F64, classes, marks);
    else if (scores->dtype == OAR_F32 && classes == OAR_MARKED_CLASSES)
        v_mark_passing_f32(*scores, OAR_F32, OAR_MARKED_CLASSES, marks);
    else
        v_mark_passing_f32(*scores, scores->dtype, classes, marks);
}

int64_t OAR_SIMD_NAME(oar_pack_passing)(const oar_scores *scores, const oar_marks *marks, int bit,
                                        void *values, int32_t *indices) {
    if (scores->stride != 1)
        return scores->dtype == OAR_F64 ? v_pack_marked_f64(*scores, *marks, bit, values, indices)
                                        : v_pack_marked_f32(*scores, *marks, bit, values, indices);
    switch (scores->dtype) {
    case OAR_F16: return v_pack_passing_f32(*scores, OAR_F16, values, indices);
    case OAR_BF16: return v_pack_passing_f32(*scores, OAR_BF16, values, indices);
    case OAR_F32: return v_pack_passing_f32(*scores, OAR_F32, values, indices);
    default: return v_pack_passing_f64(*scores, OAR_F64, values, indices);
    }
}
