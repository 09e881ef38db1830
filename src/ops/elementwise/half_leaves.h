// Leaves that read and write halves, for the formulas that take less time than separate passes to
// convert would. A number keeps its precision: the leaf gets 0 for that operand, and its f32 bits
// as the constant a or b.
#pragma once

#include "engines/map/cpu/leaf.h"

// ON_HALVES(lanes, work, code) keeps the code if such a formula has these leaves.
#if VEC_BYTES > 16 || defined(VEC_NEON)
#define ON_HALVES(lanes, work, ...) OAR_ON(FLOAT, lanes, ON_HALVES_##work(__VA_ARGS__))
#else
#define ON_HALVES(...)
#endif
#define ON_HALVES_LIGHT(...) __VA_ARGS__
#define ON_HALVES_TEST(...) __VA_ARGS__
#define ON_HALVES_MEDIUM(...)
#define ON_HALVES_HEAVY(...)
#define ON_HALVES_DIVISION(...)

VEC_INLINE vu32 apply_to_f32(oar_vector_formula *formula, int arity, vu32 x, vu32 y,
                             const oar_formula_constants *given) {
    if (arity > 1) {
        x |= (uint32_t)given->a;
        y |= (uint32_t)given->b;
    }
    return (vu32)formula((vu8)x, (vu8)y, (vu8)x, given);
}

// The even and the odd lanes become f32 with no shuffle. A NaN among the constants must have no
// bits that bf16 lacks, or rounding could carry into its sign.
VEC_INLINE vu32 apply_to_bf16(oar_vector_formula *formula, int arity, bool is_test, vu32 x, vu32 y,
                              const oar_formula_constants *given) {
    const uint32_t upper = 0xFFFF0000;
    vu32 even = apply_to_f32(formula, arity, x << 16, y << 16, given);
    vu32 odd = apply_to_f32(formula, arity, x & upper, y & upper, given);
    if (!is_test) {
        even += 0x7FFF + (even >> 16 & 1);
        odd += 0x7FFF + (odd >> 16 & 1);
    }
    return even >> 16 | (odd & upper);
}

#define HALF_LEAF(name, arity, is_test, dtype, suffix)                                             \
    VEC_INLINE vu8 v_##name##_bytes_##suffix(vu8 x, vu8 y, vu8 z, const void *given) {             \
        return (vu8)((dtype) == OAR_F16                                                            \
                         ? apply_to_f32(v_##name##_bytes_f32, arity, (vu32)x, (vu32)y, given)      \
                         : apply_to_bf16(v_##name##_bytes_f32, arity, is_test, (vu32)x, (vu32)y,   \
                                         given));                                                  \
    }                                                                                              \
    static void v_##name##_leaf_##suffix(const oar_map_run *run, const void *user) {               \
        const oar_formula_constants given = *(const oar_formula_constants *)user;                  \
        oar_map_vectors(run, &given, v_##name##_bytes_##suffix,                                    \
                        (oar_leaf_form){arity, 2, (dtype) == OAR_F16, is_test});                   \
    }
#define OAR_FORMULA(name, lanes, arity, work, ...)                                                 \
    ON_HALVES(lanes, work,                                                                         \
              HALF_LEAF(name, arity, OAR_WORK_##work == OAR_WORK_TEST, OAR_F16, f16)               \
                  HALF_LEAF(name, arity, OAR_WORK_##work == OAR_WORK_TEST, OAR_BF16, bf16))
#include "ops/elementwise/all_formulas.def"
