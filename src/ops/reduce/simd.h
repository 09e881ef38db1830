#pragma once

#include "engines/reduce/cpu/fold.h"
#include "ops/reduce/args.h"
#include "simd/dispatch.h"

// Each fold's loops for each of its lanes.
typedef struct oar_fold_table {
#define OAR_FOLD(name, ...) const oar_fold_loops *name[OAR_DTYPE_COUNT];
#include "ops/reduce/folds.def"
} oar_fold_table;

OAR_SIMD_DECLARE(const oar_fold_table, oar_fold_table);
