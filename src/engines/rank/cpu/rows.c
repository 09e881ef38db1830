// Shares the rows of a tensor among threads: short ones in tiles, long ones singly, and the last
// few of the longest with all threads on each.
#include <stdlib.h>

#include "engines/rank/cpu/ranking.h"
#include "engines/rank/cpu/team.h"

enum {
    PANEL_WIDTH = 128,     // bytes across the rows of a panel
    PANEL_BYTES = 1 << 20, // that a panel may have whatever the size of the tensor
};

// One axis along which rows lie. Steps are in elements.
typedef struct axis {
    int64_t extent, step, out_step;
} axis;

// A batch is up to `batch_rows` neighbours along `run`, at each place along `near`: an axis whose
// rows share cache lines but are too few for a tile. It is the unit of work.
typedef struct plan {
    const oar_ranking *ranking;
    oar_team team;
    oar_row row; // the first
    oar_ranks ranks;
    int size, outer_count;
    axis run, near, outer[OAR_MAX_RANK];
    int64_t rows, batch_rows, run_batches, batches;
    bool tiled;
    // A worker's scratch: the engine's, then dense copies of a batch's rows and results if needed.
    int64_t elements_at, values_at, indices_at, scratch_bytes;
    char *scratch;
} plan;

static int tile_lanes(const plan *p) { return oar_key_kernels(&p->team, &p->row)->lanes; }

// Gathering rows that lie apart costs less than leaving most of a tile's lanes idle.
static int tile_axis(const plan *p, int count) {
    const int64_t few = oar_max_i64(tile_lanes(p) / (p->row.length > 16 ? 2 : 4), 3);
    int run = 0;
    for (int i = 1; i < count && p->outer[run].extent <= few; i++)
        run = p->outer[i].extent > 2 * p->outer[run].extent ? i : run;
    return run;
}

// The axis whose rows share the input's cache lines, unless sharing the output's matters more.
static int panel_axis(const plan *p, int count) {
    if (p->ranking->inner > 1 && 4 * p->ranking->count > p->row.length)
        return 0;
    int run = 0;
    for (int i = 1; i < count; i++)
        if (llabs(p->outer[i].step) < oar_min_i64(llabs(p->outer[run].step), llabs(p->row.stride)))
            run = i;
    return run;
}

// Merges the axes other than the ranked one, and takes one out as the run.
static void find_axes(plan *p) {
    const oar_ranking *r = p->ranking;
    int count = 0;
    for (int64_t i = r->x->rank - 1, out_step = 1; i >= 0; i--) {
        const axis next = {r->x->shape[i], r->x->strides[i], out_step};
        out_step *= i == r->axis ? r->count : next.extent;
        if (i == r->axis || next.extent == 1)
            continue;
        axis *inner = &p->outer[count ? count - 1 : 0];
        if (count && next.step == inner->step * inner->extent &&
            next.out_step == inner->out_step * inner->extent)
            inner->extent *= next.extent;
        else
            p->outer[count++] = next;
    }
    if (count == 0)
        p->outer[count++] = (axis){1, 0, 0};
    const int run = p->tiled ? tile_axis(p, count) : panel_axis(p, count);
    const bool has_near = p->tiled && run > 0;
    p->near = has_near ? p->outer[0] : (axis){1, 0, 0};
    p->run = p->outer[run];
    p->outer_count = 0;
    for (int i = has_near; i < count; i++)
        if (i != run)
            p->outer[p->outer_count++] = p->outer[i];
}

// Tiles sort whole blocks of a row, while one row alone is selected from in linear time.
static bool tiles_pay(const plan *p) { return p->row.length <= OAR_TILE_LENGTH && p->rows >= 4; }

// For a whole sort they do not if many lanes would idle, or if each row nearly fills one network.
// The costs are roughly in nanoseconds.
static bool tiles_beat_rows(const plan *p) {
    const oar_word_kernels *kernels = oar_key_kernels(&p->team, &p->row);
    const int64_t length = p->row.length, indexed = p->ranking->indices != NULL;
    const int64_t lanes = kernels->lanes << (!indexed && oar_fits_short_network(&p->team, &p->row));
    const int64_t vectors = oar_round_up(oar_ceil_div(length, lanes), length > 16 * lanes ? 8 : 4);
    const int64_t alone = 45 + 70 * indexed + (p->row.stride != 1) * length / 4 +
                          (vectors * kernels->lanes <= kernels->network ? 5 : 9) * vectors;
    const int64_t tile = length * (length > 128 ? 8 : 6);
    return p->ranking->count < length ||
           p->run.extent * alone > oar_ceil_div(p->run.extent, kernels->lanes) * tile;
}

// Rows that share cache lines are copied out together.
static int64_t panel_rows(const plan *p, int64_t threads) {
    const bool interleaved = llabs(p->run.step) < llabs(p->row.stride) || p->ranking->inner > 1;
    const int64_t share = p->rows / threads;
    const int64_t most = oar_max_i64(PANEL_BYTES / (p->row.length * p->size),
                                     share / (16 * p->ranking->count < p->row.length ? 4 : 2));
    const int64_t rows =
        oar_min_i64(oar_min_i64(PANEL_WIDTH / p->size, p->run.extent), oar_min_i64(share, most));
    return interleaved ? oar_max_i64(rows, 1) : 1;
}

// The quickest selection needs a dense row, as does the search for common keys.
static bool copies_rows(const plan *p) {
    const bool gains =
        p->ranking->count < p->row.length
            ? p->ranks.end <= OAR_SHORTLIST_MOST && p->row.length < OAR_PASS_GRAIN / 4
            : p->ranking->indices && p->team.threads == 1;
    return !p->tiled && p->row.stride != 1 &&
           (p->batch_rows > 1 || (gains && p->row.length > OAR_TILE_LENGTH));
}

// Dense copies lie a little apart, or rows of a round length would all share a few cache sets.
static int64_t pitch_for(int64_t count) {
    return count < 64 ? count : oar_round_up(count, 16) | 16;
}

static void lay_out_scratch(plan *p) {
    const oar_ranking *r = p->ranking;
    const int64_t rows = p->tiled ? 1 : p->batch_rows,
                  results = r->inner > 1 ? rows * pitch_for(r->count) : 0;
    oar_row row = p->row;
    row.stride = copies_rows(p) ? 1 : row.stride;
    p->elements_at = r->indices ? oar_select_scratch(&p->team, &row, p->ranks)
                                : oar_sort_values_scratch(&p->team, &row);
    p->values_at = p->elements_at +
                   oar_scratch_bytes(copies_rows(p) ? rows * pitch_for(row.length) * p->size : 0);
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

enum { STRIP = 64 }; // elements of a row that a copy takes at a time

// Where the rows lie side by side, each cache line is read once, into a buffer: lines a round
// distance apart would push each other out of the cache before the transpose had done with them.
static void get_panel(const plan *p, const oar_tile *batch, oar_lines dense) {
    const oar_copy_loops *loops = p->team.words32->copies;
    const int64_t rows = batch->rows, size = p->size, stride = batch->row.stride;
    _Alignas(64) char buffer[STRIP * PANEL_WIDTH];
    for (int64_t at = 0; at < p->row.length; at += STRIP) {
        const int64_t count = oar_min_i64(STRIP, p->row.length - at);
        oar_lines from = {batch->row.data + at * stride * size, batch->step, stride};
        if (from.step == 1 && rows > 1) {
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
            (oar_lines){dense + at * size, pitch_for(job->plan->ranking->count), 1},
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

// Ranks the rows of `batch` one by one.
static void rank_panel(const plan *p, const oar_tile *batch, char *scratch) {
    const int64_t count = p->ranking->count, size = p->size;
    const bool staged = p->ranking->inner > 1;
    oar_row row = batch->row;
    int64_t step = batch->step;
    if (copies_rows(p)) {
        const oar_lines dense = {scratch + p->elements_at, pitch_for(row.length), 1};
        get_panel(p, batch, dense);
        row.data = dense.data;
        row.stride = 1;
        step = dense.step;
    }
    char *values = staged ? scratch + p->values_at : batch->values;
    int64_t *indices = staged ? (int64_t *)(scratch + p->indices_at) : batch->indices;
    const char *first = row.data;
    for (int64_t i = 0; i < batch->rows; i++) {
        const int64_t to = i * (staged ? pitch_for(count) : batch->out_step);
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
                      p->run.step,
                      p->ranks,
                      r->values ? (char *)r->values + to * p->size : NULL,
                      r->indices ? r->indices + to : NULL,
                      p->run.out_step,
                      r->inner};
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
        const oar_tile one = batch_at(p, from + i * p->run.step, to + i * p->run.out_step, 1);
        rank_panel(p, &one, scratch);
    }
}

static void rank_batches(const plan *p, int64_t begin, int64_t end, char *scratch) {
    while (begin < end) {
        int64_t from = 0, to = 0, rest = begin / p->run_batches;
        int64_t at = begin % p->run_batches * p->batch_rows;
        for (int i = 0; i < p->outer_count; rest /= p->outer[i++].extent) {
            from += rest % p->outer[i].extent * p->outer[i].step;
            to += rest % p->outer[i].extent * p->outer[i].out_step;
        }
        for (; begin < end && at < p->run.extent; begin++, at += p->batch_rows)
            for (int64_t i = 0; i < p->near.extent; i++)
                rank_batch(p, from + at * p->run.step + i * p->near.step,
                           to + at * p->run.out_step + i * p->near.out_step,
                           oar_min_i64(p->batch_rows, p->run.extent - at), scratch);
    }
}

typedef struct sharing {
    const plan *plan;
    int64_t grain;
    bool few; // grains than threads, so each has scratch of its own
} sharing;

static void rank_share(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const sharing *s = opaque;
    const int64_t slot = s->few ? begin / s->grain : worker;
    rank_batches(s->plan, begin, end, s->plan->scratch + slot * s->plan->scratch_bytes);
}

// Roughly, in nanoseconds.
static int64_t row_cost(const plan *p) {
    const int64_t length = p->row.length, count = p->ranking->count;
    const int64_t depth = oar_bit_width((uint64_t)count);
    const int64_t reading = length / (p->ranks.end <= OAR_SHORTLIST_MOST ? 8 : 4);
    return p->tiled ? 2 + length * (2 + depth) / 16 + count / 2 : 100 + reading + count * depth / 5;
}

static oar_status run_plan(const oar_call *call, plan *p) {
    enum { GRAIN_NS = 10000, TEAM_NS = 3 * GRAIN_NS };
    const int64_t threads = call->threads, cost = row_cost(p);
    // A last round that would leave most threads idle is run with all threads on each row.
    const int64_t odd = p->batch_rows == 1 && p->batches < 8 * threads ? p->batches % threads : 0;
    const bool helped = odd > 0 && cost >= TEAM_NS * odd * odd &&
                        p->row.length >= 2 * OAR_WORD_GRAIN && 3 * odd <= 2 * threads;
    const int64_t shared = p->batches - (helped ? odd : 0);

    const int64_t grain = GRAIN_NS / (cost * p->batch_rows * p->near.extent) + 1,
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
    p.size = (int)oar_max_i64(oar_dtype_size(x->dtype), 1);
    p.rows = ranking->outer * ranking->inner;
    p.tiled = tiles_pay(&p);
    find_axes(&p);
    if (p.tiled && !tiles_beat_rows(&p)) {
        p.tiled = false;
        find_axes(&p);
    }
    p.batch_rows = p.tiled ? tile_lanes(&p) : panel_rows(&p, call->threads);
    p.run_batches = oar_ceil_div(p.run.extent, p.batch_rows);
    p.batches = p.rows / (p.run.extent * p.near.extent) * p.run_batches;
    OAR_TRY(run_plan(call, &p));
    if (x->dtype == OAR_BOOL && ranking->values)
        oar_parallel_for(call, p.rows * ranking->count, 4 * OAR_PASS_GRAIN, normalize_bools,
                         ranking->values);
    return OAR_OK;
}
