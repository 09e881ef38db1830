// The functions of integers that elementwise formulas are built from. Unsigned lanes serve either
// kind of dtype: `sign` is the sign bit of a signed one, and otherwise 0. A lane may be wider than
// the dtype; an operand's upper bits are then 0, and a result's do not matter.
#ifndef LANE_ALL_IF
// All bits where a comparison holds, and none elsewhere.
#ifdef VEC_BYTES
#define LANE_ALL_IF(comparison) ((LANE_REAL)(comparison))
#else
#define LANE_ALL_IF(comparison) (0 - (LANE_REAL)(comparison))
#endif
#endif

#ifdef VEC_BYTES
LANE_FUNCTION LANE_REAL LANE(choose)(LANE_REAL all, LANE_REAL yes, LANE_REAL no) {
    return (yes & all) | (no & ~all);
}

LANE_FUNCTION bool LANE(any)(LANE_REAL x) {
    uint64_t bits = 0;
    for (int i = 0; i < LANES64; i++)
        bits |= ((vu64)x)[i];
    return bits != 0;
}

// Divides as floats, for each of the integers in a float's lane in turn. Their quotient never
// rounds up to a whole number, as they have more bits than the integers.
LANE_FUNCTION LANE_REAL LANE(quotient)(LANE_REAL x, LANE_REAL y) {
    enum { WIDTH = 8 * sizeof(LANE_SCALAR) };
    const uint64_t mask = (LANE_SCALAR)-1, exact = (UINT64_C(1) << 52) - 1;
    vu64 all = {0};
    if (WIDTH == 64 && LANE(any)((LANE_REAL)((vu64)(x | y) & ~exact)))
        return x / y;
    for (int at = 0; WIDTH <= 16 && at < 32; at += WIDTH) {
        const vf32 a = __builtin_convertvector((vi32)((vu32)x >> at & (uint32_t)mask), vf32);
        const vf32 b = __builtin_convertvector((vi32)((vu32)y >> at & (uint32_t)mask), vf32);
        all |= (vu64)((vu32)v_truncate_f32(a / b) << at);
    }
    for (int at = 0; WIDTH >= 32 && at < 64; at += WIDTH) {
        const vu64 shifter = (vu64)v_splat_f64(0x1p52); // the fraction of 2^52 + n is n
        const vf64 a = (vf64)(((vu64)x >> at & mask) | shifter) - 0x1p52;
        const vf64 b = (vf64)(((vu64)y >> at & mask) | shifter) - 0x1p52;
        all |= ((vu64)(v_floor_f64(a / b) + 0x1p52) & exact) << at;
    }
    return (LANE_REAL)all;
}
#else
LANE_FUNCTION LANE_REAL LANE(choose)(LANE_REAL all, LANE_REAL yes, LANE_REAL no) {
    return all ? yes : no;
}
LANE_FUNCTION bool LANE(any)(LANE_REAL x) { return x != 0; }
LANE_FUNCTION LANE_REAL LANE(quotient)(LANE_REAL x, LANE_REAL y) { return x / y; }
#endif

// These compare as the values do.
LANE_FUNCTION LANE_REAL LANE(ordered)(LANE_REAL x, LANE_SCALAR sign) { return x ^ sign; }

LANE_FUNCTION LANE_REAL LANE(negative)(LANE_REAL x, LANE_SCALAR sign) {
    return LANE_ALL_IF((x & sign) != 0);
}

// Its upper bits are 0.
LANE_FUNCTION LANE_REAL LANE(magnitude)(LANE_REAL x, LANE_SCALAR sign) {
    return LANE(choose)(LANE(negative)(x, sign), (LANE_SCALAR)(2 * sign) - x, x);
}

LANE_FUNCTION LANE_REAL LANE(signum)(LANE_REAL x, LANE_SCALAR sign) {
    return LANE(negative)(x, sign) | (LANE_ALL_IF(x != 0) & 1);
}

LANE_FUNCTION LANE_REAL LANE(maximum)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    return LANE(choose)(LANE_ALL_IF((x ^ sign) < (y ^ sign)), y, x);
}

LANE_FUNCTION LANE_REAL LANE(minimum)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    return LANE(choose)(LANE_ALL_IF((y ^ sign) < (x ^ sign)), y, x);
}

LANE_FUNCTION LANE_REAL LANE(positive_part)(LANE_REAL x, LANE_SCALAR sign) {
    return x & ~LANE(negative)(x, sign);
}

LANE_FUNCTION LANE_REAL LANE(clamp)(LANE_REAL x, LANE_SCALAR least, LANE_SCALAR most,
                                    LANE_SCALAR sign) {
    const LANE_REAL zero = {0};
    return LANE(minimum)(LANE(maximum)(x, zero + least, sign), zero + most, sign);
}

LANE_FUNCTION LANE_REAL LANE(round_down)(LANE_REAL x) { return x; }
LANE_FUNCTION LANE_REAL LANE(round_up)(LANE_REAL x) { return x; }
LANE_FUNCTION LANE_REAL LANE(round_even)(LANE_REAL x) { return x; }
LANE_FUNCTION LANE_REAL LANE(round_inward)(LANE_REAL x) { return x; }

// A divisor of 0 counts as 1, so that it cannot raise a signal. A negative quotient is the
// complement of (|x| - 1) / |y|.
LANE_FUNCTION LANE_REAL LANE(floor_divide)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    const LANE_REAL negative = LANE(negative)(x ^ y, sign) & LANE_ALL_IF(x != 0);
    return negative ^ LANE(quotient)(LANE(magnitude)(x, sign) + negative,
                                     LANE(magnitude)(y, sign) - LANE_ALL_IF(y == 0));
}

LANE_FUNCTION LANE_REAL LANE(trunc_divide)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    const LANE_REAL negative = LANE(negative)(x ^ y, sign);
    const LANE_REAL divisor = LANE(magnitude)(y, sign) - LANE_ALL_IF(y == 0);
    return (LANE(quotient)(LANE(magnitude)(x, sign), divisor) ^ negative) - negative;
}

LANE_FUNCTION LANE_REAL LANE(remainder)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    return x - LANE(floor_divide)(x, y, sign) * y;
}

// A negative power is cut towards zero, which leaves only those of 1 and -1.
LANE_FUNCTION LANE_REAL LANE(power)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    const LANE_REAL inverse = LANE(negative)(y, sign);
    LANE_REAL product = (~inverse | LANE_ALL_IF(LANE(magnitude)(x, sign) == 1)) & 1;
    for (y &= ~inverse | 1; LANE(any)(y); y >>= 1, x *= x)
        product = LANE(choose)(LANE_ALL_IF((y & 1) != 0), product * x, product);
    return product;
}

// A count that is negative, or at least the width, shifts every bit out.
LANE_FUNCTION LANE_REAL LANE(shift)(LANE_REAL x, LANE_REAL count, bool left) {
    enum { WIDTH = 8 * sizeof(LANE_SCALAR) };
    x &= LANE_ALL_IF(count < (LANE_SCALAR)WIDTH);
#ifdef VEC_BYTES
    if (WIDTH < 32) { // few processors shift each narrow lane by its own count
        for (int step = 1; step < WIDTH; step *= 2)
            x = LANE(choose)(LANE_ALL_IF((count & (LANE_SCALAR)step) == 0), x,
                             left ? x << step : x >> step);
        return x;
    }
#endif
    return left ? x << (count & (WIDTH - 1)) : x >> (count & (WIDTH - 1));
}

LANE_FUNCTION LANE_REAL LANE(shift_right)(LANE_REAL x, LANE_REAL count, LANE_SCALAR sign) {
    const LANE_REAL fill = LANE(negative)(x, sign) & (LANE_SCALAR)(2 * sign - 1);
    return LANE(shift)(x ^ fill, count, false) ^ fill;
}

// For lanes of 64 bits, and false in any other: math/exact_order.h.
LANE_FUNCTION LANE_REAL LANE(compare_exactly)(LANE_REAL x, LANE_REAL y, LANE_SCALAR dtypes,
                                              LANE_SCALAR orders) {
    LANE_REAL result = {0};
#ifdef VEC_BYTES
    for (int i = 0; sizeof(LANE_SCALAR) == 8 && i < LANES64; i++)
        result[i] = oar_exact_order(x[i], y[i], dtypes) & orders;
#else
    if (sizeof(LANE_SCALAR) == 8)
        result = oar_exact_order(x, y, dtypes) & orders;
#endif
    return result;
}
