// Finds where the maxima came from. A window's pixels are visited from the last to the first, and
// each that equals the maximum, or is NaN, leaves its number.

// Result i is compared with lane i * step, whose pixel is `pixel` + i * pixel_step.
LANE_FUNCTION void LANE(mark)(int32_t *restrict mask, const LANE_SCALAR *maxima, int64_t count,
                              const LANE_SCALAR *x, int step, int32_t pixel, int pixel_step) {
    for (int64_t i = 0; i < count; i++) {
        const LANE_SCALAR value = x[i * step];
        const int32_t found = -(int32_t)!__builtin_isless(value, maxima[i]) &
                              -(int32_t)((maxima[i] == maxima[i]) | (value != value));
        mask[i] = (found & (pixel + (int32_t)i * pixel_step)) | (~found & mask[i]);
    }
}

// Of a row of one channel whose windows slide: each tap is one run over the windows that have it.
LANE_FUNCTION void LANE(mark_by_taps)(const oar_window_axis *axis, int32_t *mask,
                                      const LANE_SCALAR *maxima, const LANE_SCALAR *x,
                                      int64_t first_pixel, int step) {
    for (int64_t offset = axis->taken.end - 1; offset >= axis->taken.begin; offset--) {
        const int64_t begin = offset < 0 ? oar_ceil_div(-offset, step) : 0,
                      column = begin * step + offset;
        const int64_t end = oar_min_i64(oar_ceil_div(axis->inputs - offset, step), axis->outputs);
        if (begin < end)
            LANE(mark)
        (mask + begin, maxima + begin, end - begin, x + column, step,
         (int32_t)(first_pixel + column), step);
    }
}

// For one output row. `widened` has room for an input row.
static __attribute__((noinline)) void LANE(find_mask)(const oar_window_job *job, row_cursor at,
                                                      const LANE_SCALAR *maxima,
                                                      LANE_SCALAR *widened) {
    const oar_windows *w = &job->w;
    const int64_t channels = w->channels, outputs = w->columns.outputs;
    const oar_interval rows = oar_interval_at(&w->rows.taken, at.row);
    int32_t *mask = w->mask + (at.plane * w->rows.outputs + at.row) * outputs * channels;
    memset(mask, 0, (size_t)(outputs * channels) * sizeof *mask);
    for (int64_t row = rows.end - 1; row >= rows.begin; row--) {
        const LANE(taps) stored = {input_row(w, at.plane, row), w->dtype, 1, 0};
        const LANE_SCALAR *x = w->dtype < OAR_F32 ? widened : (const LANE_SCALAR *)stored.first;
        const int64_t first_pixel = row * w->columns.inputs;
        if (w->dtype < OAR_F32)
            LANE(fold_taps)(false, &stored, widened, w->columns.inputs * channels, NULL);
        if (job->slides && channels == 1) {
            w->columns.taken.step == 1
                ? LANE(mark_by_taps)(&w->columns, mask, maxima, x, first_pixel, 1)
                : LANE(mark_by_taps)(&w->columns, mask, maxima, x, first_pixel, 2);
            continue;
        }
        for (int64_t i = 0; i < outputs; i++)
            for (int64_t column = job->columns[i].end - 1; column >= job->columns[i].begin;
                 column--)
                LANE(mark)
        (mask + i * channels, maxima + i * channels, channels, x + column * channels, 1,
         (int32_t)(first_pixel + column), 0);
    }
}
