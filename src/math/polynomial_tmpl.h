// Polynomials, for a template that has LANE(fma).
#ifndef LANE_POLYNOMIAL
#define LANE_IS_WIDE (sizeof(LANE_SCALAR) == 8)
#define LANE_BY_WIDTH(narrow, wide) ((LANE_SCALAR)(LANE_IS_WIDE ? (wide) : (narrow)))
// `terms` is an array of doubles, the highest power's first.
#define LANE_POLYNOMIAL(x, terms) LANE(polynomial)(x, terms, sizeof(terms) / sizeof(double))
#define LANE_EITHER_POLYNOMIAL(x, narrow, wide)                                                    \
    (LANE_IS_WIDE ? LANE_POLYNOMIAL(x, wide) : LANE_POLYNOMIAL(x, narrow))
#endif

LANE_FUNCTION LANE_REAL LANE(polynomial)(LANE_REAL x, const double *terms, int count) {
    LANE_REAL sum = LANE(splat)((LANE_SCALAR)terms[0]);
#ifdef VEC_BYTES
#pragma GCC unroll 20
#endif
    for (int i = 1; i < count; i++)
        sum = LANE(fma)(sum, x, LANE(splat)((LANE_SCALAR)terms[i]));
    return sum;
}
