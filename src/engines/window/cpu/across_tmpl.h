// The ways across. Each takes rows that were folded down, and gives output rows. `room` counts the
// lanes from `out` on that may be written, and any that are not results are written again later.
// Loads run past the rows, into lanes that no result needs.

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

// Gives some vectors of one window's channels. Its pixels are `across` in each of the rows `down`.
LANE_FUNCTION void LANE(fold_window)(const oar_window_job *job, bool takes_max, tap_list down,
                                     tap_list across, int64_t at, int vectors, LANE_REAL divisor,
                                     char *out, int64_t room) {
    const int64_t size = oar_dtype_size(down.dtype), vector_bytes = LANE_COUNT * size;
    const LANE_REAL neutral = LANE(splat)(takes_max ? -INFINITY : 0);
    LANE_REAL folds[4] = {neutral, neutral, neutral, neutral};
    const char *row = across.first + at * size;
    for (int64_t y = 0; y < down.count; y++, row += down.apart) {
        const char *from = row;
#pragma GCC unroll 1
        for (int64_t tap = 0; tap < across.count; tap++, from += across.apart) {
#pragma GCC unroll 4
            for (int i = 0; i < vectors; i++) {
                const char *place = from + i * vector_bytes;
                if (i * vector_bytes % 64 == 0 && vectors > 1)
                    prefetch_after(place, job->ahead);
                folds[i] = LANE(combined)(takes_max, folds[i],
                                          LANE(load_widened)(place, down.dtype, LANE_COUNT));
            }
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++) {
        const LANE_REAL results = LANE(finished)(takes_max, folds[i], divisor);
        char *to = out + at * size + i * vector_bytes;
        if (vectors == 1 && size == sizeof(LANE_SCALAR)) // only lanes may be too few for a vector
            LANE(store_within)((LANE_SCALAR *)to, room - at, results);
        else
            LANE(store_narrowed)(to, down.dtype, LANE_COUNT, results);
    }
}

// `down` is one row of lanes, or else the rows of x. `out` has the same dtype.
LANE_FUNCTION void LANE(by_channels)(const oar_window_job *job, bool takes_max, tap_list down,
                                     int64_t channels, char *out, int64_t room, LANE_REAL counted,
                                     LANE_SCALAR *partial) {
    const int64_t size = oar_dtype_size(down.dtype), bytes = channels * size;
    const oar_window_side *column = job->columns, *end = column + job->w.columns.outputs;
    for (; column < end; column++, out += bytes, room -= channels) {
        tap_list across = {down.first + column->begin * bytes, down.dtype, column->length, bytes};
        if (size == sizeof *partial && across.count > OAR_WINDOW_PIXELS) {
            const tap_list all = across;
            LANE(fold_taps)(job, &all, partial, channels, partial + channels);
            across = LANE(taps_at)(partial, 1, 0);
        }
        const LANE_REAL divisor = counted * (LANE_SCALAR)column->counted;
        // For halves in narrow vectors, more at once would mostly be more code.
        const int64_t grouped = size == 2 && VEC_BYTES == 16 ? 0 : channels;
        int64_t at = 0;
        for (; at + 4 * LANE_COUNT <= grouped; at += 4 * LANE_COUNT)
            LANE(fold_window)(job, takes_max, down, across, at, 4, divisor, out, room);
        for (; at + 2 * LANE_COUNT <= grouped; at += 2 * LANE_COUNT)
            LANE(fold_window)(job, takes_max, down, across, at, 2, divisor, out, room);
        for (; at < channels; at += LANE_COUNT) {
            at = oar_min_i64(at, oar_max_i64(channels - LANE_COUNT, 0));
            LANE(fold_window)(job, takes_max, down, across, at, 1, divisor, out, room);
        }
    }
}

// Compiles the loops for each fold and dtype.
static __attribute__((noinline)) void
LANE(across_channels)(const oar_window_job *job, const tap_list *down, int64_t channels, void *out,
                      int64_t room, LANE_REAL counted, LANE_SCALAR *partial) {
#define BY_CHANNELS(takes_max, taps)                                                               \
    LANE(by_channels)(job, takes_max, taps, channels, out, room, counted, partial)
    FOR_TAPS(BY_CHANNELS, job->w.takes_max, *down);
#undef BY_CHANNELS
}

// Takes up to a vector's count of rows, which become further channels of one turned row.
LANE_FUNCTION void LANE(across_turned)(const oar_window_job *job, const LANE_SCALAR *rows,
                                       LANE_SCALAR *out, int64_t room, LANE_REAL counted,
                                       LANE_SCALAR *turned, LANE_SCALAR *partial) {
    const int64_t channels = job->w.channels, length = job->w.columns.outputs * channels;
    LANE_SCALAR *results = turned + oar_max_i64(job->pitch, LANE_COUNT) * LANE_COUNT;
    const tap_list row = LANE(taps_at)(turned, 1, 0);
    LANE(turn)(rows, job->pitch, turned, LANE_COUNT);
    LANE(across_channels)(job, &row, channels * LANE_COUNT, results, INT64_MAX, counted, partial);
    LANE(turn_back)(results, LANE_COUNT, out, length, room);
}
