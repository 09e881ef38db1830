// exp, within 3 units in the last place, for a scalar or a vector of either width. It uses only
// exactly rounded operations, so all its instances agree in every bit. math/exp.h shows the macros.
#if EXP_WIDTH == 32
#define EXP_NUMBER(narrow, wide) narrow
#define EXP_SCALAR float
#else
#define EXP_NUMBER(narrow, wide) wide
#define EXP_SCALAR double
#endif

EXP_DECLARE(EXP_REAL x) {
    const int fraction_bits = EXP_NUMBER(23, 52);
    // Adding this rounds to a whole number, whose low bits are then n + twice the exponent's bias.
    const EXP_SCALAR rounder = EXP_NUMBER(0x1.8p23F + 254, 0x1.8p52 + 2046);
    x = EXP_CLAMP(x, EXP_NUMBER(-105.0F, -746.0), EXP_NUMBER(89.0F, 710.0));
    const EXP_REAL rounded = x * (EXP_SCALAR)1.4426950408889634 + rounder;
    const EXP_REAL n = rounded - rounder;
    // ln 2 in two parts, the first short enough that its product with n is exact.
    const EXP_REAL r = x - n * EXP_NUMBER(0x1.62e4p-1F, 0x1.62e42feep-1) -
                       n * EXP_NUMBER(1.4286068e-6F, 1.9082149292705877e-10);

    // Taylor's series, in pairs of terms to shorten the chain of dependent operations.
    const EXP_REAL r2 = r * r;
#if EXP_WIDTH == 32
    EXP_REAL tail = r2 * (1.0F / 720);
#else
    EXP_REAL tail = r2 * (r * (1.0 / 6227020800) + 1.0 / 479001600);
    tail = r2 * (tail + (r * (1.0 / 39916800) + 1.0 / 3628800));
    tail = r2 * (tail + (r * (1.0 / 362880) + 1.0 / 40320));
    tail = r2 * (tail + (r * (1.0 / 5040) + 1.0 / 720));
#endif
    tail = r2 * (tail + (r * ((EXP_SCALAR)1 / 120) + (EXP_SCALAR)1 / 24));
    tail = r2 * (tail + (r * ((EXP_SCALAR)1 / 6) + (EXP_SCALAR)1 / 2));

    // 2^n in two factors, as one could not reach the subnormals or infinity.
    const EXP_UINT exponents = EXP_BITS(rounded), half = exponents >> 1;
    return (tail + r + 1) * EXP_FROM_BITS(half << fraction_bits) *
           EXP_FROM_BITS((exponents - half) << fraction_bits);
}

#undef EXP_NUMBER
#undef EXP_SCALAR
#undef EXP_DECLARE
#undef EXP_WIDTH
#undef EXP_REAL
#undef EXP_UINT
#undef EXP_CLAMP
#undef EXP_BITS
#undef EXP_FROM_BITS
