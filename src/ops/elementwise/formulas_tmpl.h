// Each formula that is compiled for lanes of the kind LANE_KIND, as LANE(formula_name). On vectors
// a test gives lanes with all bits set, and on scalars 1.
LANE_FUNCTION LANE_SCALAR LANE(constant)(uint64_t bits) {
    LANE_SCALAR value;
    memcpy(&value, &bits, sizeof value); // the low bytes
    return value;
}

#define OAR_FORMULA(name, lanes, arity, work, formula, ...)                                        \
    OAR_ON(                                                                                        \
        LANE_KIND, lanes,                                                                          \
        LANE_FUNCTION LANE_REAL LANE(formula_##name)(LANE_REAL x, LANE_REAL y, LANE_REAL z,        \
                                                     oar_formula_constants given) {                \
            __attribute__((unused)) const LANE_SCALAR a = LANE(constant)(given.a),                 \
                                                      b = LANE(constant)(given.b),                 \
                                                      sign = LANE(constant)(given.sign);           \
            __attribute__((unused)) const bool coarse = given.coarse;                              \
            return (LANE_REAL)(formula);                                                           \
        })
#include "ops/elementwise/all_formulas.def"

// For vectors, each is also the leaf LANE(name_leaf), whose `user` is the constants.
#ifdef VEC_BYTES
#define OAR_FORMULA(name, lanes, arity, work, ...)                                                 \
    OAR_ON(                                                                                        \
        LANE_KIND, lanes,                                                                          \
        VEC_INLINE vu8 LANE(name##_bytes)(vu8 x, vu8 y, vu8 z, const void *given) {                \
            return (vu8)LANE(formula_##name)((LANE_REAL)x, (LANE_REAL)y, (LANE_REAL)z,             \
                                             *(const oar_formula_constants *)given);               \
        } static void LANE(name##_leaf)(const oar_map_run *run, const void *user) {                \
            const oar_formula_constants given = *(const oar_formula_constants *)user;              \
            oar_map_vectors(run, &given, LANE(name##_bytes),                                       \
                            (oar_leaf_form){arity, sizeof(LANE_SCALAR), false,                     \
                                            OAR_WORK_##work == OAR_WORK_TEST});                    \
        })
#include "ops/elementwise/all_formulas.def"
#endif
