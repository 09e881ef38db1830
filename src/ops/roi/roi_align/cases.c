#include "ops/roi/pooling_cases.h"

// Rounding errors add up over a bin's pixels.
const oar_cases oar_roi_align_cases = {oar_roi_draw, .ulps = 32, .floor = 0.5,
                                       .workloads = oar_roi_workloads};
