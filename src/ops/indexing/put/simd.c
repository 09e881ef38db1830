#include "simd.h"

#include "engines/copy/cpu/move_run.h"
#include "engines/index/cpu/walk_loops.h"

enum { ROWS_AHEAD = 16, PREFETCHED_BYTES = 256, CHOSEN_ROWS = 512 };

typedef struct tile {
    oar_walk_part part;      // `picked` is the first row of its band
    int64_t start;           // in bytes of `arr` and `out`, for row 0
    int64_t first_row, rows; // its band
    const int32_t *numbers;  // of the updates, if only those of the band are listed
} tile;

VEC_INLINE void combine_row(char *restrict to, const char *restrict from, walk_action action,
                            int64_t width) {
    if (action.adds == OAR_DTYPE_NONE) {
        const int64_t bytes = width * action.piece;
        bytes < VEC_BYTES ? v_store_part(to, (int)bytes, v_load_part(from, (int)bytes))
                          : move_run(from, to, bytes, LIBRARY_RUN_BYTES);
        return;
    }
    int64_t c = 0;
    const bool halves = action.adds == OAR_F16 || action.adds == OAR_BF16;
    for (; halves && c + LANES32 <= width; c += LANES32)
        v_store(to + c * 4, (vu8)((vf32)v_load(to + c * 4) +
                                  v_load_as_f32(from + c * 2, action.adds, LANES32)));
    for (; c < width; c++)
        walk_combine(to + c * action.piece, from + c * walk_ordered_bytes(action), action,
                     action.piece);
}

// Of up to CHOSEN_ROWS indices from `first` on, lists those in the band. Returns how many, or -1 at
// one that is out of range.
static int choose_rows(const oar_walk *walk, const tile *t, int64_t slab, int64_t column,
                       int64_t first, oar_row_pair *restrict chosen) {
    const oar_index_list list = *walk->indices;
    const oar_walk_axis inner = walk->axes[0], along = walk->axes[1], outer = walk->axes[2];
    const char *indices = t->part.indices + (slab * outer.index + column * inner.index);
    const int64_t picked = slab * outer.picked + column * inner.picked,
                  ordered = slab * outer.ordered + column * inner.ordered;
    const int64_t end = oar_min_i64(first + CHOSEN_ROWS, t->part.extents[1]);
    int count = 0;
    for (int64_t j = first; j < end; j++) {
        const uint64_t row =
            oar_wrap_index(oar_load_index(indices + j * along.index, list.dtype, 0), list.extent);
        if (row >= (uint64_t)list.extent)
            return -1;
        chosen[count] = (oar_row_pair){picked + ((int64_t)row - t->first_row) * walk->step,
                                       ordered + (t->numbers ? t->numbers[j] : j) * along.ordered};
        count += row - (uint64_t)t->first_row < (uint64_t)t->rows;
    }
    return count;
}

VEC_INLINE bool put_rows(const oar_walk *walk, const tile *t, walk_action action) {
    const oar_walk_part part = t->part;
    const int64_t fetched = oar_min_i64(part.extents[0] * action.piece, PREFETCHED_BYTES);
    oar_row_pair chosen[CHOSEN_ROWS];
    for (int64_t slab = 0; slab < part.extents[2]; slab++) {
        for (int64_t first = 0; first < part.extents[1]; first += CHOSEN_ROWS) {
            const int count = choose_rows(walk, t, slab, 0, first, chosen);
            if (count < 0)
                return false;
            for (int i = 0; i < count; i++) {
                if (i + ROWS_AHEAD < count) {
                    walk_fetch_run(part.picked, (uint64_t)chosen[i + ROWS_AHEAD].picked, fetched);
                    walk_fetch_run(part.ordered, (uint64_t)chosen[i + ROWS_AHEAD].ordered, fetched);
                }
                combine_row(part.picked + chosen[i].picked, part.ordered + chosen[i].ordered,
                            action, part.extents[0]);
            }
        }
    }
    return true;
}

static __attribute__((noinline)) bool combine_tile(const oar_put_job *job, const tile *t) {
    const oar_walk_part *part = &t->part;
    const int64_t width = job->in_rows ? part->extents[0] : 1;
    oar_row_pair chosen[CHOSEN_ROWS];
    for (int64_t slab = 0; slab < part->extents[2]; slab++) {
        for (int64_t first = 0; first < part->extents[1]; first += CHOSEN_ROWS) {
            for (int64_t column = 0; column < part->extents[0]; column += width) {
                const int count = choose_rows(&job->walk, t, slab, column, first, chosen);
                if (count < 0)
                    return false;
                OAR_SIMD_NAME(oar_combine_pairs)
                (&job->put, part->picked, part->ordered, chosen, count, width);
            }
        }
    }
    return true;
}

VEC_INLINE bool put_as(const oar_put_job *job, const tile *t, oar_dtype adds, int size) {
    const walk_action action = {true, adds, size, false};
    if (job->in_rows)
        return put_rows(&job->walk, t, action);
    return adds == OAR_F16 ? walk_part(&job->walk, &t->part, action)
                           : oar_walk_put(&job->walk, &t->part, adds);
}

// This and the functions above return false at an index that is out of range.
static __attribute__((noinline)) bool put_tile(const oar_put_job *restrict job,
                                               const tile *restrict t) {
    switch (job->put.reduce == OAR_PUT_ADD ? job->put.value_dtype : OAR_DTYPE_NONE) {
    case OAR_I8:
    case OAR_U8: return put_as(job, t, OAR_U8, 1);
    case OAR_I16:
    case OAR_U16: return put_as(job, t, OAR_U16, 2);
    case OAR_I32:
    case OAR_U32: return put_as(job, t, OAR_U32, 4);
    case OAR_I64:
    case OAR_U64: return put_as(job, t, OAR_U64, 8);
    case OAR_F16: return put_as(job, t, OAR_F16, 4);
    case OAR_BF16: return put_as(job, t, OAR_BF16, 4);
    case OAR_F32:
        return job->put.size == 4 ? put_as(job, t, OAR_F32, 4) : put_as(job, t, OAR_F32, 8);
    case OAR_F64: return put_as(job, t, OAR_F64, 8);
    default: return put_as(job, t, OAR_DTYPE_NONE, (int)job->walk.size);
    }
}

// Assigns the blank to what the indices name. It passes over the rows of other bands.
static bool clear_tile(const oar_put_job *job, const tile *t) {
    const uint64_t blank = oar_put_blank(job->put.reduce, job->put.dtype).words[0];
    uint64_t blanks[PREFETCHED_BYTES / sizeof blank];
    for (size_t i = 0; i < sizeof blanks / sizeof blank; i++)
        blanks[i] = job->put.size == 4 ? blank << 32 | blank : blank;
    oar_put_job clearing = *job;
    clearing.put.reduce = OAR_PUT_ASSIGN;
    for (int a = 0; a < OAR_WALK_AXES; a++)
        clearing.walk.axes[a].ordered = 0;
    const int64_t width = t->part.extents[0];
    const int64_t step = job->in_rows ? (int64_t)sizeof blanks / job->walk.size : width;
    tile columns = *t;
    columns.part.ordered = (char *)blanks;
    for (int64_t c = 0; c < width; c += step) {
        columns.part.picked = t->part.picked + c * job->walk.size;
        columns.part.extents[0] = oar_min_i64(step, width - c);
        if (!put_tile(&clearing, &columns))
            return false;
    }
    return true;
}

static bool fill_tile(const oar_put_job *job, const tile *t) {
    if (job->put.reduce != OAR_PUT_ASSIGN && !job->put.include_self && !clear_tile(job, t))
        return false;
    if (job->put.reduce > OAR_PUT_MUL && job->put.dtype == OAR_F32 && !job->in_rows)
        return oar_walk_put_extremes(&job->walk, &t->part, job->put.reduce == OAR_PUT_MAX);
    return job->put.reduce > OAR_PUT_ADD ? combine_tile(job, t) : put_tile(job, t);
}

VEC_INLINE void convert_lanes(const oar_put *put, oar_dtype dtype, bool widens, int64_t at,
                              float *sums, int lanes) {
    if (widens)
        v_store_from_f32(sums, OAR_F32, lanes, v_load_as_f32(put->arr + at, dtype, lanes));
    else
        v_store_from_f32(put->out + at, dtype, lanes, v_load_as_f32(sums, OAR_F32, lanes));
}

VEC_INLINE void convert_run_as(const oar_put *put, oar_dtype dtype, bool widens, int64_t at,
                               float *sums, int64_t count) {
    int64_t c = 0;
    for (; c + LANES32 <= count; c += LANES32)
        convert_lanes(put, dtype, widens, at + 2 * c, sums + c, LANES32);
    if (c + 1 == count)
        convert_lanes(put, dtype, widens, at + 2 * c, sums + c, 1);
    else if (c < count)
        convert_lanes(put, dtype, widens, at + 2 * c, sums + c, (int)(count - c));
}

// Widens the halves at byte `at` from `arr` into `sums`, or else narrows them into `out`.
static void convert_run(const oar_put *restrict put, bool widens, int64_t at, float *sums,
                        int64_t count) {
    put->dtype == OAR_F16 ? convert_run_as(put, OAR_F16, widens, at, sums, count)
                          : convert_run_as(put, OAR_BF16, widens, at, sums, count);
}

// Converts what the indices name.
static void convert_named(const oar_put_job *job, const tile *t, bool widens) {
    const oar_put *put = &job->put;
    const oar_walk_axis *axes = job->walk.axes;
    const int64_t run = axes[0].index == 0 ? t->part.extents[0] : 1;
    for (int64_t slab = 0; slab < t->part.extents[2]; slab++) {
        for (int64_t j = 0; j < t->part.extents[1]; j++) {
            const char *indices = t->part.indices + slab * axes[2].index + j * axes[1].index;
            for (int64_t c = 0; c < t->part.extents[0]; c += run) {
                const uint64_t index = oar_wrap_index(
                    oar_load_index(indices + c * axes[0].index, put->indices.dtype, 0),
                    put->indices.extent);
                if (index >= (uint64_t)put->length)
                    return;
                if (index - (uint64_t)t->first_row >= (uint64_t)t->rows)
                    continue;
                const int64_t row = slab * put->length + (int64_t)index;
                convert_run(put, widens, t->start + (row * put->inner + c) * 2,
                            (float *)t->part.picked + (row - t->first_row) * job->tile_width + c,
                            run);
            }
        }
    }
}

static void convert_tile(const oar_put_job *job, const tile *t, bool widens) {
    const oar_put *put = &job->put;
    const int64_t rows = t->part.extents[2] * t->rows;
    float *sums = (float *)t->part.picked;
    if (job->sparse_sums)
        convert_named(job, t, widens);
    else if (job->tile_width == put->inner)
        convert_run(put, widens, t->start + t->first_row * put->inner * 2, sums, rows * put->inner);
    else
        for (int64_t row = 0; row < rows; row++)
            convert_run(put, widens, t->start + row * put->inner * 2, sums + row * job->tile_width,
                        t->part.extents[0]);
}

// The tile of an item, with the next ones up to `end` where those are whole outer positions.
static tile tile_at(const oar_put_job *job, int64_t item, int64_t end) {
    const oar_put *put = &job->put;
    const oar_walk_axis *axes = job->walk.axes;
    const int64_t outer = job->tiles > 1 ? item / job->tiles : item,
                  place = item - outer * job->tiles;
    const bool bands = job->band_rows < put->length;
    const int64_t column = bands ? 0 : place * job->tile_width;
    tile t = {.start = (outer * put->length * put->inner + column) * put->size,
              .first_row = bands ? place * job->band_rows : 0};
    t.rows = oar_min_i64(job->band_rows, put->length - t.first_row);
    const char *values = put->values ? put->values : (const char *)&put->constant;
    t.part = (oar_walk_part){put->out + t.start + t.first_row * put->inner * put->size,
                             (char *)values + (outer * axes[2].ordered + column * axes[0].ordered),
                             (const char *)put->indices.data +
                                 (outer * axes[2].index + column * axes[0].index),
                             {oar_min_i64(job->tile_width, put->inner - column), put->count,
                              oar_min_i64(end - item, job->batch)},
                             oar_walk_sweep(&job->walk, put->out + t.start, 0),
                             (intptr_t)put->arr - (intptr_t)put->out};
    if (job->dealt.starts) {
        const int32_t start = job->dealt.starts[place];
        t.part.indices = (const char *)(job->dealt.rows + start);
        t.part.extents[1] = job->dealt.starts[place + 1] - start;
        t.numbers = job->dealt.numbers + start;
    }
    return t;
}

void OAR_SIMD_NAME(oar_put_tiles)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    oar_put_job *job = opaque;
    const oar_put *put = &job->put;
    const int64_t row_bytes = put->inner * put->size;
    bool good = true;
    for (int64_t item = begin; good && item < end; item += job->batch) {
        tile t = tile_at(job, item, end);
        if (put->arr != put->out && (!job->sums || job->sparse_sums)) {
            const int64_t at = t.start + t.first_row * row_bytes;
            memcpy(put->out + at, put->arr + at, (size_t)(t.part.extents[2] * t.rows * row_bytes));
        }
        if (job->sums) {
            const int64_t room = job->batch * job->band_rows * job->tile_width;
            t.part.picked = (char *)(job->sums + (job->sums_by_item ? item : worker) * room);
            convert_tile(job, &t, true);
        }
        good = put->count == 0 || fill_tile(job, &t);
        if (job->sums)
            convert_tile(job, &t, false);
    }
    if (!good)
        atomic_store_explicit(&job->failed, true, memory_order_relaxed);
}
