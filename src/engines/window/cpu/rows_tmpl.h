// A worker's loop over batches of output rows.
#include "engines/window/cpu/folds_tmpl.h"
#include "engines/window/cpu/turn_tmpl.h"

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
        const tap_list lanes_down = LANE(taps_at)((const LANE_SCALAR *)first, row->length, lanes);
        if (row->length > 0 && row->length <= most_taps) {
            LANE(fold_few)(takes_max, lanes_down, to, lanes, job->ahead);
        } else {
            const tap_list taps = input_rows(job, at);
            LANE(fold_taps)(job, &taps, to, lanes, partial);
        }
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
        const tap_list one = LANE(taps_at)(row, 1, 0);
        if (together > 1)
            LANE(across_turned)(job, row, out, count * out_lanes, each, turned, partial);
        else
            LANE(across_channels)(job, &one, w->channels, out, count * out_lanes, each, partial);
    }
}

static void LANE(window_rows)(void *given, int64_t begin, int64_t end, int32_t worker) {
    const oar_window_job *job = given;
    const oar_windows *w = &job->w;
    const int64_t size = oar_dtype_size(w->dtype), out_lanes = w->columns.outputs * w->channels;
    if (job->way == OAR_WINDOW_DIRECT) {
        row_cursor at = {begin / w->rows.outputs, begin % w->rows.outputs};
        for (int64_t row = begin; row < end; row++, next_row(&at, w)) {
            const tap_list down = input_rows(job, at);
            const LANE_REAL counted = LANE(splat)((LANE_SCALAR)job->rows[at.row].counted);
            char *out = (char *)w->out + row * out_lanes * size;
            LANE(across_channels)(job, &down, w->channels, out, out_lanes, counted, NULL);
        }
        return;
    }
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

static void LANE(window_planes)(void *given, int64_t begin, int64_t end, int32_t worker) {
    enum { GROUP = OAR_WINDOW_LANES };
    const oar_window_planes *planes = given;
    oar_window_job job = planes->turned;
    const int64_t inputs = job.w.rows.inputs * job.w.columns.inputs;
    const int64_t outputs = job.w.rows.outputs * job.w.columns.outputs;
    const int64_t size = oar_dtype_size(planes->dtype),
                  lanes = planes->in_lanes + planes->out_lanes;
    const bool converts = size != sizeof(LANE_SCALAR);
    LANE_SCALAR *turned = (LANE_SCALAR *)planes->scratch + 2 * lanes * worker;
    LANE_SCALAR *results = turned + planes->in_lanes, *converted = turned + lanes;
    job.w.x = turned;
    job.w.out = results;
    for (int64_t group = begin; group < end; group++) {
        const tap_list x = {planes->x + group * GROUP * inputs * size, planes->dtype, 1, 0};
        char *stored = planes->out + group * GROUP * outputs * size;
        if (converts)
            LANE(fold_taps)(&job, &x, converted, GROUP * inputs, NULL);
        const LANE_SCALAR *from = converts ? converted : (const LANE_SCALAR *)x.first;
        for (int i = 0; i < GROUP; i += LANE_COUNT)
            LANE(turn)(from + i * inputs, inputs, turned + i, GROUP);
        LANE(window_rows)(&job, 0, job.w.rows.outputs, worker);
        LANE_SCALAR *to = converts ? converted : (LANE_SCALAR *)stored;
        const int64_t room = converts ? lanes : (end - group) * GROUP * outputs;
        for (int i = 0; i < GROUP; i += LANE_COUNT)
            LANE(turn_back)(results + i, GROUP, to + i * outputs, outputs, room - i * outputs);
        if (converts)
            job.convert(&job.store, (const char *)converted, stored, GROUP * outputs);
    }
}
