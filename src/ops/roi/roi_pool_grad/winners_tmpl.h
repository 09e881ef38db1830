// For simd.c, once per vector type. Several searches advance together, since each step of one
// waits for the step before. One that has ended sees its last pixels again, which cannot win twice.

LANE_FUNCTION void LANE(challenge)(LANE_REAL *best, LANE_REAL *winner, LANE_REAL value,
                                   LANE_REAL position) {
    const LANE_MASK wins = ~LANE(le)(value, *best) & LANE(eq)(*best, *best);
    *winner = LANE(select)(wins, position, *winner);
    *best = LANE(select)(wins, value, *best);
}

// Lanes are the window's columns. For each: its greatest value, and the position of that row.
LANE_FUNCTION void LANE(search_columns)(oar_dtype dtype, const oar_roi_window *window,
                                        oar_roi_span rows, LANE_REAL *bests, LANE_REAL *winners) {
    enum { RUNS = 2 };
    const int64_t size = oar_dtype_size(dtype), stride = window->maps->row_stride * size;
    const char *corner = oar_roi_window_data(window) + (rows.begin - window->top) * stride;
    const int64_t width = window->maps->width;
    const int32_t last = (window->width - 1) / LANE_COUNT;
    for (int32_t next = 0; next <= last; next += RUNS) {
        LANE_REAL best[RUNS], winner[RUNS];
        int64_t runs[RUNS];
        int counts[RUNS];
#pragma GCC unroll 2
        for (int i = 0; i < RUNS; i++) {
            runs[i] = oar_min_i64(next + i, last);
            counts[i] = (int)oar_min_i64(window->width - runs[i] * LANE_COUNT, LANE_COUNT);
            best[i] = LANE(splat)(-INFINITY);
            winner[i] = LANE(position)(rows.begin * width);
        }
        const char *row = corner;
        for (int32_t y = rows.begin; y < rows.end; y++, row += stride) {
#pragma GCC unroll 2
            for (int i = 0; i < RUNS; i++)
                LANE(challenge)
            (&best[i], &winner[i], LANE(fetch)(row + runs[i] * size * LANE_COUNT, dtype, counts[i]),
             LANE(position)(y * width));
        }
#pragma GCC unroll 2
        for (int i = 0; i < RUNS; i++) {
            bests[runs[i]] = best[i];
            winners[runs[i]] = winner[i];
        }
    }
}

// Each bin of a row then chooses among its columns.
static void LANE(search_plane)(const oar_roi_search *search, int32_t row) {
    const oar_roi_window *window = &search->window;
    LANE_REAL *bests = search->pixels, *rows = bests + oar_ceil_div(window->width, LANE_COUNT);
    const oar_dtype own = sizeof(LANE_SCALAR) == 4 ? OAR_F32 : OAR_F64;
    if (window->dtype == own)
        LANE(search_columns)(own, window, search->rows[row], bests, rows);
    else
        LANE(search_columns)(window->dtype, window, search->rows[row], bests, rows);
    LANE_REAL *winners = (LANE_REAL *)search->winners + (int64_t)row * search->bins.width;
    for (int32_t bin = 0; bin < search->bins.width; bin++) {
        const oar_roi_span span = search->columns[bin];
        int64_t best = INT64_MIN, first = 0;
        for (int32_t x = span.begin; x < span.end; x++) {
            LANE(index) above;
            memcpy(&above, (const LANE_SCALAR *)rows + (x - window->left), sizeof above);
            const int64_t key = order_of(((const LANE_SCALAR *)bests)[x - window->left]);
            const bool wins = (key > best) | ((key == best) & (above + x < first));
            first = wins ? above + x : first;
            best = key > best ? key : best;
        }
        winners[bin] = LANE(position)(first);
    }
}

// Lanes are channels. Takes the rows of bins from `top` on, one column of bins at a time.
static void LANE(search_pixels)(const oar_roi_search *search, int32_t top) {
    const oar_roi_window *window = &search->window;
    const int64_t width = window->maps->width, pitch = window->width;
    const LANE_REAL *firsts[SEARCHES], *lasts[SEARCHES];
    int64_t rows[SEARCHES], tallest = 0;
    for (int i = 0; i < SEARCHES; i++) {
        rows[i] = oar_min_i64(top + i, search->bins.height - 1);
        const oar_roi_span span = search->rows[rows[i]];
        firsts[i] = (const LANE_REAL *)search->pixels + (span.begin - window->top) * pitch;
        lasts[i] = firsts[i] + (span.end - span.begin - 1) * pitch;
        tallest = oar_max_i64(tallest, span.end - span.begin);
    }
    for (int32_t bin = 0; bin < search->bins.width; bin++) {
        const oar_roi_span span = search->columns[bin];
        LANE_REAL best[SEARCHES], winner[SEARCHES];
#pragma GCC unroll 8
        for (int i = 0; i < SEARCHES; i++) {
            best[i] = LANE(splat)(-INFINITY);
            winner[i] = LANE(position)(span.begin);
        }
        for (int64_t y = 0; y < tallest; y++) {
            const LANE_REAL *lines[SEARCHES];
#pragma GCC unroll 8
            for (int i = 0; i < SEARCHES; i++)
                lines[i] = firsts[i] + oar_min_i64(y * pitch, lasts[i] - firsts[i]);
            for (int64_t x = span.begin; x < span.end; x++)
#pragma GCC unroll 8
                for (int i = 0; i < SEARCHES; i++)
                    LANE(challenge)
            (&best[i], &winner[i], lines[i][x - window->left], LANE(position)(y * width + x));
        }
#pragma GCC unroll 8
        for (int i = 0; i < SEARCHES; i++)
            ((LANE_REAL *)search->winners)[rows[i] * search->bins.width + bin] =
                LANE(advance)(winner[i], search->rows[rows[i]].begin * width);
    }
}

// One bin in `count` channels. All loads come first, so that none waits to learn a store's address.
LANE_FUNCTION void LANE(add_channels)(oar_dtype dtype, int count, const char *grad, int64_t stride,
                                      const char *winners, LANE_SCALAR *sums, int64_t plane) {
    LANE_SCALAR *places[AT_ONCE], totals[AT_ONCE];
#pragma GCC unroll 8
    for (int c = 0; c < count; c++) {
        LANE(index) winner;
        memcpy(&winner, winners + c * sizeof winner, sizeof winner);
        places[c] = sums + c * plane + winner;
        totals[c] = *places[c] + (LANE_SCALAR)oar_load_f64(grad + c * stride, dtype, 0);
    }
#pragma GCC unroll 8
    for (int c = 0; c < count; c++)
        *places[c] = totals[c];
}

// The band in `count` channels from `first` on.
LANE_FUNCTION void LANE(add_band)(oar_dtype dtype, const oar_roi_search *search, int first,
                                  int count) {
    const oar_roi_window bins = search->bins;
    const int64_t size = oar_dtype_size(dtype), stride = bins.maps->channel_stride * size;
    const int64_t down = bins.maps->row_stride * size, across = bins.maps->column_stride * size;
    const int64_t plane = (int64_t)search->window.maps->height * search->window.maps->width;
    const char *grad = oar_roi_window_data(&bins) + first * stride;
    const char *winners = (const char *)search->winners + first * sizeof(LANE_SCALAR);
    LANE_SCALAR *sums = (LANE_SCALAR *)search->sums + first * plane;
    for (int32_t row = 0; row < bins.height; row++, grad += down)
        for (int32_t bin = 0; bin < bins.width; bin++, winners += VEC_BYTES)
            LANE(add_channels)(dtype, count, grad + bin * across, stride, winners, sums, plane);
}

static void LANE(add_to_winners)(const oar_roi_search *search) {
    const oar_roi_window *bins = &search->bins;
    for (int32_t row = 0; row < bins->height; row += search->by_planes ? 1 : SEARCHES)
        (search->by_planes ? LANE(search_plane) : LANE(search_pixels))(search, row);
    const oar_dtype own = sizeof(LANE_SCALAR) == 4 ? OAR_F32 : OAR_F64;
    int c = 0;
    for (; bins->dtype == own && bins->channels - c >= AT_ONCE; c += AT_ONCE)
        LANE(add_band)(own, search, c, AT_ONCE);
    for (; c < bins->channels; c++)
        LANE(add_band)(bins->dtype, search, c, 1);
}
