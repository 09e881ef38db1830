// A worker's loop over batches of output rows.
#include "engines/window/cpu/folds_tmpl.h"

#include "engines/window/cpu/across_tmpl.h"
#include "engines/window/cpu/mask_tmpl.h"

// Folds the input rows of `count` output rows into one each. A call would cost rows of 17 a fifth
// of their time, so the usual fold is made here.
LANE_FUNCTION void LANE(down)(const oar_window_job *job, bool takes_max, row_cursor at,
                              int64_t count, LANE_SCALAR *to, LANE_SCALAR *partial) {
    const oar_windows *w = &job->w;
    const int64_t lanes = w->columns.inputs * w->channels, bytes = lanes * oar_dtype_size(w->dtype);
    const int64_t most_taps = w->dtype >= OAR_F32 && lanes >= LANE_COUNT ? OAR_WINDOW_TAPS : 0;
    for (; count > 0; count--, next_row(&at, w), to += job->pitch) {
        const oar_window_side *row = &job->rows[at.row];
        const char *first = (const char *)w->x + (at.plane * w->rows.inputs + row->begin) * bytes;
        if (row->length > 0 && row->length <= most_taps)
            LANE(fold_few)
            (takes_max, LANE(taps_at)((const LANE_SCALAR *)first, row->length, lanes), to, lanes,
             job->ahead);
        else
            LANE(fold_taps)
            (job, &(tap_list){first, w->dtype, row->length, bytes}, to, lanes, partial);
    }
}

LANE_FUNCTION void LANE(slide_rows)(const oar_window_job *job, bool takes_max, row_cursor at,
                                    int64_t count, const LANE_SCALAR *row, LANE_SCALAR *out) {
    const int64_t out_lanes = job->w.columns.outputs * job->w.channels;
    for (; count > 0; count--, next_row(&at, &job->w), row += job->pitch, out += out_lanes) {
        const LANE_SCALAR counted = (LANE_SCALAR)job->rows[at.row].counted;
        if (job->w.columns.taken.step == 1)
            LANE(slide)(job, takes_max, row, out, count * out_lanes, counted, 1);
        else
            LANE(slide)(job, takes_max, row, out, count * out_lanes, counted, 2);
    }
}

static __attribute__((noinline)) void LANE(across)(const oar_window_job *job, row_cursor at,
                                                   int64_t count, const LANE_SCALAR *row,
                                                   LANE_SCALAR *out, LANE_SCALAR *turned) {
    const oar_windows *w = &job->w;
    if (job->way == OAR_WINDOW_SLIDING) {
        if (w->takes_max)
            LANE(slide_rows)(job, true, at, count, row, out);
        else
            LANE(slide_rows)(job, false, at, count, row, out);
        return;
    }
    const int64_t out_lanes = w->columns.outputs * w->channels;
    const int together = job->way == OAR_WINDOW_TURNED ? LANE_COUNT : 1;
    LANE_SCALAR *partial = turned + job->turned_lanes, counted[LANE_COUNT];
    for (; count > 0;
         count -= together, row += together * job->pitch, out += together * out_lanes) {
        for (int i = 0; i < together; i++, next_row(&at, w))
            counted[i] = (LANE_SCALAR)job->rows[at.row].counted;
        const LANE_REAL each = together > 1 ? (LANE_REAL)v_load(counted) : LANE(splat)(counted[0]);
        if (together > 1)
            LANE(across_turned)(job, row, out, count * out_lanes, each, turned, partial);
        else
            LANE(across_channels)(job, row, w->channels, out, count * out_lanes, each, partial);
    }
}

LANE_FUNCTION void LANE(window_rows)(const oar_window_job *job, int64_t begin, int64_t end,
                                     int32_t worker) {
    const oar_windows *w = &job->w;
    const int64_t size = oar_dtype_size(w->dtype), out_lanes = w->columns.outputs * w->channels;
    const int64_t batch = oar_round_up(job->batch, job->way == OAR_WINDOW_TURNED ? LANE_COUNT : 1);
    LANE_SCALAR *folded = (LANE_SCALAR *)(job->scratch + worker * job->scratch_bytes);
    LANE_SCALAR *results = folded + job->folded_lanes, *turned = results + job->result_lanes;
    LANE_SCALAR *partial = turned + job->turned_lanes;
    const bool converts = size != sizeof *folded;
    for (int64_t row = 0; job->way == OAR_WINDOW_SLIDING && row < batch; row++) {
        const LANE_SCALAR neutral = w->takes_max ? -INFINITY : 0;
        for (int64_t at = 0; at < job->margin; at++)
            folded[row * job->pitch + at] = neutral;
        for (int64_t at = job->margin + w->columns.inputs * w->channels; at < job->pitch; at++)
            folded[row * job->pitch + at] = neutral;
    }
    for (int64_t first = begin; first < end; first += batch) {
        const int64_t rows = oar_min_i64(batch, end - first);
        row_cursor at = {first / w->rows.outputs, first % w->rows.outputs};
        char *stored = (char *)w->out + first * out_lanes * size;
        LANE_SCALAR *out = converts ? results : (LANE_SCALAR *)stored;
        if (w->takes_max)
            LANE(down)(job, true, at, rows, folded + job->margin, partial);
        else
            LANE(down)(job, false, at, rows, folded + job->margin, partial);
        LANE(across)(job, at, rows, folded + job->margin, out, turned);
        for (int64_t i = 0; w->mask && i < rows; i++, next_row(&at, w))
            LANE(find_mask)(job, at, out + i * out_lanes, partial);
        if (converts)
            job->convert(&job->store, (const char *)results, stored, rows * out_lanes);
    }
}
