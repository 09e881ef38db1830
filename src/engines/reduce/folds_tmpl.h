// The formulas of the folds, as a LANE template for floats and for unsigned integers. Each fold has
// four, which it may share with another:
//
//     start(s)                    sets the state `s` to that of no elements
//     lift(s, x, most, count, f)  sets it to that of `count` elements, 1 to the constant `most`
//     join(s, t)                  adds the state `t` to it
//     finish(s, f)                gives the result
//
// The device supplies LANE(magnitude), LANE(root), LANE(quick_exp) and LANE(quick_divide) for
// floats, and LANE(signed_max) and LANE(is_set) for integers.
#ifndef OAR_FOLD_LIFT
#define OAR_FOLD_LIFT(name)                                                                        \
    LANE_FUNCTION void LANE(name##_lift)(LANE_REAL * s, const LANE_REAL *x, int most, int count,   \
                                         const oar_fold *f)
// With a constant bound the loop unrolls, and the elements stay in registers.
#define OAR_FROM_SECOND                                                                            \
    for (int i = 1; i < most; i++)                                                                 \
        if (i < count)
// Sets `result` to the sum or the product of `term` for each element `i`. Even and odd terms form
// chains of their own, so that fewer steps wait for each other.
#define OAR_COMBINE(result, operation, term)                                                       \
    do {                                                                                           \
        LANE_REAL even = {0}, odd = {0};                                                           \
        for (int i = 0; i < most; i++) {                                                           \
            if (i % 2 == 0 && (i == 0 || i < count))                                               \
                even = i == 0 ? (term) : even operation(term);                                     \
            else if (i < count)                                                                    \
                odd = i == 1 ? (term) : odd operation(term);                                       \
        }                                                                                          \
        (result) = most > 1 && count > 1 ? even operation odd : even;                              \
    } while (0)
#define OAR_FOLDS_OF_FLOAT 1
#define OAR_FOLDS_OF_UNSIGNED 0
#define OAR_FOLDS_OF_PASTED(kind) OAR_FOLDS_OF_##kind
#define OAR_FOLDS_OF(kind) OAR_FOLDS_OF_PASTED(kind)
#endif

LANE_FUNCTION LANE_REAL LANE(fold_constant)(LANE_SCALAR value) {
    const LANE_REAL zero = {0};
    return zero + value;
}

LANE_FUNCTION void LANE(sum_start)(LANE_REAL *s) { s[0] = LANE(fold_constant)(0); }
LANE_FUNCTION void LANE(sum_join)(LANE_REAL *s, const LANE_REAL *t) { s[0] += t[0]; }
OAR_FOLD_LIFT(sum) { OAR_COMBINE(s[0], +, x[i]); }

LANE_FUNCTION void LANE(product_start)(LANE_REAL *s) { s[0] = LANE(fold_constant)(1); }
LANE_FUNCTION void LANE(product_join)(LANE_REAL *s, const LANE_REAL *t) { s[0] *= t[0]; }
OAR_FOLD_LIFT(product) { OAR_COMBINE(s[0], *, x[i]); }
LANE_FUNCTION LANE_REAL LANE(product_finish)(const LANE_REAL *s, const oar_fold *f) { return s[0]; }

#if OAR_FOLDS_OF(LANE_KIND)

// Adding zero makes a sum of negative zeros +0, whichever way they were joined.
LANE_FUNCTION LANE_REAL LANE(sum_finish)(const LANE_REAL *s, const oar_fold *f) {
    LANE_REAL sum = s[0] + 0;
    if ((LANE_SCALAR)f->divisor != 1)
        sum /= (LANE_SCALAR)f->divisor;
    return f->root ? LANE(root)(sum) : sum;
}

OAR_FOLD_LIFT(magnitudes) { OAR_COMBINE(s[0], +, LANE(magnitude)(x[i])); }

OAR_FOLD_LIFT(squares) { OAR_COMBINE(s[0], +, x[i] * x[i]); }

// The state is the sum of squared deviations, the count, one of the elements, and how far the mean
// lies from that. No rounded number is as large as the mean, so its size costs no accuracy.
LANE_FUNCTION void LANE(deviations_start)(LANE_REAL *s) {
    s[0] = s[1] = s[2] = s[3] = LANE(splat)(0);
}
OAR_FOLD_LIFT(deviations) {
    LANE_REAL sum;
    OAR_COMBINE(sum, +, x[i] - x[0]); // NaN for an infinity
    const LANE_REAL mean = sum * (1 / (LANE_SCALAR)count);
    OAR_COMBINE(s[0], +, (x[i] - x[0] - mean) * (x[i] - x[0] - mean));
    s[1] = LANE(splat)((LANE_SCALAR)count), s[2] = x[0], s[3] = mean;
}
// After Chan, Golub and LeVeque.
LANE_FUNCTION void LANE(deviations_join)(LANE_REAL *s, const LANE_REAL *t) {
    s[2] = LANE(select)(LANE(eq)(s[1], LANE(splat)(0)), t[2], s[2]);
    const LANE_REAL count = s[1] + t[1], gap = (t[2] - s[2]) + (t[3] - s[3]);
    const LANE_REAL step = gap * LANE(quick_divide)(t[1], LANE(max)(count, LANE(splat)(1)));
    s[0] += t[0] + step * s[1] * gap;
    s[1] = count;
    s[3] += step;
}

// The state is the sum of e^(x - shift), and the shift: the finite number nearest to the greatest
// x.
LANE_FUNCTION LANE_REAL LANE(greatest_finite)(void) {
    return LANE(splat)((LANE_SCALAR)(sizeof(LANE_SCALAR) == 4 ? (double)FLT_MAX : DBL_MAX));
}
LANE_FUNCTION void LANE(log_sum_exp_start)(LANE_REAL *s) {
    s[0] = LANE(splat)(0), s[1] = -LANE(greatest_finite)();
}
OAR_FOLD_LIFT(log_sum_exp) {
    LANE_REAL shift = LANE(max)(x[0], -LANE(greatest_finite)());
    OAR_FROM_SECOND shift = LANE(max)(x[i], shift);
    s[1] = LANE(min)(shift, LANE(greatest_finite)());
    s[0] = LANE(splat)(0);
    for (int i = 0; i < most; i++)
        if (i < count)
            s[0] += LANE(quick_exp)(x[i] - s[1]);
}
LANE_FUNCTION void LANE(log_sum_exp_join)(LANE_REAL *s, const LANE_REAL *t) {
    const LANE_REAL scale = LANE(quick_exp)(-LANE(magnitude)(s[1] - t[1]));
    const LANE_MASK rises = LANE(lt)(s[1], t[1]);
    s[0] = LANE(select)(rises, s[0], t[0]) * scale + LANE(select)(rises, t[0], s[0]);
    s[1] = LANE(max)(s[1], t[1]);
}
LANE_FUNCTION LANE_REAL LANE(log_sum_exp_finish)(const LANE_REAL *s, const oar_fold *f) {
    const LANE_REAL result = s[1] + LANE(log_abs)(s[0]);
    return f->kind == OAR_FOLD_POWERS ? LANE(exp)(result / (LANE_SCALAR)f->p) : result;
}

// Powers are held by their logarithms, so that none overflows.
OAR_FOLD_LIFT(powers) {
    LANE_REAL logs[OAR_MOST_LIFTED] = {0};
    for (int i = 0; i < most; i++)
        logs[i] = i < count ? LANE(log_abs)(x[i]) * (LANE_SCALAR)f->p : x[0];
    LANE(log_sum_exp_lift)(s, logs, most, count, f);
}

#else

LANE_FUNCTION LANE_REAL LANE(sum_finish)(const LANE_REAL *s, const oar_fold *f) { return s[0]; }

OAR_FOLD_LIFT(count) {
    s[0] = LANE(is_set)(x[0] & (LANE_SCALAR)f->value_bits);
    OAR_FROM_SECOND s[0] += LANE(is_set)(x[i] & (LANE_SCALAR)f->value_bits);
}

// The state is the greatest key. An element narrower than its lane lies at the top of it.
LANE_FUNCTION LANE_SCALAR LANE(top_of)(uint64_t bits) {
    return (LANE_SCALAR)(bits >> (64 - 8 * sizeof(LANE_SCALAR)));
}
LANE_FUNCTION LANE_REAL LANE(turn_negatives)(LANE_REAL x, const oar_fold *f) {
    const int top = 8 * sizeof(LANE_SCALAR) - 1;
    return top < 8 ? x : x ^ ((0 - (x >> top)) & LANE(top_of)(f->keys.of_negatives));
}
LANE_FUNCTION LANE_REAL LANE(bound_key)(LANE_REAL x, const oar_fold *f) {
    if (sizeof(LANE_SCALAR) == 1) // no float, so every bit is kept, and the offset is one bit
        return x ^ LANE(top_of)(f->keys.inverted ^ f->keys.offset);
    x = (x & LANE(top_of)(f->keys.kept)) ^ LANE(top_of)(f->keys.inverted);
    return LANE(turn_negatives)(x, f) + LANE(top_of)(f->keys.offset);
}
LANE_FUNCTION void LANE(bound_start)(LANE_REAL *s) {
    s[0] = LANE(fold_constant)(LANE(top_of)((uint64_t)1 << 63));
}
LANE_FUNCTION void LANE(bound_join)(LANE_REAL *s, const LANE_REAL *t) {
    s[0] = LANE(signed_max)(s[0], t[0]);
}
OAR_FOLD_LIFT(bound) {
    s[0] = LANE(bound_key)(x[0], f);
    OAR_FROM_SECOND s[0] = LANE(signed_max)(s[0], LANE(bound_key)(x[i], f));
}
LANE_FUNCTION LANE_REAL LANE(bound_finish)(const LANE_REAL *s, const oar_fold *f) {
    return LANE(turn_negatives)(s[0] - LANE(top_of)(f->keys.offset), f) ^
           LANE(top_of)(f->keys.inverted);
}

#endif
