#include "engines/reduce/cpu/reduce.h"

#include "cpu/device.h"

// Work is counted as the bytes of a long row that take as long.
enum {
    GRAIN_BYTES = 1 << 18,
    START_BYTES = 512,      // for starting and ending a long row or a tile
    CACHED_BYTES = 1 << 20, // up to which prefetching only takes the place of loads
    LEAST_STEPPED = 512,    // elements of a row with a step, for it to beat a dense copy
    FIXED_PIECES = 64,      // where the number of threads must make no difference
    ALIGNED_PARTS = 1024    // from this length on, parts begin at multiples of 64 elements
};

// Vectors need rows or columns. A long row with a step is one column.
static bool arrange(oar_reduce_pass *p) {
    if (p->stride == 1)
        return true;
    if (p->inner_stride != 1) {
        if (p->outer > 1 || p->length < LEAST_STEPPED)
            return false;
        p->outer = p->inner, p->outer_stride = p->inner_stride;
        p->inner = p->inner_stride = 1;
    }
    // Vectors would be nearly empty on a few columns that have wide gaps between their rows.
    return p->inner >= 4 || (p->stride >= p->inner && p->stride <= 4 * p->inner);
}

// The axis is cut into `parts`, whose states go to [part][output]. A piece is one part of a box of
// `outer_step` by `inner_step` lines.
typedef struct reduce_job {
    oar_reduce_piece whole;
    const oar_cpu_reducer *reducer;
    int64_t parts, outer_step, inner_step, outer_boxes, inner_boxes;
} reduce_job;

static int64_t part_start(const reduce_job *job, int64_t part) {
    const int64_t length = job->whole.pass.length, share = length / job->parts;
    const int64_t start = part * share + oar_min_i64(part, length % job->parts);
    return share >= ALIGNED_PARTS && part < job->parts ? start / 64 * 64 : start;
}

static void scan_pieces(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const reduce_job *job = opaque;
    const oar_reduce_pass *all = &job->whole.pass;
    const int out_size = all->out_dtype ? oar_dtype_size(all->out_dtype) : job->reducer->state_size;
    oar_reduce_piece piece = job->whole;
    oar_reduce_pass *p = &piece.pass;
    for (; begin < end; begin++) {
        const int64_t boxes = begin / job->inner_boxes, part = boxes / job->outer_boxes;
        const int64_t inner = begin % job->inner_boxes * job->inner_step;
        const int64_t outer = boxes % job->outer_boxes * job->outer_step;
        piece.first = part_start(job, part);
        p->length = part_start(job, part + 1) - piece.first;
        p->inner = oar_min_i64(job->inner_step, all->inner - inner);
        p->outer = oar_min_i64(job->outer_step, all->outer - outer);
        const int64_t at =
            outer * p->outer_stride + inner * p->inner_stride + piece.first * p->stride;
        p->x = (const char *)((uintptr_t)all->x + (uintptr_t)(at * p->size));
        p->out = all->out + ((part * all->outer + outer) * all->inner + inner) * out_size;
        piece.next_tile =
            (inner + p->inner < all->inner ? p->inner : p->outer_stride - inner) * p->size;
        job->reducer->scan(&piece, job->reducer->user);
    }
}

// For `lines` rows or tiles that each take `work`.
static int64_t count_parts(const oar_call *call, const oar_cpu_reducer *reducer, int64_t length,
                           int64_t lines, int64_t work) {
    const int64_t pieces = reducer->rounds     ? FIXED_PIECES
                           : call->threads > 1 ? 4 * call->threads
                                               : 1;
    const int64_t least = oar_max_i64(oar_ceil_div(length, reducer->longest_part), 1);
    return oar_max_i64(oar_min_i64(oar_ceil_div(pieces, lines), work / GRAIN_BYTES), least);
}

static oar_status run_pass(const oar_call *call, const oar_reduce_pass *p, const void *opaque) {
    const oar_cpu_reducer *reducer = opaque;
    const int64_t outputs = p->outer * p->inner, bytes = p->length * p->size;
    reduce_job job = {{*p, 0, outputs * bytes, outputs * reducer->state_size,
                       p->outer_stride * p->size, outputs * bytes > CACHED_BYTES},
                      reducer};
    const bool rows = p->stride == 1;
    if (outputs * (bytes + 64) <= GRAIN_BYTES / 4 && (rows || p->inner <= reducer->tile_columns)) {
        reducer->scan(&job.whole, reducer->user);
        return OAR_OK;
    }

    // The columns of a tile, and the work of that tile or of a row.
    const int64_t even = oar_ceil_div(p->inner, oar_ceil_div(p->inner, reducer->tile_columns));
    const int64_t width = rows ? 1 : oar_min_i64(oar_round_up(even, 64), p->inner);
    const int64_t work =
        rows ? oar_min_i64(4 * bytes + 64, bytes + START_BYTES) : 2 * width * bytes + START_BYTES;
    job.parts =
        count_parts(call, reducer, p->length, p->outer * oar_ceil_div(p->inner, width), work);
    const int64_t in_grain = oar_ceil_div(GRAIN_BYTES, work / job.parts);
    job.inner_step =
        rows ? oar_min_i64(in_grain > 64 ? oar_round_up(in_grain, 64) : in_grain, p->inner) : width;
    job.inner_boxes = oar_ceil_div(p->inner, job.inner_step);
    job.outer_step = job.inner_boxes > 1 ? 1 : oar_ceil_div(in_grain, rows ? p->inner : 1);
    job.outer_boxes = oar_ceil_div(p->outer, job.outer_step);

    if (job.parts > 1) {
        job.whole.out_plane *= job.parts;
        job.whole.pass.out_dtype = OAR_DTYPE_NONE;
        OAR_WORKSPACE(call, job.whole.pass.out, job.whole.out_plane * reducer->planes);
    }
    oar_parallel_for(call, job.parts * job.outer_boxes * job.inner_boxes,
                     !rows && job.inner_boxes > 1 ? in_grain : 1, scan_pieces, &job);
    if (job.parts == 1)
        return OAR_OK;

    // The parts' states are the elements of one more pass.
    oar_reduce_pass merge = *p;
    merge.x = job.whole.pass.out;
    merge.dtype = OAR_DTYPE_NONE, merge.size = reducer->state_size;
    merge.outer = 1, merge.outer_stride = 0;
    merge.inner = outputs, merge.inner_stride = 1;
    merge.length = job.parts, merge.stride = outputs;
    return run_pass(call, &merge, reducer);
}

oar_status oar_reduce_cpu(const oar_call *call, const oar_reduction *reduction,
                          const oar_cpu_reducer *reducer) {
    const oar_reduce_worker worker = {
        oar_cpu_relayout,    arrange,         run_pass,           reducer,
        reducer->state_size, reducer->planes, reducer->positional};
    return oar_reduce(call, reduction, &worker);
}
