#pragma once

#include "engines/scan/cpu/scan.h"
#include "simd/dispatch.h"

// Each formula's leaves, by the dtype of their lanes.
typedef struct oar_scan_formulas {
#define OAR_SCAN_FORMULA(name, ...) const oar_scan_leaves *name[OAR_DTYPE_COUNT];
#include "ops/scan/formulas.def"
} oar_scan_formulas;

OAR_SIMD_DECLARE(const oar_scan_formulas, oar_scan_formula_leaves);
