// The formulas of summary_tmpl.h for scalars.
#pragma once

#include <float.h>
#include <math.h>

#include "engines/normalize/normalize.h"
#include "math/log.h"

OAR_SHARED float oar_inverse_root_f32(float x) { return 1 / sqrtf(x); }
OAR_SHARED double oar_inverse_root_f64(double x) { return 1 / sqrt(x); }

#define LANE_TEMPLATE "engines/normalize/summary_tmpl.h"
#include "math/for_scalars.h"
