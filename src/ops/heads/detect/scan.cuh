// The GPU's first step: every image's candidates, and the boxes of their cells.
#pragma once

#include "engines/suppress/gpu/clash.cuh"
#include "gpu/kernel.cuh"
#include "ops/heads/detect/plan.h"

namespace gpu::detect {

// The scan sets `found`. It leaves `counters` zero for the next kernel.
struct image_tally {
    uint32_t found, counters[2];
    uint32_t refused; // the first image's is 1 if any fails one of the plan's checks
};

struct candidate_lists {
    image_tally *tallies;   // [images]
    uint64_t *words;        // [images, most_candidates], in no order
    nms::box<float> *boxes; // [images, cells], written for the cells that have a candidate
};

oar_status scan(const oar_call *call, const oar_detect_plan &plan, candidate_lists lists);

} // namespace gpu::detect
