// Loading boxes into vectors, one per lane, from tensors and from columns of f32 or f64.
#pragma once

#include "simd/box_vectors.h"
#include "simd/zip.h"

#define LANE_TEMPLATE "simd/box_columns_tmpl.h"
#include "simd/for_vectors.h"
