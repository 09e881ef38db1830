// The ways across. Each takes rows that were folded down, and gives output rows. `room` counts the
// lanes from `out` on that may be written, and any that are not results are written again later.
// Loads run past the rows, into lanes that no result needs.

static __attribute__((noinline)) void LANE(store_last)(LANE_SCALAR *to, int64_t room, LANE_REAL v) {
    LANE(store_first)(to, room, v);
}

LANE_FUNCTION void LANE(store_within)(LANE_SCALAR *to, int64_t room, LANE_REAL v) {
    __builtin_expect(room >= LANE_COUNT, 1) ? v_store(to, (vu8)v) : LANE(store_last)(to, room, v);
}

LANE_FUNCTION void LANE(slide)(const oar_window_job *job, bool takes_max, const LANE_SCALAR *row,
                               LANE_SCALAR *out, int64_t room, LANE_SCALAR counted, int step) {
    const oar_intervals *taken = &job->w.columns.taken;
    const int64_t channels = job->w.channels, count = job->w.columns.outputs * channels;
    const tap_list taps =
        LANE(taps_at)(row + taken->begin * channels, taken->end - taken->begin, channels);
    const LANE_SCALAR *counts = job->counts;
    for (int64_t at = 0; at < count;) {
        LANE_REAL folds[2];
        LANE(fold_pair)(takes_max, taps, at * step, at * step + LANE_COUNT, false, 0, folds);
        if (step == 2)
            folds[0] = (LANE_REAL)v_even_items((vu8)folds[0], (vu8)folds[1], sizeof *row);
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++, at += LANE_COUNT) {
            if (i == 1 && (step == 2 || at >= count))
                break;
            const LANE_REAL divisor = counted * (LANE_REAL)v_load(counts + at);
            LANE(store_within)(out + at, room - at, LANE(finished)(takes_max, folds[i], divisor));
        }
    }
}

LANE_FUNCTION void LANE(by_channels)(const oar_window_job *job, bool takes_max,
                                     const LANE_SCALAR *row, int64_t channels, LANE_SCALAR *out,
                                     int64_t room, LANE_REAL counted, LANE_SCALAR *partial) {
    const oar_window_side *column = job->columns, *end = column + job->w.columns.outputs;
    for (; column < end; column++, out += channels, room -= channels) {
        tap_list taps = LANE(taps_at)(row + column->begin * channels, column->length, channels);
        if (taps.count == 0 || taps.count > 2 * OAR_WINDOW_TAPS) {
            const tap_list all = taps;
            LANE(fold_taps)(job, &all, partial, channels, partial + channels);
            taps = LANE(taps_at)(partial, 1, 0);
        }
        const LANE_REAL divisor = counted * (LANE_SCALAR)column->counted;
        int64_t at = 0;
        for (; at + 2 * LANE_COUNT <= channels; at += 2 * LANE_COUNT) {
            LANE_REAL folds[2];
            LANE(fold_pair)(takes_max, taps, at, at + LANE_COUNT, false, 0, folds);
            v_store(out + at, (vu8)LANE(finished)(takes_max, folds[0], divisor));
            v_store(out + at + LANE_COUNT, (vu8)LANE(finished)(takes_max, folds[1], divisor));
        }
        for (; at < channels; at += LANE_COUNT) {
            const LANE_REAL fold = LANE(fold_vector)(takes_max, taps, at, LANE_COUNT);
            LANE(store_within)(out + at, room - at, LANE(finished)(takes_max, fold, divisor));
        }
    }
}

static __attribute__((noinline)) void
LANE(across_channels)(const oar_window_job *job, const LANE_SCALAR *row, int64_t channels,
                      LANE_SCALAR *out, int64_t room, LANE_REAL counted, LANE_SCALAR *partial) {
    if (job->w.takes_max)
        LANE(by_channels)(job, true, row, channels, out, room, counted, partial);
    else
        LANE(by_channels)(job, false, row, channels, out, room, counted, partial);
}

LANE_FUNCTION void LANE(load_turned)(const LANE_SCALAR *from, int64_t pitch,
                                     LANE_REAL square[LANE_COUNT]) {
#pragma GCC unroll 16
    for (int i = 0; i < LANE_COUNT; i++)
        square[i] = (LANE_REAL)v_load(from + i * pitch);
    LANE(transpose_lanes)(square);
}

// Takes up to a vector's count of rows, which become further channels of one turned row.
LANE_FUNCTION void LANE(across_turned)(const oar_window_job *job, const LANE_SCALAR *rows,
                                       LANE_SCALAR *out, int64_t room, LANE_REAL counted,
                                       LANE_SCALAR *turned, LANE_SCALAR *partial) {
    const int64_t pitch = job->pitch, out_lanes = job->w.columns.outputs * job->w.channels;
    LANE_SCALAR *results = turned + oar_round_up(pitch, LANE_COUNT) * LANE_COUNT;
    LANE_REAL square[LANE_COUNT];
    for (int64_t at = 0; at < pitch; at += LANE_COUNT) {
        LANE(load_turned)(rows + at, pitch, square);
#pragma GCC unroll 16
        for (int i = 0; i < LANE_COUNT; i++)
            v_store(turned + (at + i) * LANE_COUNT, (vu8)square[i]);
    }
    const int64_t channels = job->w.channels * LANE_COUNT;
    LANE(across_channels)(job, turned, channels, results, out_lanes * LANE_COUNT, counted, partial);
    // The last square is first, as its vectors may reach into the next rows.
    for (int64_t at = (out_lanes - 1) / LANE_COUNT * LANE_COUNT; at >= 0; at -= LANE_COUNT) {
        LANE(load_turned)(results + at * LANE_COUNT, LANE_COUNT, square);
        const bool fits = at + (LANE_COUNT - 1) * out_lanes + LANE_COUNT <= room;
        LANE_SCALAR *to = fits ? out + at : turned;
#pragma GCC unroll 16
        for (int i = 0; i < LANE_COUNT; i++)
            v_store(to + i * (fits ? out_lanes : LANE_COUNT), (vu8)square[i]);
        for (int64_t i = 0, place = at; !fits && place < room && i < LANE_COUNT;
             i++, place += out_lanes)
            LANE(store_last)(out + place, room - place, (LANE_REAL)v_load(to + i * LANE_COUNT));
    }
}
