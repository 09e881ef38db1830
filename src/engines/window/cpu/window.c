#include "engines/window/cpu/window.h"

#include "engines/window/cpu/job.h"
#include "math/scalar.h"

enum {
    BATCH_BYTES = 2048,       // rows are read back well after they were written
    AHEAD_BYTES = 1024,       // 3 x 3 by 2 on 24 x 64 x 112 x 112 gains 20% over no prefetch
    STREAM_AHEAD_BYTES = 512, // 2 x 2 on 32 x 56 x 56 x 256 is 10% slower with 1,024
    SLIDING_TAPS = 16,
    FEW_CHANNELS = 3,      // more fill enough of a vector
    NARROW_PLANE = 24,     // planes of 20 x 20 are level when turned, and those of 28 x 28 lose 20%
    SMALL_PLANE = 1024,    // pixels, of which a group then stays in the cache
    LEAST_TURNED_ROWS = 4, // with fewer, most lanes and most of the workspace would be idle
    GRAIN_BYTES = 128 << 10,
    SPARE_LANES = 2 * OAR_WINDOW_LANES // which a fold may read past its row
};

static void choose_way(const oar_call *call, oar_window_job *job) {
    const oar_windows *w = &job->w;
    const oar_intervals *taken = &w->columns.taken;
    int64_t end = w->columns.inputs;
    const int64_t height = oar_longest_interval(&w->rows.taken),
                  width = oar_longest_interval(taken);
    // For each window: the taps down and across, and two more for each fold that is begun.
    const int64_t two_passes = (height + 2) * oar_ceil_div(end, w->columns.outputs) + width + 2;
    if (w->channels >= OAR_WINDOW_LANES && height * width <= OAR_WINDOW_PIXELS && !w->mask &&
        oar_route(call, "window.direct", height * width <= two_passes)) {
        job->way = OAR_WINDOW_DIRECT;
    } else if (taken->divisor == 1 && taken->end - taken->begin <= SLIDING_TAPS &&
               (taken->step == 1 || (taken->step == 2 && w->channels == 1)) &&
               oar_route(call, "window.slide",
                         w->columns.outputs > 1 && w->channels < OAR_WINDOW_LANES)) {
        job->way = OAR_WINDOW_SLIDING;
        job->margin = oar_max_i64(-taken->begin, 0) * w->channels;
        end = oar_max_i64(end, (w->columns.outputs - 1) * taken->step + taken->end);
    } else if (w->channels <= FEW_CHANNELS && w->planes * w->rows.outputs >= LEAST_TURNED_ROWS &&
               oar_route(call, "window.turn", true)) {
        job->way = OAR_WINDOW_TURNED;
    }
    job->pitch = job->margin + end * w->channels;
}

// A `counted` that is not 0 replaces the axis's own.
static void list_sides(const oar_window_axis *axis, double counted, oar_window_side *sides) {
    for (int64_t i = 0; i < axis->outputs; i++) {
        const oar_interval taken = oar_interval_at(&axis->taken, i);
        sides[i] = (oar_window_side){taken.begin, taken.end - taken.begin,
                                     counted != 0 ? counted
                                                  : (double)oar_interval_length(&axis->counted, i)};
    }
}

static oar_status list_windows(const oar_call *call, oar_window_job *job, oar_dtype lane) {
    const oar_windows *w = &job->w;
    const int64_t counts = job->way == OAR_WINDOW_SLIDING ? w->columns.outputs * w->channels : 0;
    OAR_WORKSPACE(
        call, job->rows,
        w->rows.outputs + w->columns.outputs +
            oar_ceil_div((counts + SPARE_LANES) * oar_dtype_size(lane), sizeof *job->rows));
    job->columns = job->rows + w->rows.outputs;
    job->counts = job->columns + w->columns.outputs;
    list_sides(&w->rows, w->divisor, job->rows);
    list_sides(&w->columns, w->divisor != 0, job->columns);
    for (int64_t i = 0, at = 0; !w->takes_max && at < counts; i++)
        for (int64_t channel = 0; channel < w->channels; channel++)
            oar_store_f64(job->counts, lane, at++, job->columns[i].counted);
    return OAR_OK;
}

// The runs of partial folds that the longest interval needs: two each time that it is halved.
static int64_t partial_runs(const oar_intervals *all) {
    int64_t runs = 0;
    for (int64_t taps = oar_longest_interval(all); taps > OAR_WINDOW_TAPS; taps -= taps / 2)
        runs += 2;
    return runs;
}

static void plan_scratch(oar_window_job *job, int64_t size) {
    const oar_windows *w = &job->w;
    const int64_t in_lanes = w->columns.inputs * w->channels;
    const int64_t out_lanes = w->columns.outputs * w->channels;
    const int64_t together = job->way == OAR_WINDOW_TURNED ? OAR_WINDOW_LANES : 1;
    job->batch = oar_min_i64(oar_ceil_div(BATCH_BYTES, oar_max_i64(job->pitch, out_lanes) * size),
                             w->planes * w->rows.outputs);
    const int64_t rows = oar_round_up(job->batch, together);
    job->folded_lanes = oar_round_up(rows * job->pitch + SPARE_LANES, OAR_WINDOW_LANES);
    job->result_lanes = w->dtype < OAR_F32 ? oar_round_up(rows * out_lanes, OAR_WINDOW_LANES) : 0;
    job->turned_lanes = together > 1 ? (in_lanes + out_lanes + SPARE_LANES) * together : 0;
    const int64_t widened =
        w->mask && w->dtype < OAR_F32 ? oar_longest_interval(&w->rows.taken) : 0;
    const int64_t down = oar_max_i64(partial_runs(&w->rows.taken), widened) * in_lanes;
    const int64_t across = (1 + partial_runs(&w->columns.taken)) * w->channels * together;
    job->scratch_bytes = oar_round_up(job->folded_lanes + job->result_lanes + job->turned_lanes +
                                          oar_max_i64(down, across) + SPARE_LANES,
                                      OAR_WINDOW_LANES) *
                         size;
}

// Sets all but the scratch.
static oar_status plan(const oar_call *call, oar_window_job *job, oar_dtype lane,
                       oar_dtype stored) {
    const oar_windows *w = &job->w;
    job->convert = OAR_SIMD_SELECT(call, oar_cast_elements);
    job->store = oar_cast_plan_of(lane, stored);
    choose_way(call, job);
    if (job->way != OAR_WINDOW_DIRECT)
        plan_scratch(job, oar_dtype_size(lane));
    // Long rows are streams of their own. Short ones together make one.
    const int64_t row_bytes = w->columns.inputs * w->channels * oar_dtype_size(w->dtype);
    const int64_t rows = oar_min_i64(oar_longest_interval(&w->rows.taken), OAR_WINDOW_TAPS);
    job->ahead = row_bytes < AHEAD_BYTES ? AHEAD_BYTES + rows * row_bytes : STREAM_AHEAD_BYTES;
    return list_windows(call, job, lane);
}

static int64_t workers_for(const oar_call *call, int64_t count, int64_t grain) {
    return oar_min_i64(call->threads, oar_ceil_div(count, grain));
}

static oar_status run_rows(const oar_call *call, const oar_windows *w, oar_dtype lane,
                           oar_range_fn loop) {
    oar_window_job job = {.w = *w};
    OAR_TRY(plan(call, &job, lane, w->dtype));
    const int64_t pixels =
        oar_longest_interval(&w->rows.taken) * w->columns.inputs + w->columns.outputs;
    const int64_t rows = w->planes * w->rows.outputs;
    const int64_t grain =
        oar_round_up(oar_ceil_div(GRAIN_BYTES, pixels * w->channels * oar_dtype_size(lane)),
                     job.way == OAR_WINDOW_TURNED ? OAR_WINDOW_LANES : 1);
    if (job.scratch_bytes)
        OAR_WORKSPACE(call, job.scratch, workers_for(call, rows, grain) * job.scratch_bytes);
    oar_parallel_for(call, rows, grain, loop, &job);
    return OAR_OK;
}

// Runs whole groups of planes, and leaves the others in `w`.
static oar_status run_planes(const oar_call *call, oar_windows *w, oar_dtype lane,
                             oar_range_fn loop) {
    const int64_t inputs = w->rows.inputs * w->columns.inputs,
                  outputs = w->rows.outputs * w->columns.outputs;
    oar_window_planes job = {{.w = *w},
                             w->x,
                             w->out,
                             w->dtype,
                             inputs * OAR_WINDOW_LANES,
                             (outputs + OAR_WINDOW_LANES) * OAR_WINDOW_LANES};
    job.turned.w.dtype = lane;
    job.turned.w.planes = 1;
    job.turned.w.channels = OAR_WINDOW_LANES;
    OAR_TRY(plan(call, &job.turned, lane, w->dtype));
    const int64_t bytes = 2 * (job.in_lanes + job.out_lanes) * oar_dtype_size(lane);
    const int64_t groups = w->planes / OAR_WINDOW_LANES, grain = oar_ceil_div(GRAIN_BYTES, bytes);
    const int64_t workers = workers_for(call, groups, grain);
    OAR_WORKSPACE(call, job.scratch, workers * (bytes + job.turned.scratch_bytes));
    job.turned.scratch = job.scratch + workers * bytes;
    oar_parallel_for(call, groups, grain, loop, &job);
    const int64_t done = groups * OAR_WINDOW_LANES;
    w->planes -= done;
    w->x = job.x + done * inputs * oar_dtype_size(w->dtype);
    w->out = job.out + done * outputs * oar_dtype_size(w->dtype);
    return OAR_OK;
}

oar_status oar_windows_cpu(const oar_call *call, const oar_windows *request) {
    const oar_dtype lane = request->dtype == OAR_F64 ? OAR_F64 : OAR_F32;
    const oar_window_loops *loops = lane == OAR_F64 ? OAR_SIMD_SELECT(call, oar_window_loops_f64)
                                                    : OAR_SIMD_SELECT(call, oar_window_loops_f32);
    oar_windows w = *request;
    const int64_t inputs = w.rows.inputs * w.columns.inputs,
                  outputs = w.rows.outputs * w.columns.outputs;
    if (w.channels == 1 && !w.mask && w.planes >= OAR_WINDOW_LANES && inputs >= OAR_WINDOW_LANES &&
        oar_route(call, "window.planes",
                  w.columns.inputs <= NARROW_PLANE && oar_max_i64(inputs, outputs) <= SMALL_PLANE))
        OAR_TRY(run_planes(call, &w, lane, loops->planes));
    return w.planes ? run_rows(call, &w, lane, loops->rows) : OAR_OK;
}
