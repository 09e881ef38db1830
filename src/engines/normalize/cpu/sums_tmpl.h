// The sums of a summary over a run of bundles, lane by lane.
#include "engines/scan/carry_tmpl.h"

// Parts of vectors are rare and take much code, so they are moved out of line.
static __attribute__((noinline, cold)) LANE_REAL LANE(read_part)(const void *from, oar_dtype dtype,
                                                                 int64_t count) {
    return LANE(load_widened)(from, dtype, count);
}

static __attribute__((noinline, cold)) void LANE(write_part)(void *to, oar_dtype dtype,
                                                             int64_t count, LANE_REAL v) {
    LANE(store_narrowed)(to, dtype, count, v);
}

LANE_FUNCTION LANE_REAL LANE(read)(const void *from, oar_dtype dtype, int64_t count) {
    return count < LANE_COUNT ? LANE(read_part)(from, dtype, count)
                              : LANE(load_widened)(from, dtype, LANE_COUNT);
}

LANE_FUNCTION void LANE(write)(void *to, oar_dtype dtype, int64_t count, LANE_REAL v) {
    count < LANE_COUNT ? LANE(write_part)(to, dtype, count, v)
                       : LANE(store_narrowed)(to, dtype, LANE_COUNT, v);
}

// `bundles` that lie `step` lanes apart. A row goes on with single vectors and a tail, which is its
// last vector or, in a shorter row, all of it. Only the tail's `fresh` lanes have not been met.
typedef struct LANE(run) {
    const LANE_SCALAR *x;
    int64_t bundles, step;
    int singles, tail_count; // the latter is 0 where there is no tail
    int64_t tail_at;
    m32 fresh;
} LANE(run);

LANE_FUNCTION LANE(run) LANE(row_run)(const LANE_SCALAR *x, int64_t steps) {
    const int rest = (int)(steps % LANE_COUNT), count = (int)oar_min_i64(steps, LANE_COUNT);
    const vi32 lanes = v_iota_i32() >> (sizeof *x == 8);
    const vi32 fresh = (lanes >= count - rest) & (lanes < count);
    return (LANE(run)){x,
                       steps / BUNDLE_LANES,
                       BUNDLE_LANES,
                       (int)(steps / LANE_COUNT % BUNDLE),
                       rest ? count : 0,
                       steps - count,
                       v_lt_i32(fresh, v_splat_i32(0))};
}

LANE_FUNCTION LANE_REAL LANE(item)(LANE(run) run, int64_t bundle, int k) {
    return (LANE_REAL)v_load(run.x + bundle * run.step + k * LANE_COUNT);
}

LANE_FUNCTION LANE_REAL LANE(tail)(LANE(run) run) {
    return LANE(read)(run.x + run.tail_at, LANE_DTYPE, run.tail_count);
}

LANE_FUNCTION LANE_REAL LANE(fresh_or)(LANE(run) run, LANE_REAL v, LANE_REAL other) {
    return (LANE_REAL)v_select_i32(run.fresh, (vi32)v, (vi32)other);
}

// It passes over NaN, which the spread then meets.
LANE_FUNCTION void LANE(greatest)(LANE(run) run, LANE_REAL most[BUNDLE]) {
    EACH(k, BUNDLE) most[k] = LANE(first_centre)(OAR_NORM_SOFTMAX);
    if (run.tail_count)
        most[1] = LANE(max)(LANE(fresh_or)(run, LANE(tail)(run), most[1]), most[1]);
#pragma GCC unroll 1
    for (int k = 0; k < run.singles; k++)
        most[0] = LANE(max)(LANE(item)(run, run.bundles, k), most[0]);
    for (int64_t i = 0; i < run.bundles; i++)
        EACH(k, BUNDLE) most[k] = LANE(max)(LANE(item)(run, i, k), most[k]);
}

// The sums of x - origin. Their rounding matters little, as the drift makes up for it.
LANE_FUNCTION void LANE(rough_sums)(LANE(run) run, const LANE_REAL origins[BUNDLE],
                                    LANE_REAL sums[BUNDLE]) {
    EACH(k, BUNDLE) sums[k] = LANE(splat)(0);
    if (run.tail_count)
        sums[1] = LANE(fresh_or)(run, LANE(tail)(run) - origins[0], sums[1]);
#pragma GCC unroll 1
    for (int k = 0; k < run.singles; k++)
        sums[0] += LANE(item)(run, run.bundles, k) - origins[0];
    for (int64_t i = 0; i < run.bundles; i++)
        EACH(k, BUNDLE) sums[k] += LANE(item)(run, i, k) - origins[k];
}

// Long sums, which take in the plain sums of one block of bundles after another.
typedef struct LANE(totals) {
    LANE_REAL sums[BUNDLE], lost[BUNDLE];
} LANE(totals);

static __attribute__((noinline)) void LANE(carry)(LANE(totals) * totals, bool is_first,
                                                  const LANE_REAL block[BUNDLE]) {
    if (is_first)
        *totals = (LANE(totals)){0};
    for (int k = 0; k < BUNDLE; k++)
        LANE(add_carefully)(&totals->sums[k], &totals->lost[k], block[k]);
}

// After `done` bundles of the run. The last block's sums become those of the whole run.
LANE_FUNCTION void LANE(end_block)(LANE(totals) * totals, LANE(run) run, int64_t done,
                                   LANE_REAL block[BUNDLE]) {
    if (done < run.bundles) {
        const LANE_REAL copy[BUNDLE] = {block[0], block[1], block[2], block[3]};
        LANE(carry)(totals, done == BLOCK_BUNDLES, copy);
        EACH(k, BUNDLE) block[k] = LANE(splat)(0);
    } else if (done > BLOCK_BUNDLES) {
        EACH(k, BUNDLE) block[k] += totals->sums[k];
    }
}

// Turns each x, which is at most 0, into exp(x) / EXP_UNIT. The unit lifts every result that counts
// out of the subnormals, so its power of two is one shift. The vectors take each step in turn, as
// the processor does not look far enough ahead to overlap whole chains.
#define EXP_UNIT 0x1p-64F
LANE_FUNCTION void LANE(lifted_exps)(LANE_REAL *x, int count) {
    // Of 2^f, where |f| is at most a half: the least relative error, and Taylor's series.
    static const double narrow[] = {
        1, 0.693147004, 0.240222424, 0.0555073358, 0.00967151299, 0.00132647273};
    static const double series[] = {1.0,
                                    0.6931471805599453,
                                    0.24022650695910072,
                                    0.05550410866482158,
                                    0.009618129107628477,
                                    0.0013333558146428443,
                                    0.00015403530393381606,
                                    1.5252733804059838e-05,
                                    1.3215486790144305e-06,
                                    1.0178086009239696e-07,
                                    7.054911620801121e-09,
                                    4.44553827187081e-10,
                                    2.5678435993488196e-11};
    const bool wide = sizeof(LANE_SCALAR) == 8;
    const double *terms = wide ? series : narrow;
    const int bias = (wide ? 1023 : 127) + 64, degree = wide ? 12 : 5;
    // Adding this rounds to a whole number n, and leaves n + bias in the low bits. At the clamp
    // those are 0, and so is the result.
    const LANE_REAL rounder = LANE(splat)((LANE_SCALAR)((wide ? 0x1.8p52 : 0x1.8p23) + bias));
    const LANE_REAL log2e = LANE(splat)((LANE_SCALAR)M_LOG2E);
    LANE_REAL rounded[BUNDLE], sums[BUNDLE];
    EACH(k, count) x[k] = LANE(max)(LANE(splat)((LANE_SCALAR)(-bias * M_LN2)), x[k]);
    EACH(k, count) rounded[k] = LANE(fma)(x[k], log2e, rounder);
    EACH(k, count) x[k] = LANE(fma)(x[k], log2e, rounder - rounded[k]);
    EACH(k, count) sums[k] = LANE(splat)((LANE_SCALAR)terms[degree]);
    EACH(i, degree) {
        const LANE_REAL term = LANE(splat)((LANE_SCALAR)terms[degree - 1 - i]);
        EACH(k, count) sums[k] = LANE(fma)(sums[k], x[k], term);
    }
    EACH(k, count)
    x[k] = sums[k] *
           (wide ? (LANE_REAL)((vu64)rounded[k] << 52) : (LANE_REAL)((vu32)rounded[k] << 23));
}

// The lifted sums of exp(x - centre). Unless `lifted` is NULL it gets the terms, laid out as x is.
LANE_FUNCTION void LANE(sum_exps)(LANE(run) run, const LANE_REAL centres[BUNDLE],
                                  LANE_REAL sums[BUNDLE], LANE_SCALAR *lifted, ahead next) {
    LANE(totals) totals;
    LANE_REAL tail = LANE(splat)(0), terms[BUNDLE];
    EACH(k, BUNDLE) sums[k] = LANE(splat)(0);
    if (run.tail_count) { // it is read first and written last, as `lifted` may be x
        tail = LANE(tail)(run) - centres[0];
        LANE(lifted_exps)(&tail, 1);
        sums[1] = LANE(fresh_or)(run, tail, sums[1]);
    }
#pragma GCC unroll 1
    for (int k = 0; k < run.singles; k++) {
        terms[0] = LANE(item)(run, run.bundles, k) - centres[0];
        LANE(lifted_exps)(terms, 1);
        sums[0] += terms[0];
        if (lifted)
            v_store(lifted + run.bundles * run.step + k * LANE_COUNT, (vu8)terms[0]);
    }
    for (int64_t i = 0; i < run.bundles;) {
        for (const int64_t end = oar_min_i64(i + BLOCK_BUNDLES, run.bundles); i < end; i++) {
            EACH(k, BUNDLE) terms[k] = LANE(item)(run, i, k) - centres[k];
            LANE(lifted_exps)(terms, BUNDLE);
            EACH(k, BUNDLE) sums[k] += terms[k];
            if (lifted)
                EACH(k, BUNDLE) v_store(lifted + i * run.step + k * LANE_COUNT, (vu8)terms[k]);
            fetch(&next, true);
        }
        LANE(end_block)(&totals, run, i, sums);
    }
    if (run.tail_count && lifted)
        LANE(write)(lifted + run.tail_at, LANE_DTYPE, run.tail_count, tail);
    if (run.singles || run.tail_count)
        fetch(&next, true);
}

LANE_FUNCTION void LANE(add_deviation)(LANE_REAL deviation, LANE_REAL *drift, LANE_REAL *spread) {
    *drift += deviation;
    *spread = LANE(fma)(deviation, deviation, *spread);
}

// The sums of x - centre, and of its squares. They are too quick to hide a fetch of the result.
LANE_FUNCTION void LANE(sum_squares)(LANE(run) run, const LANE_REAL centres[BUNDLE],
                                     LANE_REAL drifts[BUNDLE], LANE_REAL spreads[BUNDLE],
                                     ahead next) {
    LANE(totals) drift_totals, spread_totals;
    EACH(k, BUNDLE) drifts[k] = spreads[k] = LANE(splat)(0);
    if (run.tail_count)
        LANE(add_deviation)
    (LANE(fresh_or)(run, LANE(tail)(run) - centres[0], drifts[1]), &drifts[1], &spreads[1]);
#pragma GCC unroll 1
    for (int k = 0; k < run.singles; k++)
        LANE(add_deviation)(LANE(item)(run, run.bundles, k) - centres[0], drifts, spreads);
    for (int64_t i = 0; i < run.bundles;) {
        for (const int64_t end = oar_min_i64(i + BLOCK_BUNDLES, run.bundles); i < end; i++) {
            EACH(k, BUNDLE)
            LANE(add_deviation)(LANE(item)(run, i, k) - centres[k], &drifts[k], &spreads[k]);
            fetch(&next, false);
        }
        LANE(end_block)(&drift_totals, run, i, drifts);
        LANE(end_block)(&spread_totals, run, i, spreads);
    }
    if (run.singles || run.tail_count)
        fetch(&next, false);
}
