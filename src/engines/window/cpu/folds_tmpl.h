// Sums and maxima of taps: runs of elements that lie a fixed distance apart.

// A maximum gives its second operand where either is NaN, and NaN stays so whatever bits it gains.
LANE_FUNCTION LANE_REAL LANE(combined)(bool takes_max, LANE_REAL a, LANE_REAL b) {
    return takes_max ? (LANE_REAL)((vu32)LANE(max)(a, b) | (vu32)LANE(max)(b, a)) : a + b;
}

// From a fold to a result. Adding 0 leaves one kind of zero, in whatever order the values met.
LANE_FUNCTION LANE_REAL LANE(finished)(bool takes_max, LANE_REAL fold, LANE_REAL divisor) {
    return takes_max ? fold + 0 : fold / divisor;
}

static __attribute__((noinline)) void LANE(store_last)(LANE_SCALAR *to, int64_t room, LANE_REAL v) {
    LANE(store_first)(to, room, v);
}

LANE_FUNCTION void LANE(store_within)(LANE_SCALAR *to, int64_t room, LANE_REAL v) {
    __builtin_expect(room >= LANE_COUNT, 1) ? v_store(to, (vu8)v) : LANE(store_last)(to, room, v);
}

LANE_FUNCTION tap_list LANE(taps_at)(const LANE_SCALAR *first, int64_t count, int64_t apart) {
    const int64_t size = sizeof *first;
    return (tap_list){(const char *)first, size == 4 ? OAR_F32 : OAR_F64, count, apart * size};
}

LANE_FUNCTION LANE_REAL LANE(fold_vector)(bool takes_max, tap_list taps, int64_t at,
                                          int64_t lanes) {
    const char *from = taps.first + at * oar_dtype_size(taps.dtype);
    LANE_REAL fold = LANE(load_widened)(from, taps.dtype, lanes);
#pragma GCC unroll 1
    for (int64_t tap = 1; tap < taps.count; tap++)
        fold = LANE(combined)(takes_max, fold,
                              LANE(load_widened)(from + tap * taps.apart, taps.dtype, lanes));
    return fold;
}

// The vectors at elements `low` and `high`, which share the loop's cost.
LANE_FUNCTION void LANE(fold_pair)(bool takes_max, tap_list taps, int64_t low, int64_t high,
                                   bool prefetches, int64_t ahead, LANE_REAL folds[2]) {
    const int64_t size = oar_dtype_size(taps.dtype), gap = (high - low) * size;
    const char *from = taps.first + low * size;
    folds[0] = LANE(load_widened)(from, taps.dtype, LANE_COUNT);
    folds[1] = LANE(load_widened)(from + gap, taps.dtype, LANE_COUNT);
    if (prefetches)
        prefetch_after(from, ahead);
#pragma GCC unroll 1 // a pointer for each tap costs a short row more than it saves
    for (int64_t tap = 1; tap < taps.count; tap++) {
        from += taps.apart;
        if (prefetches)
            prefetch_after(from, ahead);
        folds[0] =
            LANE(combined)(takes_max, folds[0], LANE(load_widened)(from, taps.dtype, LANE_COUNT));
        folds[1] = LANE(combined)(takes_max, folds[1],
                                  LANE(load_widened)(from + gap, taps.dtype, LANE_COUNT));
    }
}

// There are 1 to OAR_WINDOW_TAPS taps, and `count` fills a vector. The last vectors may overlap.
LANE_FUNCTION void LANE(fold_few)(bool takes_max, tap_list taps, LANE_SCALAR *to, int64_t count,
                                  int64_t ahead) {
    const int64_t last = count - LANE_COUNT;
    LANE_REAL folds[2];
    int64_t at = 0;
    for (; at + LANE_COUNT < last; at += 2 * LANE_COUNT) {
        LANE(fold_pair)(takes_max, taps, at, at + LANE_COUNT, true, ahead, folds);
        v_store(to + at, (vu8)folds[0]);
        v_store(to + at + LANE_COUNT, (vu8)folds[1]);
    }
    at = oar_min_i64(at, last);
    LANE(fold_pair)(takes_max, taps, at, last, true, ahead, folds);
    v_store(to + at, (vu8)folds[0]);
    v_store(to + last, (vu8)folds[1]);
}

// Lane i of `to` gets the fold of element i of each tap. Many taps are folded by halves, which
// bounds both the rounding errors and the streams from memory. Each halving takes two runs of
// `partial`.
// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void LANE(fold_taps)(const oar_window_job *job,
                                                      const tap_list *given, LANE_SCALAR *to,
                                                      int64_t count, LANE_SCALAR *partial) {
    tap_list taps = *given;
    if (taps.count == 0) {
        memset(to, 0, (size_t)count * sizeof *to);
        return;
    }
    if (taps.count > OAR_WINDOW_TAPS) {
        const int64_t half = taps.count / 2;
        const tap_list earlier = {taps.first, taps.dtype, half, taps.apart};
        const tap_list later = {taps.first + half * taps.apart, taps.dtype, taps.count - half,
                                taps.apart};
        LANE(fold_taps)(job, &earlier, partial, count, partial + 2 * count);
        LANE(fold_taps)(job, &later, partial + count, count, partial + 2 * count);
        taps = LANE(taps_at)(partial, 2, count);
    }
#define FOLD_FEW(takes_max, typed) LANE(fold_few)(takes_max, typed, to, count, job->ahead)
    if (count < LANE_COUNT)
        LANE(store_first)(to, count, LANE(fold_vector)(job->w.takes_max, taps, 0, count));
    else
        FOR_TAPS(FOLD_FEW, job->w.takes_max, taps);
#undef FOLD_FEW
}
