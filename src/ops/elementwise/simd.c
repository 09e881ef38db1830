#include "ops/elementwise/simd.h"

#include "engines/map/cpu/leaf.h"
#include "math/exact_order.h"
#include "math/slow_functions.h"
#include "simd/elementary.h"

#define LANE_TEMPLATE "math/functions_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "math/integers_tmpl.h"
#include "simd/for_unsigned.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "simd/for_unsigned.h"

#include "ops/elementwise/half_leaves.h"

// A table of addresses would take a relocation for each, which is larger than most leaves.
oar_map_leaf_fn *OAR_SIMD_NAME(oar_formula_leaf)(oar_formula formula, oar_dtype lane) {
#define CASE(name, dtype, suffix)                                                                  \
    case OAR_FORMULA_##name *OAR_DTYPE_COUNT + (dtype):                                            \
        return v_##name##_leaf_##suffix;
#define OAR_FORMULA(name, lanes, arity, work, ...)                                                 \
    ON_HALVES(lanes, work, CASE(name, OAR_F16, f16) CASE(name, OAR_BF16, bf16))                    \
    OAR_ON(FLOAT, lanes, CASE(name, OAR_F32, f32) CASE(name, OAR_F64, f64))                        \
    OAR_ON(UNSIGNED, lanes,                                                                        \
           CASE(name, OAR_U8, u8) CASE(name, OAR_U16, u16) CASE(name, OAR_U32, u32)                \
               CASE(name, OAR_U64, u64))
    switch (formula * OAR_DTYPE_COUNT + lane) {
#include "ops/elementwise/all_formulas.def"
    default: return NULL;
    }
}

bool OAR_SIMD_NAME(oar_has_zero)(const char *data, int size, int64_t count) {
    const int64_t last = count * size - VEC_BYTES;
    vu8 zeros = {0};
    for (int64_t at = 0; last >= 0 && at < count * size; at += VEC_BYTES) {
        const vu8 v = v_load(data + oar_min_i64(at, last));
        zeros |= size == 1   ? (vu8)(v == 0)
                 : size == 2 ? (vu8)((vu16)v == 0)
                 : size == 4 ? (vu8)((vu32)v == 0)
                             : (vu8)((vu64)v == 0);
    }
    for (int64_t i = 0; last < 0 && i < count; i++)
        zeros[0] |= memcmp(data + i * size, &(uint64_t){0}, (size_t)size) == 0;
    return v_any_u8(zeros);
}
