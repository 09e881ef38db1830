#include "ops/roi/pooling_cases.h"

// Exact, except for which of several NaNs or zeros is the greatest.
const oar_cases oar_roi_pool_cases = {oar_roi_draw, .ulps = 0.01, .workloads = oar_roi_workloads};
