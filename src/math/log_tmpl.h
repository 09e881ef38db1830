// ln |x| within 3 units in the last place, from exactly rounded operations only.
LANE_FUNCTION LANE_REAL LANE(log_abs)(LANE_REAL x) {
    const bool wide = sizeof(LANE_SCALAR) == 8;
    const LANE_REAL zero = LANE(splat)(0), one = LANE(splat)(1);
    const LANE_REAL infinity = LANE(splat)(oar_f32_from_bits(0x7F800000));
    x = LANE(max)(-x, x);

    // x is m * 2^n, with m within a factor of the root of 2 from 1. Scaling lifts the subnormals.
    const LANE_MASK small = LANE(lt)(x, one);
    const LANE_REAL normal = x * LANE(select)(small, LANE(splat)(0x1p60F), one);
    LANE_REAL m = LANE(significand)(normal);
    const LANE_MASK high = LANE(lt)(LANE(splat)(1.41421356F), m);
    const LANE_REAL n = LANE(exponent)(normal) - (LANE_SCALAR)(wide ? 1023 : 127) -
                        LANE(select)(small, LANE(splat)(60), zero) + LANE(select)(high, one, zero);
    m = LANE(select)(high, m / 2, m);

    // ln m is 2 * (s + s^3 / 3 + s^5 / 5 + ...).
    const LANE_REAL s = (m - 1) / (m + 1), s2 = s * s;
    LANE_REAL tail = zero;
    if (wide) {
        tail = s2 * (s2 * ((LANE_SCALAR)1 / 21) + (LANE_SCALAR)1 / 19);
        tail = s2 * (s2 * (tail + (LANE_SCALAR)1 / 17) + (LANE_SCALAR)1 / 15);
        tail = s2 * (s2 * (tail + (LANE_SCALAR)1 / 13) + (LANE_SCALAR)1 / 11);
    }
    tail = s2 * (s2 * (tail + (LANE_SCALAR)1 / 9) + (LANE_SCALAR)1 / 7);
    tail = s2 * (s2 * (tail + (LANE_SCALAR)1 / 5) + (LANE_SCALAR)1 / 3);
    const LANE_REAL finite = n * (LANE_SCALAR)0.6931471805599453 + 2 * (s + s * tail);
    return LANE(select)(LANE(eq)(x, zero), -infinity,
                        LANE(select)(LANE(lt)(x, infinity), finite, x));
}
