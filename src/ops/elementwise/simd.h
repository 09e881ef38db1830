#pragma once

#include "engines/map/cpu/map.h"
#include "ops/elementwise/args.h"
#include "simd/dispatch.h"

// NULL unless the formula is compiled for the lane, which may be a half.
typedef oar_map_leaf_fn *oar_formula_leaf_fn(oar_formula formula, oar_dtype lane);
OAR_SIMD_DECLARE(oar_formula_leaf_fn, oar_formula_leaf);

// Among `count` dense integers of `size` bytes.
typedef bool oar_has_zero_fn(const char *data, int size, int64_t count);
OAR_SIMD_DECLARE(oar_has_zero_fn, oar_has_zero);
