// Each formula that is compiled for lanes of the kind LANE_KIND, as the function LANE(name).
#define OAR_FORMULA(name, lanes, arity, formula, ...)                                              \
    OAR_ON(                                                                                        \
        LANE_KIND, lanes,                                                                          \
        LANE_FUNCTION LANE_REAL LANE(name)(LANE_REAL x, LANE_REAL y, LANE_REAL z) {                \
            return formula;                                                                        \
        })
#include "ops/elementwise/formulas.def"

// For vectors, each is also the leaf LANE(name_leaf).
#ifdef VEC_BYTES
#define OAR_FORMULA(name, lanes, arity, ...)                                                       \
    OAR_ON(                                                                                        \
        LANE_KIND, lanes,                                                                          \
        VEC_INLINE vu8 LANE(name##_bytes)(vu8 x, vu8 y, vu8 z) {                                   \
            return (vu8)LANE(name)((LANE_REAL)x, (LANE_REAL)y, (LANE_REAL)z);                      \
        } static void LANE(name##_leaf)(const oar_map_run *run, const void *user) {                \
            oar_map_vectors(run, LANE(name##_bytes), arity, sizeof(LANE_SCALAR));                  \
        })
#include "ops/elementwise/formulas.def"
#endif
