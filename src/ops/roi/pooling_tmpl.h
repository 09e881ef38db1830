// For pooling_simd.c, once per vector type. Lanes are channels. Each row of bins first combines its
// rows of pixels into a line of slots, and then each bin combines its slots.

LANE_FUNCTION LANE_REAL LANE(neutral)(bool maximum, bool empty) {
    return LANE(splat)(maximum && !empty ? -INFINITY : 0);
}

LANE_FUNCTION LANE_REAL LANE(combine)(bool maximum, LANE_REAL sum, LANE_REAL weight,
                                      LANE_REAL value) {
    return maximum ? LANE(select)(LANE(eq)(value, value), LANE(max)(value, sum), value)
                   : LANE(fma)(value, weight, sum);
}

// One run of adjacent columns. Rows are combined with columns as the lanes, and only the result is
// transposed.
LANE_FUNCTION void LANE(combine_run)(bool maximum, oar_dtype dtype, const oar_roi_source *source,
                                     int32_t column, const oar_roi_tap *tap, const oar_roi_tap *end,
                                     LANE_REAL *slots) {
    const char *data = source->data + (int64_t)column * oar_dtype_size(dtype);
    const int64_t stride = source->channel_stride;
    LANE_REAL sums[LANE_COUNT];
#pragma GCC unroll 16
    for (int c = 0; c < LANE_COUNT; c++)
        sums[c] = LANE(neutral)(maximum, tap == end);
    for (; tap < end; tap++) {
        const char *row = data + tap->at * source->row_stride;
        const LANE_REAL weight = LANE(weight)(tap);
#pragma GCC unroll 16
        for (int c = 0; c < LANE_COUNT; c++)
            sums[c] = LANE(combine)(maximum, sums[c], weight,
                                    LANE(fetch)(row + c * stride, dtype, LANE_COUNT));
    }
    LANE(transpose_lanes)(sums);
#pragma GCC unroll 16
    for (int i = 0; i < LANE_COUNT; i++)
        slots[i] = sums[i];
}

static __attribute__((noinline)) void LANE(turn)(LANE_REAL *square) {
    LANE(transpose_lanes)(square);
}

// The same for fewer channels or columns than lanes.
LANE_FUNCTION void LANE(combine_short_run)(bool maximum, oar_dtype dtype,
                                           const oar_roi_source *source, int32_t column,
                                           const oar_roi_tap *first, const oar_roi_tap *end,
                                           LANE_REAL *slots) {
    const char *data = source->data + (int64_t)column * oar_dtype_size(dtype);
#pragma GCC unroll 16
    for (int c = 0; c < LANE_COUNT; c++)
        slots[c] = LANE(splat)(0);
    for (int c = 0; c < source->channels; c++, data += source->channel_stride) {
        LANE_REAL sum = LANE(neutral)(maximum, first == end);
        for (const oar_roi_tap *tap = first; tap < end; tap++)
            sum = LANE(combine)(
                maximum, sum, LANE(weight)(tap),
                LANE(fetch)(data + tap->at * source->row_stride, dtype, source->run_width));
        slots[c] = sum;
    }
    LANE(turn)(slots);
}

// Combines the rows of `count` separate columns. `count` is 8 if the channels are adjacent and fill
// the lanes, 4 if they are only adjacent, and otherwise 1.
LANE_FUNCTION void LANE(combine_pixels)(bool maximum, oar_dtype dtype, const oar_roi_source *source,
                                        const int32_t *columns, int count, const oar_roi_tap *tap,
                                        const oar_roi_tap *end, LANE_REAL *slots) {
    const int channels = count == 8 ? LANE_COUNT : source->channels;
    const bool apart = count == 1;
    const char *data[8];
    LANE_REAL sums[8];
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        data[i] = source->data + columns[i] * source->column_stride;
        sums[i] = LANE(neutral)(maximum, tap == end);
    }
    for (; tap < end; tap++) {
        const int64_t row = tap->at * source->row_stride;
        const LANE_REAL weight = LANE(weight)(tap);
#pragma GCC unroll 8
        for (int i = 0; i < count; i++) {
            const char *pixel = data[i] + row;
            vu8 lanes;
            if (apart)
                lanes = v_collect(pixel, oar_dtype_size(dtype), channels, source->channel_stride);
            sums[i] = LANE(combine)(maximum, sums[i], weight,
                                    apart ? LANE(fetch)((char *)&lanes, dtype, LANE_COUNT)
                                          : LANE(fetch)(pixel, dtype, channels));
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        slots[i] = sums[i];
}

LANE_FUNCTION void LANE(combine_rows)(bool maximum, oar_dtype dtype, const oar_roi_source *given,
                                      const oar_roi_plan *plan, int32_t row, LANE_REAL *line) {
    const oar_roi_source source = *given; // so that stores to `line` cannot change it
    const oar_roi_tap *first = plan->taps + plan->down[row],
                      *end = plan->taps + plan->down[row + 1];
    const int32_t *runs = plan->runs, count = plan->run_count;
    const bool full = source.channels == LANE_COUNT;
    int32_t i = 0;
    if (source.by_rows && full && source.run_width == LANE_COUNT) {
        for (; i < count; i++, line += LANE_COUNT)
            LANE(combine_run)(maximum, dtype, &source, runs[i], first, end, line);
    } else if (source.by_rows) {
        for (; i < count; i++, line += LANE_COUNT)
            LANE(combine_short_run)(maximum, dtype, &source, runs[i], first, end, line);
    } else if (source.channel_stride == oar_dtype_size(dtype)) {
        for (; full && count - i > 4; i += 8)
            LANE(combine_pixels)(maximum, dtype, &source, runs + i, 8, first, end, line + i);
        for (; i < count; i += 4)
            LANE(combine_pixels)(maximum, dtype, &source, runs + i, 4, first, end, line + i);
    } else {
        for (; i < count; i++)
            LANE(combine_pixels)(maximum, dtype, &source, runs + i, 1, first, end, line + i);
    }
}

// All rows of the band go through each bin's taps together, which keeps branches few.
LANE_FUNCTION void LANE(combine_slots)(bool maximum, const oar_roi_plan *plan,
                                       const oar_roi_band *band, int64_t pitch) {
    const int32_t width = band->width, *across = plan->across;
    const oar_roi_tap *taps = plan->taps;
    const LANE_REAL *lines[OAR_ROI_BAND];
    LANE_REAL *bins = band->bins;
#pragma GCC unroll 8
    for (int row = 0; row < OAR_ROI_BAND; row++)
        lines[row] = (const LANE_REAL *)band->lines + (row < band->height ? row * pitch : 0);
    for (int32_t bin = 0; bin < width; bin++) {
        const oar_roi_tap *tap = taps + across[bin], *end = taps + across[bin + 1];
        LANE_REAL sums[OAR_ROI_BAND];
#pragma GCC unroll 8
        for (int row = 0; row < OAR_ROI_BAND; row++)
            sums[row] = LANE(neutral)(maximum, tap == end);
        for (; tap < end; tap++) {
            const LANE_REAL weight = LANE(weight)(tap);
#pragma GCC unroll 8
            for (int row = 0; row < OAR_ROI_BAND; row++)
                sums[row] = LANE(combine)(maximum, sums[row], weight, lines[row][tap->at]);
        }
#pragma GCC unroll 8
        for (int row = 0; row < OAR_ROI_BAND; row++)
            bins[row * width + bin] = sums[row];
    }
}

// One channel of one row of bins, with columns as the lanes.
LANE_FUNCTION void LANE(plane_line)(bool maximum, oar_dtype dtype, const oar_roi_source *source,
                                    const char *plane, const oar_roi_plan *plan, int32_t row,
                                    int width, LANE_REAL *line) {
    enum { RUNS = OAR_ROI_RUN_PADDING + 1 };
    const oar_roi_tap *first = plan->taps + plan->down[row];
    const oar_roi_tap *end = plan->taps + plan->down[row + 1];
    for (int32_t run = 0, count = plan->run_count; run < count; run += RUNS) {
        const char *data[RUNS];
        LANE_REAL sums[RUNS];
#pragma GCC unroll 4
        for (int i = 0; i < RUNS; i++) {
            data[i] = plane + (int64_t)plan->runs[run + i] * oar_dtype_size(dtype);
            sums[i] = LANE(neutral)(maximum, first == end);
        }
        for (const oar_roi_tap *tap = first; tap < end; tap++) {
#pragma GCC unroll 4
            for (int i = 0; i < RUNS; i++)
                sums[i] = LANE(combine)(
                    maximum, sums[i], LANE(weight)(tap),
                    LANE(fetch)(data[i] + tap->at * source->row_stride, dtype, width));
        }
#pragma GCC unroll 4
        for (int i = 0; i < RUNS; i++)
            line[run + i] = sums[i];
    }
}

// One channel of a band. Its slots are single numbers, so the second pass uses one lane.
LANE_FUNCTION void LANE(pool_plane)(bool maximum, oar_dtype dtype, const oar_roi_source *source,
                                    const oar_roi_plan *plan, const oar_roi_band *band,
                                    int channel) {
    const int64_t size = oar_dtype_size(dtype), pitch = plan->run_count + OAR_ROI_RUN_PADDING;
    const char *plane = source->data + channel * source->channel_stride;
    const oar_roi_maps maps = *band->direct->maps;
    const int32_t height = band->height, *across = plan->across;
    const LANE_SCALAR *lines[OAR_ROI_BAND];
    for (int32_t row = 0; row < OAR_ROI_BAND; row++) {
        LANE_REAL *line = (LANE_REAL *)band->lines + (row < height ? row * pitch : 0);
        lines[row] = (const LANE_SCALAR *)line;
        const int32_t y = band->top + row;
        if (row < height && source->run_width == LANE_COUNT)
            LANE(plane_line)(maximum, dtype, source, plane, plan, y, LANE_COUNT, line);
        else if (row < height)
            LANE(plane_line)(maximum, dtype, source, plane, plan, y, source->run_width, line);
    }
    char *out = oar_roi_window_data(band->direct) + channel * maps.channel_stride * size;
    for (int32_t bin = 0; bin < maps.width; bin++, out += maps.column_stride * size) {
        const oar_roi_tap *tap = plan->taps + across[bin], *end = plan->taps + across[bin + 1];
        LANE_REAL sums[OAR_ROI_BAND];
#pragma GCC unroll 8
        for (int row = 0; row < OAR_ROI_BAND; row++)
            sums[row] = LANE(neutral)(maximum, tap == end);
        for (; tap < end; tap++) {
#pragma GCC unroll 8
            for (int row = 0; row < OAR_ROI_BAND; row++)
                sums[row] = LANE(combine)(maximum, sums[row], LANE(weight)(tap),
                                          LANE(splat)(lines[row][tap->at]));
        }
#pragma GCC unroll 8
        for (int row = 0; row < OAR_ROI_BAND; row++)
            if (row < height)
                LANE(deposit_one)(out + row * maps.row_stride * size, dtype, sums[row]);
    }
}

LANE_FUNCTION void LANE(pool_band)(bool maximum, oar_dtype dtype, const oar_roi_source *source,
                                   const oar_roi_plan *plan, const oar_roi_band *band) {
    if (band->direct) {
        for (int channel = 0; channel < source->channels; channel++)
            LANE(pool_plane)(maximum, dtype, source, plan, band, channel);
        return;
    }
    const int64_t pitch =
        (int64_t)plan->run_count * (source->by_rows ? LANE_COUNT : 1) + OAR_ROI_RUN_PADDING;
    LANE_REAL *lines = band->lines;
    for (int32_t row = 0; row < band->height; row++)
        LANE(combine_rows)(maximum, dtype, source, plan, band->top + row, lines + row * pitch);
    LANE(combine_slots)(maximum, plan, band, pitch);
}
