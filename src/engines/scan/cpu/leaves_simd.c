// The leaves of sums and of products, for each dtype of lanes.
#include "engines/scan/cpu/leaves.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type and an operator
#define LEAVES(name, vector, dtype, operation, identity)                                           \
    VEC_INLINE vi32 name##_combine(vi32 earlier, vi32 later) {                                     \
        return (vi32)((vector)earlier operation(vector) later);                                    \
    }                                                                                              \
    OAR_SCAN_LEAVES(name, name##_combine, (vi32)((vector){0} + (identity)), dtype, (identity) == 0)
// NOLINTEND(bugprone-macro-parentheses)

#define OF_ALL_LANES(name, ...)                                                                    \
    LEAVES(name##_u32, vu32, OAR_U32, __VA_ARGS__)                                                 \
    LEAVES(name##_u64, vu64, OAR_U64, __VA_ARGS__)                                                 \
    LEAVES(name##_f32, vf32, OAR_F32, __VA_ARGS__)                                                 \
    LEAVES(name##_f64, vf64, OAR_F64, __VA_ARGS__)
OF_ALL_LANES(sums, +, 0)
OF_ALL_LANES(products, *, 1)

#define BY_LANE(name)                                                                              \
    {                                                                                              \
        [OAR_I32] = &name##_u32, [OAR_U32] = &name##_u32, [OAR_I64] = &name##_u64,                 \
        [OAR_U64] = &name##_u64, [OAR_F32] = &name##_f32, [OAR_F64] = &name##_f64                  \
    }
const oar_scan_table OAR_SIMD_NAME(oar_scan_table) = {BY_LANE(sums), BY_LANE(products)};
