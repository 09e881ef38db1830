#pragma once

#include "engines/map/cpu/map.h"
#include "ops/elementwise/args.h"
#include "simd/dispatch.h"

// Each formula's leaf for each of its lanes.
typedef struct oar_formula_leaves {
    oar_map_leaf_fn *of[OAR_FORMULA_COUNT][OAR_DTYPE_COUNT];
} oar_formula_leaves;

OAR_SIMD_DECLARE(const oar_formula_leaves, oar_formula_leaves);
