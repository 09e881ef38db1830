#include "ops/reduce/simd.h"

#include "engines/reduce/cpu/fold_loops.h"

#define LANE_TEMPLATE "ops/reduce/folds_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "ops/reduce/folds_tmpl.h"
#include "simd/for_unsigned.h"

#define OAR_FOLD(name, lanes, fields, ...)                                                         \
    OAR_FOLD_LOOPS(name, f32, OAR_F32, float, fields)                                              \
    OAR_FOLD_LOOPS(name, f64, OAR_F64, double, fields)                                             \
    OAR_ON_INTEGERS(lanes, OAR_FOLD_LOOPS(name, u64, OAR_U64, uint64_t, fields))
#include "ops/reduce/folds.def"

const oar_fold_table OAR_SIMD_NAME(oar_fold_table) = {
#define OAR_FOLD(name, lanes, ...)                                                                 \
    {[OAR_F32] = &name##_loops_f32,                                                                \
     [OAR_F64] = &name##_loops_f64,                                                                \
     OAR_ON_INTEGERS(lanes, [OAR_U64] = &name##_loops_u64)},
#include "ops/reduce/folds.def"
};
