#include "ops/roi/pooling_cases.h"

// Rounding errors add up over the bins that share a pixel.
const oar_cases oar_roi_align_grad_cases = {oar_roi_draw, .ulps = 32, .floor = 0.5,
                                            .workloads = oar_roi_workloads};
