#include "simd.h"

#include "math/scalar.h"
#include "simd/box_columns.h"

// Candidates are gathered this many at a time, so that their cache misses overlap.
enum { BATCH = 64, PITCH = BATCH + 16 };

#define LANE_TEMPLATE "ops/proposals/generate_proposals/decode_tmpl.h"
#include "simd/for_vectors.h"

int64_t OAR_SIMD_NAME(oar_decode_proposals)(const oar_generate_proposals_args *args, int64_t image,
                                            const int64_t *candidates, int64_t count, void *boxes,
                                            int64_t *stayed) {
    if (args->scores.tensor->dtype == OAR_F64)
        return v_decode_proposals_f64(args, image, candidates, count, boxes, stayed);
    return v_decode_proposals_f32(args, image, candidates, count, boxes, stayed);
}
