// The functions of floats that elementwise formulas are built from, on top of the elementary ones.
// Each gives NaN for NaN. `coarse` says that the result will be rounded to a half.

LANE_FUNCTION LANE_REAL LANE(at_least)(LANE_REAL x, LANE_SCALAR least) {
    return LANE(max)(LANE(splat)(least), x);
}

LANE_FUNCTION LANE_REAL LANE(at_most)(LANE_REAL x, LANE_SCALAR most) {
    return LANE(min)(LANE(splat)(most), x);
}

// The functions from here to LANE(floor_divide) have namesakes for integers, which need `sign`.
LANE_FUNCTION LANE_REAL LANE(ordered)(LANE_REAL x, LANE_SCALAR sign) { return x; }
LANE_FUNCTION LANE_REAL LANE(magnitude)(LANE_REAL x, LANE_SCALAR sign) { return LANE(abs)(x); }
LANE_FUNCTION LANE_REAL LANE(power)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    // Libraries differ on these two where the other operand is a signalling NaN.
    const LANE_MASK is_one = LANE(eq)(x, LANE(splat)(1)) | LANE(eq)(y, LANE(splat)(0));
    return LANE(select)(is_one, LANE(splat)(1), LANE(pow)(x, y));
}

LANE_FUNCTION LANE_REAL LANE(signum)(LANE_REAL x, LANE_SCALAR sign) {
    return LANE(select)(LANE(lt)(LANE(splat)(0), LANE(abs)(x)), LANE(copysign)(LANE(splat)(1), x),
                        LANE(abs)(x));
}

LANE_FUNCTION LANE_REAL LANE(maximum)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    return LANE(select)(LANE(eq)(y, y), LANE(max)(y, x), y);
}

LANE_FUNCTION LANE_REAL LANE(minimum)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    return LANE(select)(LANE(eq)(y, y), LANE(min)(y, x), y);
}

LANE_FUNCTION LANE_REAL LANE(positive_part)(LANE_REAL x, LANE_SCALAR sign) {
    return LANE(at_least)(x, 0);
}

// Neither limit is NaN.
LANE_FUNCTION LANE_REAL LANE(clamp)(LANE_REAL x, LANE_SCALAR least, LANE_SCALAR most,
                                    LANE_SCALAR sign) {
    return LANE(at_most)(LANE(at_least)(x, least), most);
}

LANE_FUNCTION LANE_REAL LANE(round_down)(LANE_REAL x) { return LANE(floor)(x); }
LANE_FUNCTION LANE_REAL LANE(round_up)(LANE_REAL x) { return -LANE(floor)(-x); }
LANE_FUNCTION LANE_REAL LANE(round_even)(LANE_REAL x) { return LANE(rint)(x); }
LANE_FUNCTION LANE_REAL LANE(round_inward)(LANE_REAL x) {
    return LANE(copysign)(LANE(floor)(LANE(abs)(x)), x);
}

LANE_FUNCTION LANE_REAL LANE(trunc_divide)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    return LANE(round_inward)(x / y);
}

// The greatest whole number up to the exact x / y, where `usual` says so. The rounded quotient may
// be one too great, which the sign of the remainder shows.
LANE_FUNCTION LANE_REAL LANE(whole_quotient)(LANE_REAL x, LANE_REAL y, LANE_MASK *usual) {
    const LANE_REAL guess = LANE(floor)(x / y);
    const LANE_REAL rest = LANE(fused)(-guess, y, x) * LANE(copysign)(LANE(splat)(1), y);
    *usual = LANE(lt)(LANE(abs)(guess), LANE(splat)(LANE_BY_WIDTH(0x1p23, 0x1p52))) &
             LANE(eq)(rest, rest);
    return LANE(select)(LANE(lt)(rest, LANE(splat)(0)), guess - 1, guess);
}

LANE_FUNCTION LANE_REAL LANE(remainder)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    LANE_MASK usual;
    const LANE_REAL rest = LANE(fused)(-LANE(whole_quotient)(x, y, &usual), y, x);
    return LANE(copysign)(LANE(or_else)(usual, rest, oar_slow_remainder, x, y), y);
}

LANE_FUNCTION LANE_REAL LANE(floor_divide)(LANE_REAL x, LANE_REAL y, LANE_SCALAR sign) {
    LANE_MASK usual;
    const LANE_REAL quotient = LANE(whole_quotient)(x, y, &usual);
    return LANE(or_else)(usual, quotient, oar_slow_floor_divide, x, y);
}

// To a multiple of `step` / `parts`, one of which is 1. An x too large to have such places stays.
LANE_FUNCTION LANE_REAL LANE(round_to)(LANE_REAL x, LANE_SCALAR parts, LANE_SCALAR step) {
    const LANE_REAL scaled = x * parts / step;
    return LANE(select)(LANE(lt)(LANE(abs)(scaled), LANE(splat)(LANE_BY_WIDTH(0x1p24, 0x1p53))),
                        LANE(rint)(scaled) * step / parts, x);
}

// Unlike a root, a power of 0.5 or -0.5 is positive for -0 and -inf.
LANE_FUNCTION LANE_REAL LANE(radicand)(LANE_REAL x) {
    return LANE(select)(LANE(eq)(x, LANE(splat)(-INFINITY)), -x, x + 0);
}

LANE_FUNCTION LANE_REAL LANE(leaky_relu)(LANE_REAL x, LANE_SCALAR slope) {
    return LANE(select)(LANE(lt)(x, LANE(splat)(0)), x * slope, x);
}

LANE_FUNCTION LANE_REAL LANE(hardswish)(LANE_REAL x) {
    const LANE_REAL raised = LANE(at_least)(x, -3);
    return raised * (LANE(at_most)(raised + 3, 6) * (LANE_SCALAR)(1.0 / 6));
}

// The smooth activations take exp of -|x|, which cannot overflow and keeps their tails accurate.
LANE_FUNCTION LANE_REAL LANE(logistic)(LANE_REAL x) {
    const LANE_REAL e = LANE(fast_exp)(-LANE(abs)(x));
    return LANE(ratio)(LANE(select)(LANE(lt)(x, LANE(splat)(0)), e, LANE(splat)(1)), e + 1);
}

// x * sigmoid(t) for a t of x's sign, from e = exp(-|t|). `size` is |x|, kept finite.
LANE_FUNCTION LANE_REAL LANE(gated)(LANE_REAL x, LANE_REAL size, LANE_REAL e) {
    return LANE(fma)(-size, LANE(ratio)(e, e + 1), LANE(at_least)(x, 0));
}

LANE_FUNCTION LANE_REAL LANE(silu)(LANE_REAL x) {
    const LANE_REAL size = LANE(at_most)(LANE(abs)(x), 800);
    return LANE(gated)(x, size, LANE(fast_exp)(-size));
}

// The rational function fits exp(size^2 / 2) times the normal distribution's tail.
LANE_FUNCTION LANE_REAL LANE(gelu)(LANE_REAL x, bool coarse) {
    const double above[] = {0.0040856455, 0.040442105, 0.18269101, 0.4375961, 0.5};
    const double below[] = {0.010241073, 0.1013799, 0.46802723, 1.2003005, 1.6730771, 1};
    const double wide_above[] = {1.3805092034164596e-06, 3.7141973746059726e-05,
                                 0.000489217751879472,   0.004081217525837805,
                                 0.02358510443899539,    0.09757948789510373,
                                 0.2890702597118207,     0.5936852418373622,
                                 0.7746294667656621,     0.5};
    const double wide_below[] = {3.460423402682446e-06,
                                 9.310112156531724e-05,
                                 0.0012297474729165566,
                                 0.010323196355454072,
                                 0.060338456278764656,
                                 0.25463938456813223,
                                 0.7812930520734904,
                                 1.7132105460736504,
                                 2.5601200397931145,
                                 2.347143494334183,
                                 1};
    const LANE_REAL size = LANE(at_most)(LANE(abs)(x), LANE_BY_WIDTH(15, 39)),
                    half = size * (LANE_SCALAR)-0.5;
    LANE_REAL tail = size * LANE(ratio)(LANE_EITHER_POLYNOMIAL(size, above, wide_above),
                                        LANE_EITHER_POLYNOMIAL(size, below, wide_below));
    if (!coarse) // exp would magnify the rounding of its argument
        tail = LANE(fma)(tail, LANE(fused)(size, half, -(size * half)), tail);
    return LANE(fma)(-tail, LANE(fast_exp)(size * half), LANE(at_least)(x, 0));
}

// x * sigmoid(x * (linear + cubic * x^2)). The constants have two parts each, as exp would magnify
// every rounding of its argument.
LANE_FUNCTION LANE_REAL LANE(gelu_tanh)(LANE_REAL x, bool coarse) {
    const LANE_REAL linear = LANE(splat)(1.595703125),
                    cubic = LANE(splat)((LANE_SCALAR)0x1.2444f2a4d8b4bp-4);
    const LANE_REAL linear_rest = LANE(splat)((LANE_SCALAR)6.599660573071176e-5);
    const LANE_REAL cubic_rest = LANE(splat)(LANE_BY_WIDTH(0x1.49b16ap-29, -0x1.6c843a29d1c70p-61));
    const LANE_REAL size = LANE(at_most)(LANE(abs)(x), 30), square = size * size;
    const LANE_REAL slope = LANE(fma)(cubic, square, linear + linear_rest), t = size * slope;
    LANE_REAL e = LANE(fast_exp)(-t);
    if (!coarse) {
        LANE_REAL lost = LANE(fused)(cubic, square, linear - slope) + linear_rest;
        lost =
            LANE(fma)(cubic, LANE(fused)(size, size, -square), LANE(fma)(cubic_rest, square, lost));
        e = LANE(fma)(-e, LANE(fma)(size, lost, LANE(fused)(size, slope, -t)), e);
    }
    return LANE(gated)(x, size, e);
}

// log(1 + e), for e from 0 to 1. In f64 it is 2 * atanh(s), and 2 * s is e - s * e.
LANE_FUNCTION LANE_REAL LANE(log1p_of_fraction)(LANE_REAL e) {
    const double narrow[] = {0.005360444, -0.030048262, 0.079176055, -0.13751397,
                             0.19152533,  -0.24856882,  0.33321289,  -0.49999647};
    const double wide[] = {0.1701855341272808,  0.08340106637479866, 0.1210608702432668,
                           0.13300973171509384, 0.15386559986467915, 0.18181743919929677,
                           0.22222223969953298, 0.28571428547848404, 0.4000000000015731,
                           0.6666666666666631};
    if (!LANE_IS_WIDE)
        return LANE(fma)(e * e, LANE_POLYNOMIAL(e, narrow), e);
    const LANE_REAL s = e / (e + 2);
    return LANE(fma)(s, LANE(fma)(s * s, LANE_POLYNOMIAL(s * s, wide), -e), e);
}

LANE_FUNCTION LANE_REAL LANE(softplus)(LANE_REAL x, LANE_SCALAR beta, LANE_SCALAR threshold) {
    const LANE_REAL t = x * beta;
    const LANE_REAL soft =
        LANE(at_least)(t, 0) + LANE(log1p_of_fraction)(LANE(fast_exp)(-LANE(abs)(t)));
    return LANE(select)(LANE(lt)(LANE(splat)(threshold), t), x, soft * (1 / beta));
}

// tanh(log(1 + e)) is n / (n + 2), and 1 from x = 20 on.
LANE_FUNCTION LANE_REAL LANE(mish)(LANE_REAL x) {
    const LANE_REAL e = LANE(fast_exp)(LANE(at_most)(x, 20)), n = e * (e + 2);
    return LANE(at_least)(x, -800) * LANE(at_most)(LANE(ratio)(n, n + 2), 1);
}
