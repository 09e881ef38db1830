// The sums of a summary over a run of vectors, lane by lane.
#include "engines/scan/carry_tmpl.h"

// `count` vectors that lie `step` lanes apart, and then `rest` lanes of one more.
typedef struct LANE(run) {
    const LANE_SCALAR *x;
    int64_t count, step;
    int rest;
} LANE(run);

LANE_FUNCTION LANE_REAL LANE(item)(LANE(run) run, int64_t i) {
    return (LANE_REAL)v_load(run.x + i * run.step);
}

LANE_FUNCTION LANE_REAL LANE(rest_or)(LANE(run) run, LANE_REAL other) {
    return LANE(first_or)(LANE(load_first)(run.x + run.count * run.step, run.rest), run.rest,
                          other);
}

// It passes over NaN, which the spread then meets.
LANE_FUNCTION LANE_REAL LANE(greatest)(LANE(run) run) {
    LANE_REAL most = LANE(first_centre)(OAR_NORM_SOFTMAX), other = most;
    int64_t i = 0;
    for (; i + 4 <= run.count; i += 4) {
        most = LANE(max)(LANE(max)(LANE(item)(run, i), LANE(item)(run, i + 1)), most);
        other = LANE(max)(LANE(max)(LANE(item)(run, i + 2), LANE(item)(run, i + 3)), other);
    }
    for (; i < run.count; i++)
        most = LANE(max)(LANE(item)(run, i), most);
    if (run.rest)
        other = LANE(max)(LANE(rest_or)(run, other), other);
    return LANE(max)(most, other);
}

// The sum of x - origin. Its rounding matters little, as the drift makes up for it.
LANE_FUNCTION LANE_REAL LANE(rough_sum)(LANE(run) run, LANE_REAL origin) {
    LANE_REAL sum = run.rest ? LANE(rest_or)(run, origin) - origin : LANE(splat)(0);
    int64_t i = 0;
    for (; i + 4 <= run.count; i += 4)
        sum += ((LANE(item)(run, i) - origin) + (LANE(item)(run, i + 1) - origin)) +
               ((LANE(item)(run, i + 2) - origin) + (LANE(item)(run, i + 3) - origin));
    for (; i < run.count; i++)
        sum += LANE(item)(run, i) - origin;
    return sum;
}

// exp(x) / EXP_UNIT, for x that is at most 0. The unit lifts every result that counts out of the
// subnormals, so its power of two is one shift. That takes half the instructions of LANE(exp).
#define EXP_UNIT 0x1p-64F
LANE_FUNCTION LANE_REAL LANE(lifted_exp)(LANE_REAL x) {
    static const double series[] = {1,
                                    1,
                                    1. / 2,
                                    1. / 6,
                                    1. / 24,
                                    1. / 120,
                                    1. / 720,
                                    1. / 5040,
                                    1. / 40320,
                                    1. / 362880,
                                    1. / 3628800,
                                    1. / 39916800,
                                    1. / 479001600,
                                    1. / 6227020800};
    const bool wide = sizeof(LANE_SCALAR) == 8;
    const int bias = (wide ? 1023 : 127) + 64, degree = wide ? 13 : 6;
    const double ln2 = 0.6931471805599453;
    // Adding this rounds to a whole number n, and leaves n + bias in the low bits. At the clamp
    // those are 0, and so is the result.
    const LANE_REAL rounder = LANE(splat)((LANE_SCALAR)((wide ? 0x1.8p52 : 0x1.8p23) + bias));
    x = LANE(max)(LANE(splat)((LANE_SCALAR)(-bias * ln2)), x);
    const LANE_REAL rounded = LANE(fma)(x, LANE(splat)((LANE_SCALAR)(1 / ln2)), rounder);
    const LANE_REAL minus_n = rounder - rounded;
    // ln 2 in two parts, the first short enough that its product with n is exact.
    const LANE_REAL high = LANE(splat)((LANE_SCALAR)(wide ? 0x1.62e42feep-1 : 0x1.62e4p-1));
    const LANE_REAL low = LANE(splat)((LANE_SCALAR)(wide ? 1.9082149292705877e-10 : 1.4286068e-6));
    const LANE_REAL r = LANE(fma)(minus_n, low, LANE(fma)(minus_n, high, x));
    LANE_REAL sum = LANE(splat)((LANE_SCALAR)series[degree]);
#pragma GCC unroll 13
    for (int power = degree - 1; power >= 0; power--)
        sum = LANE(fma)(sum, r, LANE(splat)((LANE_SCALAR)series[power]));
    return sum * (wide ? (LANE_REAL)((vu64)rounded << 52) : (LANE_REAL)((vu32)rounded << 23));
}

// The sum of exp(x - centre). Unless `lifted` is NULL it gets the lifted terms, laid out as x is.
LANE_FUNCTION LANE_REAL LANE(sum_exps)(LANE(run) run, LANE_REAL centre, LANE_SCALAR *lifted,
                                       ahead next) {
    enum { BLOCK = 32 }; // vectors that are added plainly
    const LANE_REAL zero = LANE(splat)(0);
    LANE_REAL sum = zero, lost = zero, block = zero;
    for (int64_t i = 0;;) {
        for (const int64_t end = oar_min_i64(i + BLOCK, run.count); i < end; i++) {
            const LANE_REAL term = LANE(lifted_exp)(LANE(item)(run, i) - centre);
            if (lifted)
                v_store(lifted + i * run.step, (vu8)term);
            block += term;
            fetch(&next);
        }
        if (i == run.count)
            break;
        LANE(add_carefully)(&sum, &lost, block);
        block = zero;
    }
    if (run.rest) {
        const LANE_REAL term =
            LANE(lifted_exp)(LANE(rest_or)(run, LANE(splat)(-INFINITY)) - centre);
        if (lifted)
            LANE(store_first)(lifted + run.count * run.step, run.rest, term);
        block += term;
        fetch(&next);
    }
    return (sum + block) * EXP_UNIT;
}

// The sum of (x - centre)^2, and in `*drift` that of x - centre.
LANE_FUNCTION LANE_REAL LANE(sum_squares)(LANE(run) run, LANE_REAL centre, LANE_REAL *drift,
                                          ahead next) {
    enum { BLOCK = 64 }; // vectors that are added plainly
    const LANE_REAL zero = LANE(splat)(0);
    LANE_REAL sums[2] = {zero, zero}, lost[2] = {zero, zero};
    LANE_REAL plain = run.rest ? LANE(rest_or)(run, centre) - centre : zero, square = plain * plain;
    int64_t i = 0;
    for (;;) {
        for (const int64_t end = oar_min_i64(i + BLOCK, run.count); i + 4 <= end; i += 4) {
            LANE_REAL d[4];
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++) {
                d[k] = LANE(item)(run, i + k) - centre;
                fetch(&next);
            }
            plain += (d[0] + d[1]) + (d[2] + d[3]);
            square += LANE(fma)(d[0], d[0], d[1] * d[1]) + LANE(fma)(d[2], d[2], d[3] * d[3]);
        }
        if (i + 4 > run.count)
            break;
        LANE(add_carefully)(&sums[0], &lost[0], plain);
        LANE(add_carefully)(&sums[1], &lost[1], square);
        plain = square = zero;
    }
    for (; i < run.count; i++) {
        const LANE_REAL d = LANE(item)(run, i) - centre;
        plain += d;
        square = LANE(fma)(d, d, square);
        fetch(&next);
    }
    fetch(&next);
    *drift = sums[0] + plain;
    return sums[1] + square;
}
