#include "engines/window/cpu/window.h"

#include "engines/iterate/iterate.h"
#include "engines/window/cpu/job.h"
#include "math/scalar.h"

enum {
    BATCH_BYTES = 4096, // rows are read back well after they were written
    SLIDING_TAPS = 16,
    GRAIN_BYTES = 128 << 10,
    SPARE_LANES = 32 // two of the widest vectors, which a sliding fold may read past its row
};

static void choose_rows(const oar_call *call, oar_window_job *job) {
    const oar_windows *w = &job->w;
    const oar_intervals *taken = &w->columns.taken;
    const int64_t taps = taken->end - taken->begin;
    int64_t end = w->columns.inputs;
    job->slides = taken->divisor == 1 && taps <= SLIDING_TAPS &&
                  (taken->step == 1 || (taken->step == 2 && w->channels == 1)) &&
                  oar_route(call, "window.slide", w->columns.outputs > 1);
    if (job->slides) {
        job->margin = oar_max_i64(-taken->begin, 0) * w->channels;
        end = oar_max_i64(end, (w->columns.outputs - 1) * taken->step + taken->end);
    }
    job->pitch = job->margin + end * w->channels;
}

static oar_status list_columns(const oar_call *call, oar_window_job *job, oar_dtype lane) {
    const oar_window_axis *axis = &job->w.columns;
    const int64_t repeats = job->slides ? job->w.channels : 1;
    OAR_WORKSPACE(call, job->columns,
                  axis->outputs + oar_ceil_div((axis->outputs * repeats + SPARE_LANES) *
                                                   oar_element_bytes(lane),
                                               sizeof(oar_interval)));
    job->counts = job->columns + axis->outputs;
    for (int64_t i = 0; i < axis->outputs; i++) {
        const int64_t count = job->w.divisor != 0 ? 1 : oar_interval_length(&axis->counted, i);
        job->columns[i] = oar_interval_at(&axis->taken, i);
        for (int64_t at = i * repeats; !job->w.takes_max && at < (i + 1) * repeats; at++)
            oar_store_f64(job->counts, lane, at, (double)count);
    }
    return OAR_OK;
}

// How often a fold of `taps` is halved.
static int64_t halvings(int64_t taps) {
    int64_t count = 0;
    for (; taps > OAR_WINDOW_TAPS; taps -= taps / 2)
        count++;
    return count;
}

oar_status oar_windows_cpu(const oar_call *call, const oar_windows *request) {
    const oar_dtype lane = request->dtype == OAR_F64 ? OAR_F64 : OAR_F32;
    const int64_t size = oar_element_bytes(lane);
    oar_window_job job = {.w = *request,
                          .convert = OAR_SIMD_SELECT(call, oar_cast_elements),
                          .store = oar_cast_plan_of(lane, request->dtype)};
    oar_windows *w = &job.w;
    choose_rows(call, &job);
    OAR_TRY(list_columns(call, &job, lane));

    const int64_t rows = w->planes * w->rows.outputs, out_lanes = w->columns.outputs * w->channels;
    const int64_t in_lanes = w->columns.inputs * w->channels,
                  down = oar_longest_interval(&w->rows.taken);
    const int64_t partial_lanes =
        2 * oar_max_i64(halvings(down) * in_lanes,
                        halvings(oar_longest_interval(&w->columns.taken)) * w->channels);
    const int64_t grain = oar_ceil_div(GRAIN_BYTES, (down * in_lanes + out_lanes) * size);
    job.batch =
        oar_min_i64(oar_ceil_div(BATCH_BYTES, oar_max_i64(job.pitch, out_lanes) * size), rows);
    job.folded_lanes = job.batch * job.pitch + SPARE_LANES;
    job.result_lanes = job.batch * out_lanes + SPARE_LANES;
    job.scratch_bytes = oar_round_up(
        (job.folded_lanes + job.result_lanes + oar_max_i64(partial_lanes, w->mask ? in_lanes : 0)) *
            size,
        64);
    OAR_WORKSPACE(call, job.scratch,
                  oar_min_i64(call->threads, oar_ceil_div(rows, grain)) * job.scratch_bytes);
    oar_parallel_for(call, rows, grain,
                     lane == OAR_F64 ? OAR_SIMD_SELECT(call, oar_window_rows_f64)
                                     : OAR_SIMD_SELECT(call, oar_window_rows_f32),
                     &job);
    return OAR_OK;
}
