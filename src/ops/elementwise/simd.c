#include "ops/elementwise/simd.h"

#include "engines/map/cpu/leaf.h"

#define LANE_TEMPLATE "math/functions_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "simd/for_unsigned.h"

const oar_formula_leaves OAR_SIMD_NAME(oar_formula_leaves) = {{
#define OAR_FORMULA(name, lanes, ...)                                                              \
    {OAR_ON(FLOAT, lanes, [OAR_F32] = v_##name##_leaf_f32, [OAR_F64] = v_##name##_leaf_f64, )      \
         OAR_ON(UNSIGNED, lanes, [OAR_U8] = v_##name##_leaf_u8, [OAR_U16] = v_##name##_leaf_u16,   \
                [OAR_U32] = v_##name##_leaf_u32, [OAR_U64] = v_##name##_leaf_u64)},
#include "ops/elementwise/formulas.def"
}};
