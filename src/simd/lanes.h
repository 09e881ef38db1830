// Loads, stores and folds that a LANE template names alike for f32 and f64: lanes_tmpl.h.
#pragma once

#include "simd/vec.h"

#define LANE_TEMPLATE "simd/lanes_tmpl.h"
#include "simd/for_vectors.h"
