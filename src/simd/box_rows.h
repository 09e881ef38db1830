// Storing vectors that hold one box per lane as a tensor's rows of four. columns.h loads them.
#pragma once

#include "simd/box_columns.h"

#define LANE_TEMPLATE "simd/box_rows_tmpl.h"
#include "simd/for_vectors.h"
