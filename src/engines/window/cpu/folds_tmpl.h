// Sums and maxima of taps: runs of elements that lie a fixed distance apart.
#include "engines/scan/carry_tmpl.h"

typedef struct LANE(taps) {
    const char *first;
    oar_dtype dtype;
    int64_t count, apart; // in bytes
} LANE(taps);

LANE_FUNCTION LANE_REAL LANE(greater)(LANE_REAL a, LANE_REAL b) {
    return LANE(select)(LANE(eq)(b, b), LANE(max)(b, a), b); // NaN wins on either side
}

LANE_FUNCTION LANE_REAL LANE(combined)(bool takes_max, LANE_REAL a, LANE_REAL b) {
    return takes_max ? LANE(greater)(a, b) : a + b;
}

LANE_FUNCTION LANE_REAL LANE(neutral)(bool takes_max) {
    return LANE(splat)(takes_max ? -INFINITY : 0);
}

// From a fold to a result. Adding 0 leaves one kind of zero, in whatever order the values met.
LANE_FUNCTION LANE_REAL LANE(finished)(bool takes_max, LANE_REAL fold, LANE_REAL divisor) {
    return takes_max ? fold + 0 : fold / divisor;
}

LANE_FUNCTION LANE_REAL LANE(fold_vector)(bool takes_max, LANE(taps) taps, int64_t at,
                                          int64_t lanes) {
    const char *from = taps.first + at * oar_dtype_size(taps.dtype);
    LANE_REAL fold = LANE(load_widened)(from, taps.dtype, lanes);
    for (int64_t tap = 1; tap < taps.count; tap++)
        fold = LANE(combined)(takes_max, fold,
                              LANE(load_widened)(from + tap * taps.apart, taps.dtype, lanes));
    return fold;
}

// `count` is at least a vector's. The last vector may overlap the one before it.
LANE_FUNCTION void LANE(fold_vectors)(bool takes_max, LANE(taps) taps, LANE_SCALAR *to,
                                      int64_t count) {
    for (int64_t at = 0;; at += LANE_COUNT) {
        at = oar_min_i64(at, count - LANE_COUNT);
        v_store(to + at, (vu8)LANE(fold_vector)(takes_max, taps, at, LANE_COUNT));
        if (at == count - LANE_COUNT)
            return;
    }
}

// Compiles the loop for each dtype, and for f32 with the usual numbers of taps.
LANE_FUNCTION void LANE(fold_few)(bool takes_max, LANE(taps) t, LANE_SCALAR *to, int64_t count) {
    const bool narrow = sizeof *to == 4;
    const oar_dtype own = narrow ? OAR_F32 : OAR_F64;
    if (count < LANE_COUNT)
        LANE(store_first)(to, count, LANE(fold_vector)(takes_max, t, 0, count));
    else if (narrow && t.dtype == OAR_F16)
        LANE(fold_vectors)(takes_max, (LANE(taps)){t.first, OAR_F16, t.count, t.apart}, to, count);
    else if (narrow && t.dtype == OAR_BF16)
        LANE(fold_vectors)(takes_max, (LANE(taps)){t.first, OAR_BF16, t.count, t.apart}, to, count);
    else if (narrow && t.count == 2)
        LANE(fold_vectors)(takes_max, (LANE(taps)){t.first, own, 2, t.apart}, to, count);
    else if (narrow && t.count == 3)
        LANE(fold_vectors)(takes_max, (LANE(taps)){t.first, own, 3, t.apart}, to, count);
    else
        LANE(fold_vectors)(takes_max, (LANE(taps)){t.first, own, t.count, t.apart}, to, count);
}

// Lane i of `to` gets the fold of element i of each tap. Many taps are folded by halves, which
// bounds both the rounding errors and the streams from memory. Each halving takes two runs of
// `partial`.
// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void LANE(fold_taps)(bool takes_max, const LANE(taps) * given,
                                                      LANE_SCALAR *to, int64_t count,
                                                      LANE_SCALAR *partial) {
    LANE(taps) taps = *given;
    if (taps.count == 0) {
        memset(to, 0, (size_t)count * sizeof *to);
        return;
    }
    if (taps.count > OAR_WINDOW_TAPS) {
        const int64_t half = taps.count / 2;
        const LANE(taps) earlier = {taps.first, taps.dtype, half, taps.apart};
        const LANE(taps)
            later = {taps.first + half * taps.apart, taps.dtype, taps.count - half, taps.apart};
        LANE(fold_taps)(takes_max, &earlier, partial, count, partial + 2 * count);
        LANE(fold_taps)(takes_max, &later, partial + count, count, partial + 2 * count);
        taps = (LANE(taps)){(const char *)partial, sizeof *to == 4 ? OAR_F32 : OAR_F64, 2,
                            count * (int64_t)sizeof *to};
    }
    takes_max ? LANE(fold_few)(true, taps, to, count) : LANE(fold_few)(false, taps, to, count);
}

// The fold of `count` neighbouring lanes.
LANE_FUNCTION LANE_SCALAR LANE(fold_run)(bool takes_max, const LANE_SCALAR *x, int64_t count) {
    const LANE_REAL neutral = LANE(neutral)(takes_max);
    const int rest = (int)(count % LANE_COUNT);
    LANE_REAL fold = LANE(first_or)(LANE(load_first)(x + count - rest, rest), rest, neutral);
    LANE_REAL lost = LANE(splat)(0);
    for (int64_t left = count / LANE_COUNT; left > 0; left -= OAR_WINDOW_TAPS) {
        const LANE(taps) taps = {(const char *)x, sizeof *x == 4 ? OAR_F32 : OAR_F64,
                                 oar_min_i64(left, OAR_WINDOW_TAPS), VEC_BYTES};
        const LANE_REAL block = LANE(fold_vector)(takes_max, taps, 0, LANE_COUNT);
        if (takes_max || left <= OAR_WINDOW_TAPS)
            fold = LANE(combined)(takes_max, fold, block + lost);
        else
            LANE(add_carefully)(&fold, &lost, block);
        x += taps.count * LANE_COUNT;
    }
    return (takes_max ? LANE(fold_lanes)(fold, LANE(greater))
                      : LANE(fold_lanes)(fold, LANE(plus)))[0];
}
