// Walks the rows of a tensor in batches, and shares those among threads. A batch is one of two:
// - A tile has short rows, one in each lane of a vector, which are ranked all at once.
// - A panel has rows that are ranked one by one. If they share cache lines, as the columns of a
//   matrix do, they are first copied out together. Otherwise a panel is one row.
#include "engines/rank/cpu/ranking.h"
#include "engines/rank/cpu/team.h"

enum { IN, OUT }; // the operands of oar_ranking_rows

enum {
    PANEL_WIDTH = 128, // bytes across the rows of a panel: the two lines that are fetched at once
    PANEL_BYTES = 1 << 20, // that a panel may have however small the tensor
    STRIP = 64,            // elements of each row of a panel that a copy takes at a time
    LEAST_TILE_ROWS = 4    // fewer leave too many lanes idle
};

// Times in nanoseconds, which need be right only beside each other. With them, sorting rows of 256
// floats takes tiles on AVX2, where they are 1.1x as fast, and single rows on AVX-512.
enum {
    VALUES_ROW_NS = 45,    // to start on a row for its values,
    INDICES_ROW_NS = 115,  // or for its indices
    NETWORK_NS = 5,        // for each vector of a row that one network sorts,
    PARTITION_NS = 9,      // or of a longer row
    GRAIN_NS = 10000,      // of work that is worth a thread
    TEAM_NS = 3 * GRAIN_NS // of a row that is worth sharing
};

// A batch is up to `batch_rows` neighbours along `run`. The unit of work is one batch at each place
// along `near`, an axis whose rows share cache lines but are too few to fill a tile.
typedef struct plan {
    const oar_ranking *ranking;
    oar_team team;
    oar_row row; // the first
    oar_ranks ranks;
    int size; // of an element
    oar_axis run, near;
    oar_iteration outer; // the other axes
    int64_t rows, batch_rows, run_batches, batches;
    bool tiled, pours, checks_ties; // the last two as in oar_tile
    bool copies_rows, buffers_lines;
    // A worker's scratch: the engine's, then dense copies of a batch's rows and results if needed.
    int64_t elements_at, values_at, indices_at, scratch_bytes;
    char *scratch;
} plan;

static bool takes(const plan *p, const char *route, bool pays) {
    return oar_route(p->team.call, route, pays);
}

static int tile_lanes(const plan *p) { return oar_key_kernels(&p->team, &p->row)->lanes; }

// The innermost axis, unless it would leave most lanes idle, as the 3 of [8000, 32, 3] does. Rows
// along an outer axis must be gathered, which the shortest rows repay least.
static int tile_axis(const plan *p) {
    const oar_axis *axes = p->outer.axes;
    const int64_t too_few = oar_max_i64(tile_lanes(p) / (p->row.length > 16 ? 2 : 4), 3);
    int run = 0;
    for (int i = 1; i < p->outer.rank && axes[run].extent <= too_few; i++)
        run = axes[i].extent > 2 * axes[run].extent ? i : run;
    return run > 0 && takes(p, "rank.outer_tiles", true) ? run : 0;
}

// Whether tiles of `neighbours` rows along an axis beat single rows. For a part of the ranks they
// always do, and for a whole sort unless many lanes would idle or a row nearly fills one network.
static bool tiles_pay(const plan *p, int64_t neighbours) {
    if (p->rows < LEAST_TILE_ROWS || p->ranking->count < p->row.length)
        return p->rows >= LEAST_TILE_ROWS;
    const oar_word_kernels *kernels = oar_key_kernels(&p->team, &p->row);
    const int64_t length = p->row.length;
    const int64_t vectors = oar_round_up(oar_ceil_div(length, kernels->lanes), 4);
    const int64_t start_ns = p->ranking->indices ? INDICES_ROW_NS : VALUES_ROW_NS;
    const int64_t gather_ns = p->row.stride == 1 ? 0 : length / 4;
    const int64_t sort_ns = vectors * (length <= kernels->network ? NETWORK_NS : PARTITION_NS);
    const int64_t tile_ns = length * oar_bit_width((uint64_t)length - 1);
    return neighbours * (start_ns + gather_ns + sort_ns) >
           oar_ceil_div(neighbours, kernels->lanes) * tile_ns;
}

static bool plan_tiles(plan *p) {
    if (p->row.length > OAR_TILE_LENGTH)
        return false;
    const int run = tile_axis(p);
    if (!takes(p, "rank.tiles", tiles_pay(p, p->outer.axes[run].extent)))
        return false;
    p->run = oar_iteration_remove(&p->outer, run);
    if (run > 0)
        p->near = oar_iteration_remove(&p->outer, 0);
    p->batch_rows = tile_lanes(p);
    p->pours = !(p->ranking->values && p->ranking->indices) && takes(p, "rank.pour", true);
    p->checks_ties = takes(p, "rank.check_ties", true);
    return true;
}

// The axis whose rows share the input's cache lines. Where the outputs are interleaved too and
// have over a quarter of the elements, it is theirs that matters: the innermost.
static int panel_axis(const plan *p) {
    if (p->ranking->inner > 1 && 4 * p->ranking->count > p->row.length)
        return 0;
    int run = 0;
    int64_t least =
        oar_min_i64(oar_abs_i64(p->outer.axes[0].strides[IN]), oar_abs_i64(p->row.stride));
    for (int i = 1; i < p->outer.rank; i++)
        if (oar_abs_i64(p->outer.axes[i].strides[IN]) < least)
            run = i, least = oar_abs_i64(p->outer.axes[i].strides[IN]);
    return run > 0 && takes(p, "rank.outer_panels", true) ? run : 0;
}

// As many as fill PANEL_WIDTH, while every thread has a panel and all the copies together are at
// most half of the input, or a quarter for a small k.
static int64_t panel_rows(const plan *p, int64_t threads) {
    const bool small_k = 16 * p->ranking->count < p->row.length;
    const int64_t share = p->rows / threads;
    const int64_t affordable =
        oar_max_i64(PANEL_BYTES / (p->row.length * p->size), share / (small_k ? 4 : 2));
    const int64_t wanted = oar_min_i64(PANEL_WIDTH / p->size, p->run.extent);
    return oar_max_i64(oar_min_i64(wanted, oar_min_i64(share, affordable)), 1);
}

static void plan_panels(plan *p, int64_t threads) {
    p->run = oar_iteration_remove(&p->outer, panel_axis(p));
    const bool share_lines =
        oar_abs_i64(p->run.strides[IN]) < oar_abs_i64(p->row.stride) || p->ranking->inner > 1;
    p->batch_rows = share_lines && takes(p, "rank.panels", true) ? panel_rows(p, threads) : 1;
    // A shortlist needs a dense row, which is worth copying if it stays in the cache.
    const bool for_shortlist = p->ranking->count < p->row.length &&
                               p->ranks.end <= OAR_SHORTLIST_MOST &&
                               p->row.length > OAR_TILE_LENGTH && p->row.length < OAR_WORD_GRAIN;
    p->copies_rows =
        p->row.stride != 1 && (p->batch_rows > 1 || takes(p, "rank.dense_row", for_shortlist));
    p->buffers_lines = p->copies_rows && p->batch_rows > 1 && p->run.strides[IN] == 1 &&
                       takes(p, "rank.line_buffer", true);
}

static void lay_out_scratch(plan *p) {
    const oar_ranking *r = p->ranking;
    const int64_t rows = p->tiled ? 1 : p->batch_rows, results = r->inner > 1 ? rows * r->count : 0;
    oar_row row = p->row;
    row.stride = p->copies_rows ? 1 : row.stride;
    p->elements_at = r->indices ? oar_select_scratch(&p->team, &row, p->ranks)
                                : oar_sort_values_scratch(&p->team, &row);
    p->values_at =
        p->elements_at + oar_scratch_bytes(p->copies_rows ? rows * row.length * p->size : 0);
    p->indices_at = p->values_at + oar_scratch_bytes(r->values ? results * p->size : 0);
    p->scratch_bytes = p->indices_at + oar_scratch_bytes(r->indices ? results * 8 : 0);
}

typedef struct picking {
    const oar_word_kernels *kernels;
    const oar_row *row;
    const int64_t *indices;
    char *values;
} picking;

static void pick_values(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const picking *p = opaque;
    p->kernels->take(p->row, p->indices + begin, end - begin,
                     p->values + begin * oar_dtype_size(p->row->dtype));
}

static void rank_row(const plan *p, const oar_row *row, char *values, int64_t *indices,
                     char *scratch) {
    if (!indices) {
        oar_sort_values(&p->team, row, values, scratch);
        return;
    }
    oar_select(&p->team, row, p->ranks, indices, scratch);
    if (values)
        oar_team_for(&p->team, p->ranking->count, OAR_SORT_GRAIN, pick_values,
                     &(picking){oar_key_kernels(&p->team, row), row, indices, values});
}

// Copies a panel's rows to `dense`. Where they lie side by side, each cache line is read once, into
// a buffer: lines a power of two apart would evict each other before the transpose was done.
static void get_panel(const plan *p, const oar_tile *batch, oar_lines dense) {
    const oar_copy_loops *loops = p->team.words32->copies;
    const int64_t rows = batch->rows, size = p->size, stride = batch->row.stride;
    _Alignas(64) char buffer[STRIP * PANEL_WIDTH];
    for (int64_t at = 0; at < p->row.length; at += STRIP) {
        const int64_t count = oar_min_i64(STRIP, p->row.length - at);
        oar_lines from = {batch->row.data + at * stride * size, batch->step, stride};
        if (p->buffers_lines && rows > 1) {
            loops->move(
                &(oar_copy_block){from.data, buffer, {count, stride * size, rows * size}, {1}},
                rows * size);
            from = (oar_lines){buffer, 1, rows};
        }
        oar_copy_lines(loops, p->size, rows, count, from,
                       (oar_lines){dense.data + at * size, dense.step, 1});
    }
}

typedef struct putting {
    const plan *plan;
    const oar_tile *batch;
    const char *values, *indices;
} putting;

static void put_lines(const putting *job, int size, const char *dense, const char *out, int64_t at,
                      int64_t count) {
    const oar_tile *batch = job->batch;
    if (out)
        oar_copy_lines(
            job->plan->team.words32->copies, size, batch->rows, count,
            (oar_lines){dense + at * size, job->plan->ranking->count, 1},
            (oar_lines){out + at * batch->out_stride * size, batch->out_step, batch->out_stride});
}

static void put_panel(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const putting *job = opaque;
    for (int64_t at = begin; at < end; at += STRIP) {
        const int64_t count = oar_min_i64(STRIP, end - at);
        put_lines(job, job->plan->size, job->values, job->batch->values, at, count);
        put_lines(job, sizeof(int64_t), job->indices, (char *)job->batch->indices, at, count);
    }
}

// Ranks the rows of `batch` one by one. Results that interleave are staged in dense rows.
static void rank_panel(const plan *p, const oar_tile *batch, char *scratch) {
    const int64_t count = p->ranking->count, size = p->size;
    const bool staged = p->ranking->inner > 1;
    oar_row row = batch->row;
    int64_t step = batch->step;
    if (p->copies_rows) {
        const oar_lines dense = {scratch + p->elements_at, row.length, 1};
        get_panel(p, batch, dense);
        row.data = dense.data;
        row.stride = 1;
        step = dense.step;
    }
    char *values = staged ? scratch + p->values_at : batch->values;
    int64_t *indices = staged ? (int64_t *)(scratch + p->indices_at) : batch->indices;
    const char *first = row.data;
    for (int64_t i = 0; i < batch->rows; i++) {
        const int64_t to = i * (staged ? count : batch->out_step);
        row.data = first + i * step * size;
        rank_row(p, &row, batch->values ? values + to * size : NULL,
                 batch->indices ? indices + to : NULL, scratch);
    }
    if (staged)
        oar_team_for(&p->team, count, OAR_WORD_GRAIN, put_panel,
                     &(putting){p, batch, values, (char *)indices});
}

// `rows` rows, of which the first is at these offsets in the input and the outputs.
static oar_tile batch_at(const plan *p, int64_t from, int64_t to, int64_t rows) {
    const oar_ranking *r = p->ranking;
    oar_tile batch = {p->row,
                      rows,
                      p->run.strides[IN],
                      p->ranks,
                      r->values ? (char *)r->values + to * p->size : NULL,
                      r->indices ? r->indices + to : NULL,
                      p->run.strides[OUT],
                      r->inner,
                      p->pours,
                      p->checks_ties};
    batch.row.data += from * p->size;
    return batch;
}

static void rank_batch(const plan *p, int64_t from, int64_t to, int64_t rows, char *scratch) {
    const oar_tile batch = batch_at(p, from, to, rows);
    if (!p->tiled) {
        rank_panel(p, &batch, scratch);
        return;
    }
    uint32_t doubts = oar_key_kernels(&p->team, &p->row)->rank_tile(&batch);
    for (; doubts; doubts &= doubts - 1) {
        const int64_t i = __builtin_ctz(doubts);
        const oar_tile one =
            batch_at(p, from + i * p->run.strides[IN], to + i * p->run.strides[OUT], 1);
        rank_panel(p, &one, scratch);
    }
}

static void rank_batches(const plan *p, int64_t begin, int64_t end, char *scratch) {
    while (begin < end) {
        int64_t from = 0, to = 0, rest = begin / p->run_batches;
        int64_t at = begin % p->run_batches * p->batch_rows;
        for (const oar_axis *axis = p->outer.axes; axis < p->outer.axes + p->outer.rank; axis++) {
            from += rest % axis->extent * axis->strides[IN];
            to += rest % axis->extent * axis->strides[OUT];
            rest /= axis->extent;
        }
        for (; begin < end && at < p->run.extent; begin++, at += p->batch_rows)
            for (int64_t i = 0; i < p->near.extent; i++)
                rank_batch(p, from + at * p->run.strides[IN] + i * p->near.strides[IN],
                           to + at * p->run.strides[OUT] + i * p->near.strides[OUT],
                           oar_min_i64(p->batch_rows, p->run.extent - at), scratch);
    }
}

typedef struct sharing {
    const plan *plan;
    int64_t grain;
    bool scratch_by_grain; // and not by worker, where the grains are the fewer
} sharing;

static void rank_share(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const sharing *s = opaque;
    const int64_t slot = s->scratch_by_grain ? begin / s->grain : worker;
    rank_batches(s->plan, begin, end, s->plan->scratch + slot * s->plan->scratch_bytes);
}

// Reading the row and sorting the ranks wanted. It only sizes the threads' shares, so being within
// a factor of two is enough.
static int64_t row_ns(const plan *p) {
    const int64_t length = p->row.length, count = p->ranking->count;
    const int64_t levels = oar_bit_width((uint64_t)count);
    if (p->tiled)
        return 2 + length * (2 + levels) / 16 + count / 2;
    const int64_t elements_per_ns = p->ranks.end <= OAR_SHORTLIST_MOST ? 8 : 4;
    return INDICES_ROW_NS + length / elements_per_ns + count * levels / 5;
}

// The rows of the last round, if they would leave a third of the threads idle and the call has few
// rounds. All threads then work on each of them, and meet several times for each.
static int64_t team_rows(const plan *p, int64_t threads) {
    enum { FEW_ROUNDS = 8 };
    const int64_t last = p->batch_rows == 1 ? p->batches % threads : 0;
    const bool pays = p->batches < FEW_ROUNDS * threads && 3 * last <= 2 * threads &&
                      row_ns(p) >= TEAM_NS * last * last && p->row.length >= 2 * OAR_WORD_GRAIN;
    return last > 0 && takes(p, "rank.team", pays) ? last : 0;
}

static oar_status run_plan(const oar_call *call, plan *p) {
    const int64_t threads = call->threads, shared = p->batches - team_rows(p, threads);
    const bool helped = shared < p->batches;
    const int64_t grain = GRAIN_NS / (row_ns(p) * p->batch_rows * p->near.extent) + 1,
                  grains = oar_ceil_div(shared, grain);
    plan together;
    int64_t bytes = 0;
    if (helped) {
        together = *p;
        together.team.threads = threads;
        lay_out_scratch(&together);
        bytes = together.scratch_bytes;
    }
    lay_out_scratch(p);
    OAR_WORKSPACE(call, p->scratch,
                  oar_max_i64(bytes, oar_min_i64(grains, threads) * p->scratch_bytes));
    if (grains == 1)
        rank_batches(p, 0, shared, p->scratch);
    else
        oar_parallel_for(call, shared, grain, rank_share, &(sharing){p, grain, grains < threads});
    if (helped)
        rank_batches(&together, shared, p->batches, p->scratch);
    return OAR_OK;
}

// Some routes copy a true element's byte and others decode its key, so all are made 1.
static void normalize_bools(void *values, int64_t begin, int64_t end, int32_t worker) {
    uint8_t *bytes = values;
    for (int64_t i = begin; i < end; i++)
        bytes[i] = bytes[i] != 0;
}

oar_status oar_ranking_run(const oar_call *call, const oar_ranking *ranking) {
    const oar_tensor *x = ranking->x;
    plan p;
    p.ranking = ranking;
    p.team = oar_team_of(call, 1);
    p.row = (oar_row){oar_tensor_data(x), ranking->length,
                      ranking->length > 1 ? x->strides[ranking->axis] : 1, x->dtype,
                      ranking->descending};
    p.ranks = (oar_ranks){ranking->first, ranking->first + ranking->count};
    p.size = oar_element_bytes(x->dtype);
    p.rows = ranking->outer * ranking->inner;
    oar_ranking_rows(ranking, &p.outer);
    p.near = (oar_axis){.extent = 1};
    p.pours = p.checks_ties = p.copies_rows = p.buffers_lines = false;
    p.tiled = plan_tiles(&p);
    if (!p.tiled)
        plan_panels(&p, call->threads);
    p.run_batches = oar_ceil_div(p.run.extent, p.batch_rows);
    p.batches = p.rows / (p.run.extent * p.near.extent) * p.run_batches;
    OAR_TRY(run_plan(call, &p));
    if (x->dtype == OAR_BOOL && ranking->values)
        oar_parallel_for(call, p.rows * ranking->count, 4 * OAR_PASS_GRAIN, normalize_bools,
                         ranking->values);
    return OAR_OK;
}
