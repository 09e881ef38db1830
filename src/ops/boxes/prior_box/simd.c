#include "simd.h"

#include "simd/box_rows.h"

#define LANE_TEMPLATE "ops/boxes/prior_box/place_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "ops/boxes/prior_box/line_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_place_priors)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_prior_job *job = opaque;
    if (job->args->box.output->dtype == OAR_F64)
        v_place_priors_f64(job, begin, end);
    else
        v_place_priors_f32(job, begin, end);
}
