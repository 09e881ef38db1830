#include "ops/scan/simd.h"

#include "engines/scan/cpu/leaves.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type and a formula
#define LEAVES(name, vector, dtype, identity, formula, adds, ...)                                  \
    VEC_INLINE vi32 name##_combine(vi32 earlier, vi32 later) {                                     \
        const vector x = (vector)earlier, y = (vector)later;                                       \
        return (vi32)(formula);                                                                    \
    }                                                                                              \
    OAR_SCAN_LEAVES(name, name##_combine, (vi32)((vector){0} + (identity)), dtype, adds)
// NOLINTEND(bugprone-macro-parentheses)

#define OAR_SCAN_FORMULA(name, ...)                                                                \
    LEAVES(name##_u32, vu32, OAR_U32, __VA_ARGS__)                                                 \
    LEAVES(name##_u64, vu64, OAR_U64, __VA_ARGS__)                                                 \
    LEAVES(name##_f32, vf32, OAR_F32, __VA_ARGS__)                                                 \
    LEAVES(name##_f64, vf64, OAR_F64, __VA_ARGS__)
#include "ops/scan/formulas.def"

const oar_scan_formulas OAR_SIMD_NAME(oar_scan_formula_leaves) = {
#define OAR_SCAN_FORMULA(name, ...)                                                                \
    {[OAR_I32] = &name##_u32, [OAR_U32] = &name##_u32, [OAR_I64] = &name##_u64,                    \
     [OAR_U64] = &name##_u64, [OAR_F32] = &name##_f32, [OAR_F64] = &name##_f64},
#include "ops/scan/formulas.def"
};
