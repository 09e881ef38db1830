// A thread scans whole slabs, or strips of their columns, piece after piece. Where those are too
// few, the threads first find the total of every piece, and can then scan the pieces in any order.
// Both ways combine the same values in the same order.
#include "engines/scan/cpu/scan.h"

#include "cpu/device.h"
#include "engines/map/cpu/convert.h"

enum {
    BUFFER_BYTES = 8192,      // of lanes; all five buffers stay in the first cache
    WIDE_STEPS = 32,          // in a piece of the wide leaf, whose sums are plain
    LEAST_STRIP_BYTES = 1024, // shorter runs are not prefetched
    // Threads that share shorter rows of the result hinder each other: two take 1.4 times as long
    // as one on 16384x512 f32.
    LEAST_SHARED_ROW = 8192,
    GRAIN_BYTES = 128 << 10
};

typedef struct buffers {
    char x[BUFFER_BYTES], out[BUFFER_BYTES];
    char before[BUFFER_BYTES], lost[BUFFER_BYTES], totals[BUFFER_BYTES];
} buffers;

typedef struct scan_job {
    oar_scan_plan plan;
    const oar_scan_leaves *leaves;
    oar_cast_fn *convert;
    oar_cast_plan load, store;
    oar_cast_plan round; // from x to halves, where the result has those and x has not
    int64_t size;        // of a lane
    bool narrow, rounds, loads, stores;
    int64_t piece_steps, pieces, piece_slabs; // a piece has several slabs if they are small
    int64_t strip_width, strips;
    char *carries; // for each piece its total, and then the combination of those before it
    int64_t carry_bytes;
    bool totals_only;
    buffers *buffers; // for each worker
} scan_job;

// Where a piece lies in the plan.
typedef struct region {
    int64_t slab, slabs, piece, column, width;
} region;

// Casts `rows` runs of `width` elements, as one run if they follow each other on both sides.
static void cast_rows(const scan_job *job, const oar_cast_plan *cast, const char *from,
                      int64_t from_step, char *to, int64_t to_step, int64_t rows, int64_t width) {
    const bool joined = width == job->plan.width;
    const int64_t count = joined ? rows * width : width;
    for (int64_t row = 0; row < (joined ? 1 : rows); row++, from += from_step, to += to_step)
        if (oar_cast_is_copy(cast->from, cast->to))
            memcpy(to, from, (size_t)(count * job->size));
        else
            job->convert(cast, from, to, count);
}

// Leaves the piece's total in the buffers.
static void scan_piece(const scan_job *job, buffers *b, region r, const char *before) {
    const oar_scan_plan *plan = &job->plan;
    const int64_t x_size = oar_element_bytes(plan->x.dtype);
    const int64_t out_size = oar_element_bytes(plan->out.dtype);
    const int64_t x_step = plan->width * x_size, out_step = plan->width * out_size;
    const int64_t first = r.piece * job->piece_steps, bytes = r.width * job->size;
    const int64_t end = oar_min_i64(first + job->piece_steps, plan->length);
    const bool buffers_out = job->stores || job->totals_only;
    const int64_t most = job->loads || buffers_out ? BUFFER_BYTES / bytes : job->piece_steps;
    for (int64_t step = first; step < end; step += most) {
        const int64_t at = (r.slab * plan->length + step) * plan->width + r.column;
        const int64_t steps = oar_min_i64(most, end - step), rows = r.slabs * steps;
        const char *x = (const char *)plan->x.data + at * x_size;
        char *out = (char *)plan->out.data + at * out_size;
        if (job->rounds) {
            cast_rows(job, &job->round, x, x_step, b->out, bytes / 2, rows, r.width);
            cast_rows(job, &job->load, b->out, bytes / 2, b->x, bytes, rows, r.width);
        } else if (job->loads) {
            cast_rows(job, &job->load, x, x_step, b->x, bytes, rows, r.width);
        }
        (job->narrow ? job->leaves->narrow : job->leaves->wide)(
            &(oar_scan_piece){job->loads ? b->x : x, buffers_out ? b->out : out, r.slabs, steps,
                              bytes, job->loads ? bytes : x_step, buffers_out ? bytes : out_step,
                              before, b->totals, step > first});
        if (job->stores && !job->totals_only)
            cast_rows(job, &job->store, b->out, bytes, out, out_step, rows, r.width);
    }
}

static void scan_strips(void *shared, int64_t begin, int64_t end, int32_t worker) {
    scan_job *job = shared;
    buffers *b = &job->buffers[worker];
    for (int64_t task = begin; task < end; task++) {
        region r = {.slab = task / job->strips * job->piece_slabs,
                    .column = task % job->strips * job->strip_width};
        r.slabs = oar_min_i64(job->piece_slabs, job->plan.slabs - r.slab);
        r.width = oar_min_i64(job->strip_width, job->plan.width - r.column);
        for (; r.piece < job->pieces; r.piece++) {
            job->leaves->carry(b->before, b->lost, r.piece ? b->totals : NULL, r.width * job->size);
            scan_piece(job, b, r, b->before);
        }
    }
}

static void scan_pieces(void *shared, int64_t begin, int64_t end, int32_t worker) {
    scan_job *job = shared;
    buffers *b = &job->buffers[worker];
    job->leaves->carry(b->before, b->lost, NULL, job->carry_bytes);
    for (int64_t task = begin; task < end; task++) {
        const region r = {task / job->pieces, 1, task % job->pieces, 0, job->plan.width};
        char *carry = job->carries + task * job->carry_bytes;
        scan_piece(job, b, r, job->totals_only ? b->before : carry);
        if (job->totals_only)
            memcpy(carry, b->totals, (size_t)job->carry_bytes);
    }
}

static oar_status scan_in_two_passes(const oar_call *call, scan_job *job) {
    const int64_t tasks = job->plan.slabs * job->pieces, bytes = job->plan.width * job->size;
    const int64_t grain = oar_ceil_div(GRAIN_BYTES, job->piece_steps * bytes);
    const int64_t padded = job->carry_bytes = oar_round_up(bytes, job->leaves->vector_bytes);
    OAR_WORKSPACE(call, job->carries, (tasks + 3) * padded);
    char *before = job->carries + tasks * padded, *lost = before + padded, *total = lost + padded;
    OAR_WORKSPACE(call, job->buffers, oar_min_i64(call->threads, oar_ceil_div(tasks, grain)));
    job->totals_only = true;
    oar_parallel_for(call, tasks, grain, scan_pieces, job);
    for (int64_t task = 0; task < tasks; task++) {
        job->leaves->carry(before, lost, task % job->pieces ? total : NULL, bytes);
        memcpy(total, job->carries + task * padded, (size_t)padded);
        memcpy(job->carries + task * padded, before, (size_t)padded);
    }
    job->totals_only = false;
    oar_parallel_for(call, tasks, grain, scan_pieces, job);
    return OAR_OK;
}

oar_status oar_scan_cpu(const oar_call *call, const oar_scan *scan) {
    const oar_scan_table *table = OAR_SIMD_SELECT(call, oar_scan_table);
    const oar_dtype lane = oar_scan_lane(scan->out->dtype);
    const oar_scan_leaves *leaves = (scan->multiplies ? table->products : table->sums)[lane];
    scan_job job = {.leaves = leaves, .convert = OAR_SIMD_SELECT(call, oar_cast_elements)};
    const oar_scan_plan *plan = &job.plan;
    OAR_TRY(oar_scan_start(call, oar_cpu_relayout, scan, &job.plan));
    const oar_dtype from = plan->x.dtype, to = plan->out.dtype;
    job.size = oar_element_bytes(lane);
    const int64_t bytes = plan->width * job.size;
    job.narrow = bytes <= leaves->vector_bytes;
    job.stores = to != lane;
    job.rounds = job.stores && from != to;
    job.loads = job.stores || !oar_cast_is_copy(from, lane) ||
                (job.narrow && plan->x.data == plan->out.data);
    job.round = oar_cast_plan_of(from, to);
    job.load = oar_cast_plan_of(job.rounds ? to : from, lane);
    job.store = oar_cast_plan_of(lane, to);

    job.piece_steps = job.narrow ? BUFFER_BYTES / bytes : WIDE_STEPS;
    job.pieces = oar_ceil_div(plan->length, job.piece_steps);
    job.piece_slabs = job.pieces > 1 ? 1 : oar_max_i64(BUFFER_BYTES / (plan->length * bytes), 1);
    const bool shares_rows = plan->width * oar_element_bytes(to) >= LEAST_SHARED_ROW;
    const int64_t strip_bytes = oar_max_i64(bytes / oar_ceil_div(call->threads, plan->slabs),
                                            shares_rows ? LEAST_STRIP_BYTES : bytes);
    job.strip_width = oar_min_i64(oar_round_up(strip_bytes, 64), BUFFER_BYTES) / job.size;
    job.strips = oar_ceil_div(plan->width, job.strip_width);

    const int64_t tasks = oar_ceil_div(plan->slabs, job.piece_slabs) * job.strips;
    const int64_t task_bytes = oar_ceil_div(plan->slabs * plan->length * bytes, tasks);
    // Two passes are twice the work, so they need over twice the threads.
    if (job.pieces > 1 && bytes <= BUFFER_BYTES &&
        oar_route(call, "scan.two_passes",
                  call->threads > 2 * tasks && task_bytes >= 4 * (int64_t)GRAIN_BYTES)) {
        OAR_TRY(scan_in_two_passes(call, &job));
    } else {
        const int64_t grain = oar_ceil_div(GRAIN_BYTES, task_bytes);
        OAR_WORKSPACE(call, job.buffers, oar_min_i64(call->threads, oar_ceil_div(tasks, grain)));
        oar_parallel_for(call, tasks, grain, scan_strips, &job);
    }
    return oar_scan_finish(call, oar_cpu_relayout, plan);
}
