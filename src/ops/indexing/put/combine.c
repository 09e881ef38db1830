#include "combine.h"

enum { PAIRS_AHEAD = 16 };

#define PRODUCT(a, b) ((a) * (b))

// NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): types, and tests for NaN
#define COMBINER(name, type, formula)                                                              \
    static void name(char *picked, const char *ordered, const oar_row_pair *pairs, int count,      \
                     int64_t width) {                                                              \
        for (int i = 0; i < count; i++) {                                                          \
            type *restrict to = (type *)(picked + pairs[i].picked);                                \
            const type *restrict from = (const type *)(ordered + pairs[i].ordered);                \
            if (i + PAIRS_AHEAD < count)                                                           \
                __builtin_prefetch(picked + pairs[i + PAIRS_AHEAD].picked);                        \
            if (width == 1) {                                                                      \
                *to = formula(*to, *from);                                                         \
                continue;                                                                          \
            }                                                                                      \
            for (int64_t c = 0; c < width; c++)                                                    \
                to[c] = formula(to[c], from[c]);                                                   \
        }                                                                                          \
    }

COMBINER(multiply_f32, float, PRODUCT)
COMBINER(multiply_f64, double, PRODUCT)
COMBINER(multiply_u64, uint64_t, PRODUCT)
COMBINER(least_f32, float, OAR_PUT_LESSER)
COMBINER(least_f64, double, OAR_PUT_LESSER)
COMBINER(least_i64, int64_t, OAR_PUT_LESSER)
COMBINER(least_u64, uint64_t, OAR_PUT_LESSER)
COMBINER(greatest_f32, float, OAR_PUT_GREATER)
COMBINER(greatest_f64, double, OAR_PUT_GREATER)
COMBINER(greatest_i64, int64_t, OAR_PUT_GREATER)
COMBINER(greatest_u64, uint64_t, OAR_PUT_GREATER)
// NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression)

oar_combine_fn *oar_combiner(oar_put_reduce reduce, oar_dtype dtype) {
    static oar_combine_fn *const combiners[OAR_PUT_MEAN][4] = {
        [OAR_PUT_MUL] = {multiply_f32, multiply_f64, multiply_u64, multiply_u64},
        [OAR_PUT_MIN] = {least_f32, least_f64, least_i64, least_u64},
        [OAR_PUT_MAX] = {greatest_f32, greatest_f64, greatest_i64, greatest_u64}};
    return combiners[reduce][dtype == OAR_F32 ? 0 : dtype == OAR_F64 ? 1 : 2 + (dtype == OAR_U64)];
}
