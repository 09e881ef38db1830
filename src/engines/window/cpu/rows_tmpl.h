// Each way across takes a row that was folded down, and gives an output row. Its sums are divided
// by `divisor` times their columns' counts.
#include "engines/window/cpu/folds_tmpl.h"
#include "engines/window/cpu/mask_tmpl.h"

// Every `step`th lane from `x`.
LANE_FUNCTION LANE_REAL LANE(load_every)(const LANE_SCALAR *x, int step) {
    return (LANE_REAL)(step == 1 ? v_load(x)
                                 : v_even_items(v_load(x), v_load(x + LANE_COUNT), sizeof *x));
}

// It reads past the row, and with `may_overrun` writes past it too.
LANE_FUNCTION void LANE(slide)(const oar_window_job *job, bool takes_max, const LANE_SCALAR *row,
                               LANE_SCALAR *out, LANE_SCALAR divisor, int step, bool may_overrun) {
    const oar_intervals *taken = &job->w.columns.taken;
    const int64_t channels = job->w.channels, count = job->w.columns.outputs * channels;
    const int64_t reach = (taken->end - taken->begin) * channels;
    const LANE_SCALAR *counts = job->counts, *x = row + taken->begin * channels;
    for (int64_t at = 0; at < count; at += LANE_COUNT, x += step * LANE_COUNT) {
        LANE_REAL fold = LANE(load_every)(x, step);
        for (int64_t tap = channels; tap < reach; tap += channels)
            fold = LANE(combined)(takes_max, fold, LANE(load_every)(x + tap, step));
        fold = LANE(finished)(takes_max, fold, divisor * (LANE_REAL)v_load(counts + at));
        LANE(store_first)(out + at, may_overrun ? LANE_COUNT : count - at, fold);
    }
}

LANE_FUNCTION void LANE(across_channels)(const oar_window_job *job, bool takes_max,
                                         const LANE_SCALAR *row, LANE_SCALAR *out,
                                         LANE_SCALAR divisor, LANE_SCALAR *partial) {
    const int64_t channels = job->w.channels, size = sizeof *row;
    const LANE_SCALAR *counts = job->counts;
    for (int64_t i = 0; i < job->w.columns.outputs; i++, out += channels) {
        const oar_interval columns = job->columns[i];
        LANE(taps)
        taps = {(const char *)(row + columns.begin * channels), size == 4 ? OAR_F32 : OAR_F64,
                columns.end - columns.begin, channels * size};
        if (taps.count == 0 || taps.count > OAR_WINDOW_TAPS) {
            const LANE(taps) all = taps;
            LANE(fold_taps)(takes_max, &all, out, channels, partial);
            taps.first = (const char *)out;
            taps.count = 1;
        }
        const LANE_REAL by = LANE(splat)(takes_max ? 1 : divisor * counts[i]);
        int64_t at = 0;
        for (; at + LANE_COUNT <= channels; at += LANE_COUNT)
            v_store(out + at,
                    (vu8)LANE(finished)(takes_max,
                                        LANE(fold_vector)(takes_max, taps, at, LANE_COUNT), by));
        if (at < channels)
            LANE(store_first)
        (out + at, channels - at,
         LANE(finished)(takes_max, LANE(fold_vector)(takes_max, taps, at, channels - at), by));
    }
}

LANE_FUNCTION void LANE(across_one_channel)(const oar_window_job *job, bool takes_max,
                                            const LANE_SCALAR *row, LANE_SCALAR *out,
                                            LANE_SCALAR divisor) {
    enum { SCALAR_TAPS = 4 };
    const LANE_SCALAR *counts = job->counts;
    for (int64_t i = 0; i < job->w.columns.outputs; i++) {
        const oar_interval columns = job->columns[i];
        LANE_SCALAR fold = 0;
        if (takes_max || columns.end - columns.begin > SCALAR_TAPS)
            fold = LANE(fold_run)(takes_max, row + columns.begin, columns.end - columns.begin);
        else
            for (int64_t column = columns.begin; column < columns.end; column++)
                fold += row[column];
        out[i] = takes_max ? fold + 0 : fold / (divisor * counts[i]);
    }
}

LANE_FUNCTION void LANE(across)(const oar_window_job *job, bool takes_max, const LANE_SCALAR *row,
                                LANE_SCALAR *out, LANE_SCALAR divisor, LANE_SCALAR *partial,
                                bool may_overrun) {
    if (job->slides && job->w.columns.taken.step == 1)
        LANE(slide)(job, takes_max, row, out, divisor, 1, may_overrun);
    else if (job->slides)
        LANE(slide)(job, takes_max, row, out, divisor, 2, may_overrun);
    else if (job->w.channels > 1)
        LANE(across_channels)(job, takes_max, row, out, divisor, partial);
    else
        LANE(across_one_channel)(job, takes_max, row, out, divisor);
}

LANE_FUNCTION void LANE(window_rows)(const oar_window_job *job, int64_t begin, int64_t end,
                                     int32_t worker) {
    const oar_windows *w = &job->w;
    const int64_t size = oar_dtype_size(w->dtype), in_lanes = w->columns.inputs * w->channels;
    const int64_t out_lanes = w->columns.outputs * w->channels;
    LANE_SCALAR *folded = (LANE_SCALAR *)(job->scratch + worker * job->scratch_bytes);
    LANE_SCALAR *results = folded + job->folded_lanes, *partial = results + job->result_lanes;
    const bool converts = size != sizeof *folded;
    for (int64_t row = 0; job->slides && row < job->batch; row++) {
        for (int64_t at = 0; at < job->margin; at++)
            folded[row * job->pitch + at] = LANE(neutral)(w->takes_max)[0];
        for (int64_t at = job->margin + in_lanes; at < job->pitch; at++)
            folded[row * job->pitch + at] = LANE(neutral)(w->takes_max)[0];
    }
    row_cursor down = {begin / w->rows.outputs, begin % w->rows.outputs}, at = down;
    for (int64_t first = begin; first < end; first += job->batch) {
        const int64_t rows = oar_min_i64(job->batch, end - first);
        for (int64_t i = 0; i < rows; i++, next_row(&down, w)) {
            const oar_interval taken = oar_interval_at(&w->rows.taken, down.row);
            const LANE(taps) taps = {input_row(w, down.plane, taken.begin), w->dtype,
                                     taken.end - taken.begin, in_lanes * size};
            LANE(fold_taps)
            (w->takes_max, &taps, folded + i * job->pitch + job->margin, in_lanes, partial);
        }
        char *stored = (char *)w->out + first * out_lanes * size;
        LANE_SCALAR *out = converts ? results : (LANE_SCALAR *)stored;
        for (int64_t i = 0; i < rows; i++, next_row(&at, w), out += out_lanes) {
            const LANE_SCALAR *row = folded + i * job->pitch + job->margin;
            const bool may_overrun = (end - first - i - 1) * out_lanes >= LANE_COUNT;
            if (w->takes_max)
                LANE(across)(job, true, row, out, 1, partial, may_overrun);
            else
                LANE(across)
            (job, false, row, out,
             w->divisor != 0 ? (LANE_SCALAR)w->divisor
                             : (LANE_SCALAR)oar_interval_length(&w->rows.counted, at.row),
             partial, may_overrun);
            if (w->mask)
                LANE(find_mask)(job, at, out, partial);
        }
        if (converts)
            job->convert(&job->store, (const char *)results, stored, rows * out_lanes);
    }
}
