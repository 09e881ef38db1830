// A tile is worked on in passes, each over all its lines, so that short lines overlap in the
// processor: centres, spreads, norms, and the map.
#include "engines/normalize/cpu/sums_tmpl.h"

// In lanes, as runs: each is a row, or a vector of lines. They come in bands of `band` runs whose
// vectors alternate, and the bands lie `pitch` lanes apart.
typedef struct LANE(tile) {
    const oar_norm_job *job;
    region r;
    const LANE_SCALAR *x;
    LANE_SCALAR *out; // laid out as x, which it may be
    int64_t runs, band, pitch;
    LANE(table) table;
    ahead next;
    int64_t next_pitch; // bytes from run to run
} LANE(tile);

LANE_FUNCTION void LANE(note)(LANE_SCALAR *field, int64_t run, LANE_REAL v, bool rows) {
    rows ? (void)(field[run] = v[0]) : v_store(field + run * LANE_COUNT, (vu8)v);
}

LANE_FUNCTION LANE_REAL LANE(noted)(const LANE_SCALAR *field, int64_t run, bool rows) {
    return rows ? LANE(splat)(field[run]) : (LANE_REAL)v_load(field + run * LANE_COUNT);
}

LANE_FUNCTION LANE_REAL LANE(total)(LANE_REAL v, bool rows) {
    return rows ? LANE(fold_lanes)(v, LANE(plus)) : v;
}

LANE_FUNCTION LANE(run) LANE(run_at)(const LANE(tile) * t, int64_t i, bool rows) {
    const int64_t steps = t->r.steps, band = t->band;
    if (rows)
        return (LANE(run)){t->x + i * steps, steps / LANE_COUNT, LANE_COUNT,
                           (int)(steps % LANE_COUNT)};
    const int64_t start = band == 1 ? i * t->pitch : i / band * t->pitch + i % band * LANE_COUNT;
    return (LANE(run)){t->x + start, steps, band * LANE_COUNT, 0};
}

LANE_FUNCTION void LANE(find_centres)(const LANE(tile) * t, oar_norm_kind kind, bool rows) {
    const LANE_SCALAR count = (LANE_SCALAR)t->r.steps, share = 1 / count;
    for (int64_t i = 0; i < t->runs; i++) {
        const LANE(run) run = LANE(run_at)(t, i, rows);
        LANE_REAL centre = LANE(splat)(0);
        if (oar_norm_is_softmax(kind)) {
            centre = LANE(greatest)(run);
            centre = rows ? LANE(fold_lanes)(centre, LANE(max)) : centre;
        } else if (kind == OAR_NORM_STANDARD) {
            const LANE_REAL origin = rows ? LANE(splat)(*run.x) : LANE(item)(run, 0);
            centre = origin + LANE(total)(LANE(rough_sum)(run, origin), rows) * share;
        }
        LANE(note)(t->table.centre, i, centre, rows);
        LANE(note)(t->table.count, i, LANE(splat)(count), rows);
    }
}

// Softmax leaves its lifted terms in `out`, unless only summaries are wanted. With norms in the
// table, that is all it does.
LANE_FUNCTION void LANE(find_spreads)(const LANE(tile) * t, oar_norm_kind kind, bool rows) {
    const oar_tile_stage stage = t->job->stage;
    const bool keeps = kind == OAR_NORM_SOFTMAX && stage != OAR_STAGE_SUMMARIZE;
    for (int64_t i = 0; i < t->runs; i++) {
        const LANE(run) run = LANE(run_at)(t, i, rows);
        const LANE_REAL centre = LANE(noted)(t->table.centre, i, rows);
        const ahead next = ahead_by(t->next, i * t->next_pitch);
        LANE_REAL drift = LANE(splat)(0);
        const LANE_REAL spread =
            oar_norm_is_softmax(kind)
                ? LANE(sum_exps)(run, centre, keeps ? t->out + (run.x - t->x) : NULL, next)
                : LANE(sum_squares)(run, centre, &drift, next);
        if (stage == OAR_STAGE_MAP)
            continue;
        LANE(note)(t->table.spread, i, LANE(total)(spread, rows), rows);
        LANE(note)
        (t->table.drift, i, kind == OAR_NORM_STANDARD ? LANE(total)(drift, rows) : drift, rows);
    }
}

// False if the tile has only to be summarised. Otherwise the table has norms for `mapped`.
LANE_FUNCTION bool LANE(find_norms)(const LANE(tile) * given, bool rows) {
    const LANE(tile) tile = *given, *t = &tile; // a copy, which no store can change
    const oar_norm_job *job = t->job;
    const oar_norm_kind kind = job->n.kind;
    const int64_t lines = rows ? t->runs : t->runs * LANE_COUNT;
    const int64_t first_line = (t->r.slab - job->first_slab) * job->n.width + t->r.column;
    if (job->stage == OAR_STAGE_MAP)
        LANE(copy_table)(LANE(table_at)(job->parts, 0, first_line), t->table, t->r.columns);
    else
        LANE(find_centres)(t, kind, rows);
    if (job->stage != OAR_STAGE_MAP || kind == OAR_NORM_SOFTMAX)
        LANE(find_spreads)(t, kind, rows);
    if (job->stage == OAR_STAGE_SUMMARIZE) {
        LANE(copy_table)(t->table, LANE(table_at)(job->parts, t->r.part, first_line), t->r.columns);
        return false;
    }
    if (job->stage == OAR_STAGE_WHOLE)
        LANE(finish)(&job->n, t->table, lines);
    if (job->n.scales && t->r.part == 0)
        memcpy((LANE_SCALAR *)job->n.scales + t->r.slab, t->table.scale,
               (size_t)t->r.slabs * sizeof(LANE_SCALAR));
    for (int64_t line = 0; kind == OAR_NORM_SOFTMAX && line < lines; line += LANE_COUNT) {
        v_store(t->table.centre + line, (vu8){0});
        v_store(t->table.scale + line, (vu8)((LANE_REAL)v_load(t->table.scale + line) * EXP_UNIT));
    }
    return true;
}

static __attribute__((noinline)) bool LANE(find_norms_across)(const LANE(tile) * t) {
    return LANE(find_norms)(t, false);
}

LANE_FUNCTION LANE(norm) LANE(norm_at)(LANE(table) t, int64_t run, bool rows) {
    return (LANE(norm)){LANE(noted)(t.centre, run, rows), LANE(noted)(t.offset, run, rows),
                        LANE(noted)(t.scale, run, rows), LANE(noted)(t.shift, run, rows)};
}

LANE_FUNCTION LANE_REAL LANE(mapped)(LANE_REAL x, LANE(norm) norm) {
    return LANE(fma)(x - norm.centre - norm.offset, norm.scale, norm.shift);
}

// With the weight and the bias of one channel.
LANE_FUNCTION LANE(norm) LANE(weighed)(LANE(norm) norm, const LANE_SCALAR *weights,
                                       const LANE_SCALAR *biases, int64_t channel) {
    if (weights)
        norm.scale *= weights[channel];
    if (biases)
        norm.shift = LANE(splat)(biases[channel]);
    return norm;
}

// Up to a vector of what `map_run` maps.
LANE_FUNCTION void LANE(map_vector)(const LANE_SCALAR *x, LANE_SCALAR *out, int64_t at,
                                    int64_t count, LANE(norm) norm, const LANE_SCALAR *weights,
                                    const LANE_SCALAR *biases) {
    if (weights)
        norm.scale *= LANE(load_first)(weights + at, count);
    if (biases)
        norm.shift = LANE(load_first)(biases + at, count);
    LANE(store_first)(out + at, count, LANE(mapped)(LANE(load_first)(x + at, count), norm));
}

// `weights` and `biases` are NULL, or have a value for each of the `count` lanes.
LANE_FUNCTION void LANE(map_run)(const LANE_SCALAR *x, LANE_SCALAR *out, int64_t count,
                                 LANE(norm) norm, const LANE_SCALAR *weights,
                                 const LANE_SCALAR *biases) {
    int64_t at = 0;
    for (; at + LANE_COUNT <= count; at += LANE_COUNT)
        LANE(map_vector)(x, out, at, LANE_COUNT, norm, weights, biases);
    if (at < count)
        LANE(map_vector)(x, out, at, count - at, norm, weights, biases);
}

static __attribute__((noinline)) void LANE(map_rows)(const LANE(tile) * t) {
    const oar_norm_job *job = t->job;
    const LANE_SCALAR *weights = job->weights, *biases = job->biases;
    const LANE_SCALAR *x = job->n.kind == OAR_NORM_SOFTMAX ? t->out : t->x;
    LANE_SCALAR *out = t->out;
    const int64_t steps = t->r.steps, run = job->n.affine.run, channels = job->n.affine.channels;
    const int64_t position = t->r.slab * job->n.length + t->r.step;
    int64_t channel = position / run % channels, left = run - position % run;
    for (int64_t row = 0; row < t->runs; row++, x += steps, out += steps) {
        const LANE(norm) norm = LANE(norm_at)(t->table, row, true);
        if (run == 1) {
            LANE(map_run)
            (x, out, steps, norm, weights ? weights + channel : NULL,
             biases ? biases + channel : NULL);
            channel += steps;
        }
        for (int64_t at = 0; run > 1 && at < steps; at += left, left = run, channel++)
            LANE(map_run)
        (x + at, out + at, oar_min_i64(left, steps - at),
         LANE(weighed)(norm, weights, biases, channel), NULL, NULL);
        channel = channel < channels ? channel : 0;
    }
}

static void LANE(rows)(LANE(tile) * t, const char *x, char *out, LANE_SCALAR *buffer) {
    const oar_norm_job *job = t->job;
    const int64_t size = oar_dtype_size(job->n.dtype), count = t->r.slabs * t->r.steps;
    const bool converts = size != sizeof *buffer;
    t->x = converts ? buffer : (const LANE_SCALAR *)x;
    t->out = converts ? buffer : (LANE_SCALAR *)out;
    t->runs = t->r.slabs;
    t->next.x += (uintptr_t)(count * size);
    t->next.step = (uintptr_t)(LANE_COUNT * size);
    t->next_pitch = t->r.steps * size;
    if (converts)
        job->convert(&job->load, x, (char *)buffer, count);
    if (!LANE(find_norms)(t, true))
        return;
    LANE(map_rows)(t);
    if (converts)
        job->convert(&job->store, (const char *)buffer, out, count);
}

// Copies a strip into the tile's runs, or maps those to it. It goes in the order of memory.
LANE_FUNCTION void LANE(move_strip)(const LANE(tile) * t, char *strip, oar_dtype dtype, bool maps) {
    const int64_t size = oar_dtype_size(dtype), row_bytes = t->job->n.width * size;
    const int64_t whole = t->r.columns / LANE_COUNT, rest = t->r.columns % LANE_COUNT;
    const int64_t pitch = t->pitch, vector_bytes = LANE_COUNT * size;
    const LANE(table) table = t->table;
    for (int64_t step = 0; step < t->r.steps; step++, strip += row_bytes) {
        LANE_SCALAR *lanes = t->out + step * LANE_COUNT;
#define MOVE(i, count)                                                                             \
    maps ? LANE(store_narrowed)(                                                                   \
               strip + (i)*vector_bytes, dtype, count,                                             \
               LANE(mapped)((LANE_REAL)v_load(lanes + (i)*pitch), LANE(norm_at)(table, i, false))) \
         : v_store(lanes + (i)*pitch,                                                              \
                   (vu8)LANE(load_widened)(strip + (i)*vector_bytes, dtype, count))
        for (int64_t i = 0; i < whole; i++)
            MOVE(i, LANE_COUNT);
        if (rest)
            MOVE(whole, rest);
#undef MOVE
    }
}

LANE_FUNCTION void LANE(move_any_strip)(const LANE(tile) * t, char *strip, bool maps) {
    if (sizeof(LANE_SCALAR) == 4 && t->job->n.dtype == OAR_F16)
        LANE(move_strip)(t, strip, OAR_F16, maps);
    else if (sizeof(LANE_SCALAR) == 4 && t->job->n.dtype == OAR_BF16)
        LANE(move_strip)(t, strip, OAR_BF16, maps);
    else
        LANE(move_strip)(t, strip, sizeof(LANE_SCALAR) == 4 ? OAR_F32 : OAR_F64, maps);
}

static void LANE(columns)(LANE(tile) * t, const char *x, char *out, LANE_SCALAR *buffer) {
    const int64_t size = oar_dtype_size(t->job->n.dtype), width = t->job->n.width;
    const bool ends_band = t->r.column + t->r.columns == width;
    t->x = t->out = buffer;
    t->runs = oar_ceil_div(t->r.columns, LANE_COUNT);
    t->pitch = (t->r.steps | 1) * LANE_COUNT; // odd, to spread the runs over the cache's sets
    t->next.x += (uintptr_t)((ends_band ? t->r.steps * width - t->r.column : t->r.columns) * size);
    t->next.step = (uintptr_t)(width * size);
    t->next_pitch = LANE_COUNT * size;
    LANE(move_any_strip)(t, (char *)x, false);
    if (LANE(find_norms_across)(t))
        LANE(move_any_strip)(t, out, true);
}

// Transposes a square of lanes, and writes its rows in order.
static __attribute__((noinline)) void LANE(turn_square)(const LANE_SCALAR *from, int64_t from_pitch,
                                                        LANE_SCALAR *to, int64_t to_pitch) {
    LANE_REAL square[LANE_COUNT];
#pragma GCC unroll 16
    for (int i = 0; i < LANE_COUNT; i++)
        square[i] = (LANE_REAL)v_load(from + i * from_pitch);
    LANE(transpose_lanes)(square);
#pragma GCC unroll 16
    for (int i = 0; i < LANE_COUNT; i++)
        v_store(to + i * to_pitch, (vu8)square[i]);
}

// A slab's last square reaches into the next slab. So each side is written in an order in which
// the right values come last, and has room after its end.
static void LANE(turned)(LANE(tile) * t, const char *x, char *out, LANE_SCALAR *straight,
                         LANE_SCALAR *turned) {
    const oar_norm_job *job = t->job;
    const int64_t width = job->n.width, elements = t->r.steps * width,
                  count = t->r.slabs * elements;
    const int64_t size = oar_dtype_size(job->n.dtype), bands = oar_ceil_div(t->r.slabs, LANE_COUNT);
    const int64_t pitch = t->pitch = elements * LANE_COUNT;
    t->x = t->out = turned;
    t->band = width;
    t->runs = bands * width;
    t->next.x += (uintptr_t)(count * size);
    t->next.step = (uintptr_t)(LANE_COUNT * size);
    t->next_pitch = t->r.steps * LANE_COUNT * size;

    size == sizeof *straight ? (void)memcpy(straight, x, (size_t)(count * size))
                             : job->convert(&job->load, x, (char *)straight, count);
    for (int64_t at = 0; at < bands * pitch; at += pitch)
        for (int64_t e = 0; e < elements; e += LANE_COUNT)
            LANE(turn_square)
    (straight + at + e, elements, turned + at + e * LANE_COUNT, LANE_COUNT);
    LANE(find_norms_across)(t);
    for (int64_t i = 0; i < t->runs; i++) {
        const LANE(run) run = LANE(run_at)(t, i, false);
        const LANE(norm) norm = LANE(norm_at)(t->table, i, false);
        for (int64_t step = 0; step < run.count; step++)
            v_store((LANE_SCALAR *)run.x + step * run.step,
                    (vu8)LANE(mapped)(LANE(item)(run, step),
                                      LANE(weighed)(norm, job->weights, job->biases, step)));
    }
    for (int64_t at = 0; at < bands * pitch; at += pitch)
        for (int64_t e = (elements - 1) / LANE_COUNT * LANE_COUNT; e >= 0; e -= LANE_COUNT)
            LANE(turn_square)
    (turned + at + e * LANE_COUNT, LANE_COUNT, straight + at + e, elements);
    size == sizeof *straight ? (void)memcpy(out, straight, (size_t)(count * size))
                             : job->convert(&job->store, (const char *)straight, out, count);
}

static void LANE(tiles)(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const oar_norm_job *job = shared;
    const oar_normalization *n = &job->n;
    const oar_norm_table table = {job->scratch + worker * job->scratch_bytes, job->table_pitch};
    LANE_SCALAR *buffer = (LANE_SCALAR *)table.lanes + OAR_NORM_FIELDS * table.pitch;
    for (int64_t tile = begin; tile < end; tile++) {
        const region r = region_of(job, tile);
        const int64_t at =
            ((r.slab * n->length + r.step) * n->width + r.column) * oar_dtype_size(n->dtype);
        const char *x = (const char *)n->x + at;
        char *out = (char *)n->out + at;
        LANE(tile)
        t = {job, r, .band = 1, .table = LANE(table_at)(table, 0, 0),
             .next = {(uintptr_t)x, (uintptr_t)(job->stage == OAR_STAGE_SUMMARIZE ? x : out)}};
        if (job->form == OAR_TILE_ROWS)
            LANE(rows)(&t, x, out, buffer);
        else if (job->form == OAR_TILE_COLUMNS)
            LANE(columns)(&t, x, out, buffer);
        else
            LANE(turned)(&t, x, out, buffer, buffer + job->buffer_bytes / (int64_t)sizeof *buffer);
    }
}
