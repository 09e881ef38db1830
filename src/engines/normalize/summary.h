// The formulas of summary_tmpl.h for scalars.
#pragma once

#include <float.h>
#include <math.h>

#include "engines/normalize/normalize.h"
#include "math/log.h"

#ifdef __CUDA_ARCH__ // within 2 units in the last place, in a fifth of the instructions
OAR_SHARED float oar_rough_ratio_f32(float x, float y) { return __fdividef(x, y); }
OAR_SHARED float oar_inverse_root_f32(float x) { return rsqrtf(x); }
#else
OAR_SHARED float oar_rough_ratio_f32(float x, float y) { return x / y; }
OAR_SHARED float oar_inverse_root_f32(float x) { return 1 / sqrtf(x); }
#endif
OAR_SHARED double oar_rough_ratio_f64(double x, double y) { return x / y; }
OAR_SHARED double oar_inverse_root_f64(double x) { return 1 / sqrt(x); }

#define LANE_TEMPLATE "engines/normalize/summary_tmpl.h"
#include "math/for_scalars.h"
