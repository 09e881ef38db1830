#include "simd.h"

#include "simd/box_columns.h"

#define LANE_TEMPLATE "ops/suppression/matrix_nms/decay_tmpl.h"
#include "simd/for_vectors.h"

int64_t OAR_SIMD_NAME(oar_matrix_decay)(const oar_call *call, const void *opaque,
                                        const oar_boxes *boxes, int64_t *indices, void *scores,
                                        int64_t count, void *scratch) {
    const oar_matrix_settings *settings = opaque;
    if (settings->dtype == OAR_F64)
        return v_decay_class_f64(settings, boxes, indices, scores, count, scratch);
    return v_decay_class_f32(settings, boxes, indices, scores, count, scratch);
}
