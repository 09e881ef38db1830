// The elementary functions that have one method for both widths. Each reduces its argument to a
// short range, on which the polynomial is a minimax fit.
#ifndef LANE_FRACTION_BITS
#define LANE_FRACTION_BITS (LANE_IS_WIDE ? 52 : 23)
static inline double oar_sin_of_first(double x, double y) { return sin(x); }
static inline double oar_cos_of_first(double x, double y) { return cos(x); }
#endif

// Lane i stays if bit i of `kept` is set, and otherwise becomes `slow` of x and y.
static __attribute__((noinline, unused)) LANE_REAL LANE(replace)(uint32_t kept, LANE_REAL v,
                                                                 double (*slow)(double, double),
                                                                 LANE_REAL x, LANE_REAL y) {
    for (uint32_t lanes = ~kept & ((1U << LANE_COUNT) - 1); lanes; lanes &= lanes - 1) {
        const int i = __builtin_ctz(lanes);
        v[i] = (LANE_SCALAR)slow(x[i], y[i]);
    }
    return v;
}

// `fast` where `usual`, and otherwise `slow` of x and y.
LANE_FUNCTION LANE_REAL LANE(or_else)(LANE_MASK usual, LANE_REAL fast,
                                      double (*slow)(double, double), LANE_REAL x, LANE_REAL y) {
    const uint32_t kept = LANE_BITS(usual);
    return __builtin_expect(kept == (1U << LANE_COUNT) - 1, 1)
               ? fast
               : LANE(replace)(kept, fast, slow, x, y);
}

LANE_FUNCTION LANE_REAL LANE(ratio)(LANE_REAL x, LANE_REAL y) { return x / y; }

// Whether every lane is positive, normal and finite.
LANE_FUNCTION bool LANE(is_plain)(LANE_REAL x) {
    const LANE_MASK plain = LANE(le)(LANE(splat)(LANE_BY_WIDTH(FLT_MIN, DBL_MIN)), x) &
                            LANE(lt)(x, LANE(splat)(INFINITY));
    return __builtin_expect(LANE_BITS(plain) == (1U << LANE_COUNT) - 1, 1);
}

// NaN passes through.
LANE_FUNCTION LANE_REAL LANE(between)(LANE_REAL x, LANE_SCALAR least, LANE_SCALAR most) {
    return LANE(min)(LANE(splat)(most), LANE(max)(LANE(splat)(least), x));
}

// x is n * ln 2 + the result. `biased` gets n as LANE(times_power_of_2) takes it.
LANE_FUNCTION LANE_REAL LANE(split_for_exp)(LANE_REAL x, LANE_REAL *biased) {
    const LANE_REAL rounder =
        LANE(splat)(LANE_BY_WIDTH(V_EXPONENT_ROUNDER_F32, V_EXPONENT_ROUNDER_F64));
    *biased = LANE(fma)(x, LANE(splat)((LANE_SCALAR)M_LOG2E), rounder);
    const LANE_REAL n = *biased - rounder;
    // ln 2 in two parts, the first short enough that its product with n is exact.
    x = LANE(fma)(n, LANE(splat)(-LANE_BY_WIDTH(0x1.62e4p-1, 0x1.62e42feep-1)), x);
    return LANE(fma)(n, LANE(splat)(-LANE_BY_WIDTH(1.4286068e-6, 1.9082149292705877e-10)), x);
}

// (exp(r) - 1 - r) / r^2, for |r| up to ln(2) / 2.
LANE_FUNCTION LANE_REAL LANE(exp_tail)(LANE_REAL r) {
    const double narrow[] = {0.0013870646, 0.008366259, 0.041667435, 0.16666546, 0.49999997};
    const double wide[] = {2.0914685161418067e-09,
                           2.5105214474751413e-08,
                           2.7557273647451087e-07,
                           2.7557255406285044e-06,
                           2.480158732554432e-05,
                           0.00019841269874815834,
                           0.001388888888888375,
                           0.008333333333326136,
                           0.04166666666666667,
                           0.1666666666666667,
                           0.5};
    return LANE_EITHER_POLYNOMIAL(r, narrow, wide);
}

LANE_FUNCTION LANE_REAL LANE(small_exp)(LANE_REAL r) {
    const LANE_REAL one = LANE(splat)(1);
    return LANE(fma)(LANE(fma)(LANE(exp_tail)(r), r, one), r, one);
}

LANE_FUNCTION LANE_REAL LANE(fast_exp)(LANE_REAL x) {
    LANE_REAL biased;
    const LANE_REAL r = LANE(split_for_exp)(
        LANE(between)(x, LANE_BY_WIDTH(-105, -746), LANE_BY_WIDTH(89, 710)), &biased);
    return LANE(times_power_of_2)(LANE(small_exp)(r), biased);
}

// For x from -50 to just past overflow. It works with half of 2^n, which is finite there.
LANE_FUNCTION LANE_REAL LANE(bounded_expm1)(LANE_REAL x) {
    LANE_REAL biased;
    const LANE_REAL r = LANE(split_for_exp)(x, &biased);
    const LANE_REAL half =
        (LANE_REAL)(((LANE(words))biased - (LANE_IS_WIDE ? 1024 : 128)) << LANE_FRACTION_BITS);
    const LANE_REAL small = LANE(fma)(r * r, LANE(exp_tail)(r), r);
    return 2 * LANE(fma)(half, small, half - (LANE_SCALAR)0.5);
}

LANE_FUNCTION LANE_REAL LANE(expm1)(LANE_REAL x) {
    return LANE(copysign)(LANE(bounded_expm1)(LANE(between)(x, -50, LANE_BY_WIDTH(89, 710))), x);
}

LANE_FUNCTION LANE_REAL LANE(tanh)(LANE_REAL x) {
    const LANE_REAL e = LANE(bounded_expm1)(LANE(max)(LANE(splat)(-50), -2 * LANE(abs)(x)));
    return LANE(copysign)(e / (e + 2), x);
}

// The polynomial, or in f64 the ratio of two, fits -log(erfc(a)) / a - 1.
LANE_FUNCTION LANE_REAL LANE(erf)(LANE_REAL x) {
    const double narrow[] = {-9.388222e-06, 0.00011886361,  -0.0006373708,
                             0.0016756874,  -0.00016951175, -0.01914782,
                             0.102776304,   0.63661957,     0.12837917};
    const double above[] = {0.00011798533704929504, 0.003238611545373691, 0.031502052206640076,
                            0.16499214109915739,    0.5303710355276622,   1.0798374828791877,
                            1.3366104369212826,     0.8510162263131518,   0.1283791670955126};
    const double below[] = {
        0.00011800638817651481, 0.0033541796529469314, 0.03429884955337672, 0.1882078582655936,
        0.6310482405081083,     1.329395777395453,     1.670025275877211,   1};
    const LANE_REAL a = LANE(min)(LANE(splat)(LANE_BY_WIDTH(4, 6)), LANE(abs)(x));
    const LANE_REAL fit = LANE_IS_WIDE ? LANE_POLYNOMIAL(a, above) / LANE_POLYNOMIAL(a, below)
                                       : LANE_POLYNOMIAL(a, narrow);
    return LANE(copysign)(LANE(bounded_expm1)(-LANE(fma)(a, fit, a)), x);
}

// A positive finite x is 2^n * (1 + the result), and that sum is within a factor of sqrt(2) of 1.
LANE_FUNCTION LANE_REAL LANE(split_for_log)(LANE_REAL x, LANE_REAL *n) {
    const LANE_REAL one = LANE(splat)(1);
    LANE_REAL bias = LANE(splat)(LANE_BY_WIDTH(127, 1023));
    if (!LANE(is_plain)(x)) {
        const LANE_MASK tiny = LANE(lt)(x, LANE(splat)(LANE_BY_WIDTH(FLT_MIN, DBL_MIN)));
        x = LANE(select)(tiny, x * (LANE_SCALAR)0x1p60, x);
        bias = LANE(select)(tiny, bias + 60, bias);
    }
    const LANE(words) least = (LANE(words))LANE(splat)((LANE_SCALAR)M_SQRT1_2);
    const LANE(words) bits = (LANE(words))x + ((LANE(words))one - least);
    *n = LANE(exponent)((LANE_REAL)bits) - bias;
    const LANE(words) fraction = bits & ~(~(LANE(words)){0} << LANE_FRACTION_BITS);
    return (LANE_REAL)(fraction + least) - 1;
}

// log(1 + f), for what LANE(split_for_log) gives.
LANE_FUNCTION LANE_REAL LANE(small_log1p)(LANE_REAL f) {
    const double narrow[] = {0.087405376, -0.14309868, 0.14916763, -0.1657003,
                             0.19962157,  -0.25001785, 0.33333948, -0.4999999};
    if (!LANE_IS_WIDE)
        return LANE(fma)(f * f, LANE_POLYNOMIAL(f, narrow), f);
    // It is 2 * atanh(s), and 2 * s is f - s * f.
    const double wide[] = {0.14616576421644387, 0.15331711346672997, 0.18182889433757515,
                           0.22222211130560726, 0.28571428626001427, 0.3999999999989945,
                           0.666666666666667};
    const LANE_REAL s = f / (f + 2);
    return LANE(fma)(s, LANE(fma)(s * s, LANE_POLYNOMIAL(s * s, wide), -f), f);
}

// `finite` where x is positive and finite, and otherwise what any logarithm gives.
LANE_FUNCTION LANE_REAL LANE(log_at_edges)(LANE_REAL x, LANE_REAL finite) {
    if (LANE(is_plain)(x))
        return finite;
    const LANE_REAL zero = LANE(splat)(0), infinity = LANE(splat)(INFINITY);
    const LANE_REAL edge = LANE(select)(LANE(eq)(x, zero), -infinity, x * infinity + infinity);
    return LANE(select)(LANE(lt)(zero, x) & LANE(lt)(x, infinity), finite, edge);
}

// log(x) + `addend`, which is small.
LANE_FUNCTION LANE_REAL LANE(log_plus)(LANE_REAL x, LANE_REAL addend) {
    LANE_REAL n;
    const LANE_REAL small = LANE(small_log1p)(LANE(split_for_log)(x, &n)) + addend;
    return LANE(log_at_edges)(x, LANE(fma)(n, LANE(splat)((LANE_SCALAR)M_LN2), small));
}

// The compiler drops an addition of -0, but not one of 0.
LANE_FUNCTION LANE_REAL LANE(log)(LANE_REAL x) { return LANE(log_plus)(x, -LANE(splat)(0)); }

LANE_FUNCTION LANE_REAL LANE(log1p)(LANE_REAL x) {
    const LANE_REAL sum = x + 1, lost = x - (sum - 1);
    return LANE(copysign)(LANE(log_plus)(sum, lost / sum), x);
}

LANE_FUNCTION LANE_REAL LANE(log2)(LANE_REAL x) {
    LANE_REAL n;
    const LANE_REAL small = LANE(small_log1p)(LANE(split_for_log)(x, &n));
    return LANE(log_at_edges)(x, LANE(fma)(small, LANE(splat)((LANE_SCALAR)M_LOG2E), n));
}

// sin(x + turns * pi), for `turns` 0 or 1/2. Three parts of pi reach up to a limit, past which the
// C library's `slow` takes over.
LANE_FUNCTION LANE_REAL LANE(turned_sin)(LANE_REAL x, LANE_SCALAR turns,
                                         double (*slow)(double, double)) {
    const double narrow[] = {2.5976985e-06, -0.00019806194, 0.008333025, -0.16666658};
    const double wide[] = {2.7313616626558458e-15, -7.643963628352696e-13, 1.6058977103490652e-10,
                           -2.505210761377135e-08, 2.75573192191379e-06,   -0.0001984126984125488,
                           0.008333333333333316,   -0.16666666666666666};
    const LANE_SCALAR rounder = LANE_BY_WIDTH(0x1.8p23, 0x1.8p52);
    const LANE_REAL size = LANE(abs)(x);
    const LANE_REAL rounded =
        LANE(fma)(size, LANE(splat)((LANE_SCALAR)M_1_PI), LANE(splat)(turns)) + rounder;
    const LANE_REAL back = turns + (rounder - rounded);
    LANE_REAL r = LANE(fused)(back, LANE(splat)((LANE_SCALAR)M_PI), size);
    r = LANE(fused)(back, LANE(splat)(LANE_BY_WIDTH(-0x1.777a5cp-24, 0x1.1a62633145c07p-53)), r);
    r = LANE(fma)(back, LANE(splat)(LANE_BY_WIDTH(-0x1.ee59dap-49, -0x1.f1976b7ed8fbcp-109)), r);
    const LANE_REAL r2 = r * r;
    const LANE_REAL tail = LANE_EITHER_POLYNOMIAL(r2, narrow, wide);
    LANE(words) sign = (LANE(words))rounded << (8 * sizeof(LANE_SCALAR) - 1);
    if (turns == 0)
        sign ^= (LANE(words))x ^ (LANE(words))size;
    const LANE_REAL fast = (LANE_REAL)((LANE(words))LANE(fma)(r * r2, tail, r) ^ sign);
    return LANE(or_else)(LANE(lt)(size, LANE(splat)(LANE_BY_WIDTH(0x1p18, 0x1p30))), fast, slow, x,
                         x);
}

LANE_FUNCTION LANE_REAL LANE(sin)(LANE_REAL x) { return LANE(turned_sin)(x, 0, oar_sin_of_first); }
LANE_FUNCTION LANE_REAL LANE(cos)(LANE_REAL x) {
    return LANE(turned_sin)(x, 0.5F, oar_cos_of_first);
}

LANE_FUNCTION LANE_REAL LANE(atan2)(LANE_REAL y, LANE_REAL x) {
    const double narrow[] = {0.0029203598, -0.01636652, 0.043209426, -0.075519934,
                             0.10665893,   -0.14211024, 0.19993769,  -0.33333153};
    const double wide[] = {-2.0644597582794664e-05, 0.00022668095482991654, -0.0011800353127910444,
                           0.003898494648396717,    -0.009261840486498633,  0.017079531155043754,
                           -0.02592628971396392,    0.03414196135675996,    -0.04096878435638438,
                           0.04675813951580683,     -0.052398607062064576,  0.058774679525381825,
                           -0.06665890812124205,    0.07692217130389593,    -0.09090901639724897,
                           0.11111110704378992,     -0.14285714272309952,   0.19999999999773918,
                           -0.3333333333333199};
    const LANE_REAL across = LANE(abs)(x), up = LANE(abs)(y), zero = LANE(splat)(0),
                    one = LANE(splat)(1);
    const LANE_MASK steep = LANE(lt)(across, up);
    const LANE_REAL longer = LANE(select)(steep, up, across);
    const LANE_REAL t =
        LANE(select)(steep, across, up) / LANE(select)(LANE(eq)(longer, zero), one, longer);
    LANE_REAL angle = LANE(fma)(t * t * t, LANE_EITHER_POLYNOMIAL(t * t, narrow, wide), t);
    angle = LANE(select)(steep, (LANE_SCALAR)M_PI_2 - angle, angle);
    angle = LANE(select)(LANE(lt)(LANE(copysign)(one, x), zero), (LANE_SCALAR)M_PI - angle, angle);
    return LANE(or_else)(LANE(eq)(angle, angle), LANE(copysign)(angle, y), atan2, y, x);
}

// pow(x, y) from `power`, which is that of |x|. The C library settles all where that is NaN.
LANE_FUNCTION LANE_REAL LANE(signed_power)(LANE_REAL x, LANE_REAL y, LANE_REAL power) {
    const LANE_REAL zero = LANE(splat)(0);
    const LANE_MASK is_whole = LANE(eq)(LANE(rint)(y), y);
    const LANE_MASK is_odd = is_whole & LANE(lt)(LANE(floor)(y / 2), y / 2);
    const LANE_MASK usual = LANE(eq)(power, power) & LANE(lt)(LANE(abs)(x), LANE(splat)(INFINITY));
    power = LANE(select)(is_odd, LANE(copysign)(power, x), power);
    power = LANE(select)(is_whole | LANE(le)(zero, x), power, LANE(splat)(NAN));
    return LANE(or_else)(usual, power, pow, x, y);
}
