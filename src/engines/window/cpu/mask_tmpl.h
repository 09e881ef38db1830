// Finds where the maxima came from. A window's pixels are visited from the last to the first, and
// each that equals the maximum, or is NaN, leaves its number.

// Of `count` results, up to a vector's. They are neighbouring channels if `step` is 0, and
// otherwise windows that are so far apart. `x` has the first pixel of the first.
LANE_FUNCTION void LANE(mark)(const oar_windows *w, const oar_window_side *row,
                              const oar_window_side *column, int32_t *mask,
                              const LANE_SCALAR *maxima, const LANE_SCALAR *x, int count,
                              int step) {
    const LANE_REAL most = LANE(load_first)(maxima, count);
    LANE_REAL pixels = {0}; // each 32 bits of a lane get the pixel of the first window
    for (int64_t y = row->length - 1; y >= 0; y--) {
        const int64_t first_pixel = (row->begin + y) * w->columns.inputs + column->begin;
        for (int64_t k = column->length - 1; k >= 0; k--) {
            const LANE_SCALAR *from = x + (y * w->columns.inputs + k) * w->channels;
            LANE_REAL value = LANE(load_first)(from, count);
            if (step == 2)
                value = (LANE_REAL)v_even_items((vu8)value, v_load(from + LANE_COUNT), sizeof *x);
            pixels = LANE(select)(LANE(eq)(value, value) ^ LANE(eq)(value, most), pixels,
                                  (LANE_REAL)v_splat_i32((int32_t)(first_pixel + k)));
        }
    }
    const vu8 packed = sizeof *x == 4 ? (vu8)pixels : v_even_items((vu8)pixels, (vu8)pixels, 4);
    const vu8 numbers = (vu8)((vu32)packed + (vu32)(v_iota_i32() * step));
    count == LANES32 ? v_store(mask, numbers) : v_store_part(mask, count * 4, numbers);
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
    // These windows slide, and their vectors lie within the row.
    const oar_intervals *taken = &w->columns.taken;
    const bool slides = job->way == OAR_WINDOW_SLIDING && channels == 1;
    const int shift = taken->step == 2; // divides by the step
    const int64_t begin = (shift - taken->begin) >> shift;
    const int64_t end =
        slides ? oar_min_i64(((width - taken->end - shift) >> shift) + 1, outputs) : 0;
    for (int64_t i = 0; i < outputs; i++) {
        if (i >= begin && i < end && end - begin >= LANE_COUNT) {
            i = oar_min_i64(i, end - LANE_COUNT);
            const oar_window_side *column = &job->columns[i];
            if (shift)
                LANE(mark)(w, row, column, mask + i, maxima + i, x + column->begin, LANE_COUNT, 2);
            else
                LANE(mark)(w, row, column, mask + i, maxima + i, x + column->begin, LANE_COUNT, 1);
            i += LANE_COUNT - 1;
            continue;
        }
        const oar_window_side *column = &job->columns[i];
        for (int64_t c = 0; c < channels; c += LANE_COUNT) {
            const int64_t place = i * channels + c;
            const LANE_SCALAR *first = x + column->begin * channels + c;
            if (channels - c >= LANE_COUNT)
                LANE(mark)(w, row, column, mask + place, maxima + place, first, LANE_COUNT, 0);
            else if (channels == 1)
                LANE(mark)(w, row, column, mask + place, maxima + place, first, 1, 0);
            else
                LANE(mark)
            (w, row, column, mask + place, maxima + place, first, (int)(channels - c), 0);
        }
    }
}
