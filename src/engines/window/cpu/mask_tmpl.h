// Finds where the maxima came from. A window's pixels are visited from the last to the first, and
// each that equals the maximum, or is NaN, leaves its number.

// For one input row of sliding windows: each tap is one run over the windows that have it.
LANE_FUNCTION void LANE(mark_by_taps)(const oar_window_axis *axis, int32_t *restrict mask,
                                      const LANE_SCALAR *maxima, const LANE_SCALAR *x,
                                      int64_t first_pixel, int step) {
    for (int64_t offset = axis->taken.end - 1; offset >= axis->taken.begin; offset--) {
        const int64_t begin = offset < 0 ? oar_ceil_div(-offset, step) : 0;
        const int64_t end = oar_min_i64(oar_ceil_div(axis->inputs - offset, step), axis->outputs);
        int32_t pixel = (int32_t)(first_pixel + begin * step + offset);
        for (int64_t i = begin; i < end; i++, pixel = (int32_t)((uint32_t)pixel + step)) {
            const LANE_SCALAR value = x[i * step + offset];
            const int32_t found = -(int32_t)((value == maxima[i]) | (value != value));
            mask[i] = (found & pixel) | (~found & mask[i]);
        }
    }
}

// For `count` channels of one window, up to a vector's. `x` has them at the window's first pixel.
LANE_FUNCTION void LANE(mark_channels)(const oar_windows *w, const oar_window_side *row,
                                       const oar_window_side *column, int32_t *mask,
                                       const LANE_SCALAR *maxima, const LANE_SCALAR *x,
                                       int64_t count) {
    const LANE_REAL most = LANE(load_first)(maxima, count);
    LANE_REAL pixels = {0}; // each 32 bits of a lane get its pixel
    for (int64_t y = row->length - 1; y >= 0; y--) {
        const int64_t first_pixel = (row->begin + y) * w->columns.inputs + column->begin;
        for (int64_t k = column->length - 1; k >= 0; k--) {
            const LANE_REAL value =
                LANE(load_first)(x + (y * w->columns.inputs + k) * w->channels, count);
            pixels = LANE(select)(LANE(eq)(value, value) ^ LANE(eq)(value, most), pixels,
                                  (LANE_REAL)v_splat_i32((int32_t)(first_pixel + k)));
        }
    }
    const vu8 packed = sizeof *x == 4 ? (vu8)pixels : v_even_items((vu8)pixels, (vu8)pixels, 4);
    count == LANES32 ? v_store(mask, packed) : v_store_part(mask, (int)count * 4, packed);
}

// For one output row. `widened` has room for its input rows.
static __attribute__((noinline)) void LANE(find_mask)(const oar_window_job *job, row_cursor at,
                                                      const LANE_SCALAR *maxima,
                                                      LANE_SCALAR *widened) {
    const oar_windows *w = &job->w;
    const int64_t channels = w->channels, outputs = w->columns.outputs, width = w->columns.inputs;
    const oar_window_side *row = &job->rows[at.row];
    int32_t *mask = w->mask + (at.plane * w->rows.outputs + at.row) * outputs * channels;
    tap_list stored = input_rows(job, at);
    stored.count = 1; // as one run
    const LANE_SCALAR *x = w->dtype < OAR_F32 ? widened : (const LANE_SCALAR *)stored.first;
    if (w->dtype < OAR_F32)
        LANE(fold_taps)(job, &stored, widened, row->length * width * channels, NULL);
    if (job->way == OAR_WINDOW_SLIDING && channels == 1) {
        memset(mask, 0, (size_t)outputs * sizeof *mask);
        for (int64_t y = row->length - 1; y >= 0; y--) {
            const int64_t first_pixel = (row->begin + y) * width;
            if (w->columns.taken.step == 1)
                LANE(mark_by_taps)(&w->columns, mask, maxima, x + y * width, first_pixel, 1);
            else
                LANE(mark_by_taps)(&w->columns, mask, maxima, x + y * width, first_pixel, 2);
        }
        return;
    }
    for (int64_t i = 0; i < outputs; i++, mask += channels, maxima += channels) {
        const oar_window_side *column = &job->columns[i];
        const LANE_SCALAR *first = x + column->begin * channels;
        int64_t c = 0;
        for (; c + LANE_COUNT <= channels; c += LANE_COUNT)
            LANE(mark_channels)(w, row, column, mask + c, maxima + c, first + c, LANE_COUNT);
        if (c < channels)
            LANE(mark_channels)(w, row, column, mask + c, maxima + c, first + c, channels - c);
    }
}
