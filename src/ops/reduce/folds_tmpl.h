// The formulas of each fold that is compiled for lanes of the kind LANE_KIND, as the functions
// LANE(name_start) and so on.
#define OAR_FOR_FLOAT(lanes, ...) __VA_ARGS__
#define OAR_FOR_UNSIGNED OAR_ON_INTEGERS
#define OAR_FOR_PASTED(kind) OAR_FOR_##kind
#define OAR_FOR(kind) OAR_FOR_PASTED(kind)

#define OAR_ZERO __attribute__((unused)) const LANE_REAL zero = {0}

// clang-format off
#define OAR_FOLD(name, lanes, fields, start, lift, join, finish, ...)                              \
    OAR_FOR(LANE_KIND)(lanes,                                                                      \
        LANE_FUNCTION void LANE(name##_start)(LANE_REAL *s) { OAR_ZERO; start; }                   \
        LANE_FUNCTION void LANE(name##_lift)(LANE_REAL *s, LANE_REAL x) { OAR_ZERO; lift; }        \
        LANE_FUNCTION void LANE(name##_join)(LANE_REAL *s, const LANE_REAL *t) { OAR_ZERO; join; } \
        LANE_FUNCTION LANE_REAL LANE(name##_finish)(const LANE_REAL *s, LANE_SCALAR n) {           \
            OAR_ZERO;                                                                              \
            return finish;                                                                         \
        })
// clang-format on
#include "ops/reduce/folds.def"
