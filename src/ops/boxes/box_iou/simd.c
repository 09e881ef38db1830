#include "simd.h"

#include "simd/box_rows.h"

#define LANE_TEMPLATE "ops/boxes/box_iou/panel_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_iou_fill_panels)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_iou_job *job = opaque;
    for (int64_t panel = begin / job->shape.rows; begin < end; panel++) {
        const int64_t first = begin - panel * job->shape.rows;
        const int64_t count = oar_min_i64(end - begin, job->shape.rows - first);
        if (job->args->out.output->dtype == OAR_F64)
            v_fill_panel_f64(job, panel, first, count);
        else
            v_fill_panel_f32(job, panel, first, count);
        begin += count;
    }
}
