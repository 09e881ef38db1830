// The formulas of iou.h and decode.h on vectors, one box per lane.
#pragma once

#include "math/decode.h"

#define LANE_TEMPLATE "math/iou_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "math/decode_tmpl.h"
#include "simd/for_vectors.h"
