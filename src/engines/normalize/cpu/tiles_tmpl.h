// Brings each form of tile into lanes, through its passes, and back.
#include "engines/normalize/cpu/passes_tmpl.h"

#include "engines/normalize/cpu/maps_tmpl.h"
#include "engines/normalize/cpu/turn_tmpl.h"

// For a tile that is one stretch of memory.
static void LANE(look_past)(LANE(tile) * t, int64_t count, int64_t run_count) {
    const int64_t size = oar_dtype_size(t->job->n.dtype);
    t->next = ahead_by(t->next, count * size);
    t->next.step = (uintptr_t)(BUNDLE_LANES * size);
    t->next_pitch = run_count * size;
}

static void LANE(rows)(LANE(tile) * t, const char *x, char *out, LANE_SCALAR *buffer) {
    const oar_norm_job *job = t->job;
    const int64_t count = t->r.slabs * t->r.steps;
    const bool converts = job->n.dtype != LANE_DTYPE;
    t->x = converts ? buffer : (const LANE_SCALAR *)x;
    t->out = converts ? buffer : (LANE_SCALAR *)out;
    t->runs = t->r.slabs;
    t->pitch = t->r.steps;
    LANE(look_past)(t, count, t->r.steps);
    if (converts)
        job->convert(&job->load, x, (char *)buffer, count);
    if (LANE(find_norms)(t))
        LANE(map_rows)(t, (LANE(sheet)){out, t->next_pitch, .dtype = job->n.dtype});
}

static void LANE(columns)(LANE(tile) * t, const char *x, char *out, LANE_SCALAR *buffer) {
    const oar_dtype dtype = t->job->n.dtype;
    const int64_t size = oar_dtype_size(dtype), width = t->job->n.width;
    const bool ends_band = t->r.column + t->r.columns == width;
    // Softmaxes read x three times, and its steps may share a set of the cache.
    const bool copies =
        dtype != LANE_DTYPE || oar_norm_is_softmax(t->job->n.kind) || t->r.columns % BUNDLE_LANES;
    t->x = copies ? buffer : (const LANE_SCALAR *)x;
    t->out = buffer;
    t->runs = oar_ceil_div(t->r.columns, BUNDLE_LANES);
    t->step = copies ? BUNDLE_LANES : width;
    t->pitch = copies ? t->r.steps * BUNDLE_LANES : BUNDLE_LANES;
    t->next =
        ahead_by(t->next, (ends_band ? t->r.steps * width - t->r.column : t->r.columns) * size);
    t->next.step = (uintptr_t)(width * size);
    t->next_pitch = BUNDLE_LANES * size;
    if (copies)
        LANE(move_sheet)(t, (LANE(sheet)){(char *)x, width * size, t->r.columns, dtype}, MOVE_IN);
    if (LANE(find_norms)(t))
        LANE(map_across)(t, (LANE(sheet)){out, width * size, t->r.columns, dtype});
}

// The records are the slabs, or in a narrow tile the steps.
static void LANE(turned)(LANE(tile) * t, const char *x, char *out, LANE_SCALAR *buffer) {
    const oar_norm_job *job = t->job;
    const bool rows = t->has_rows, converts = job->n.dtype != LANE_DTYPE;
    const int64_t width = job->n.width, steps = t->r.steps, count = t->r.slabs * steps * width;
    const int64_t records = rows ? steps : t->r.slabs;
    const LANE(turn)
        turn = {buffer + job->buffer_bytes / (int64_t)sizeof *buffer, rows ? width : steps * width,
                oar_round_up(records, rows ? LANE_COUNT : BUNDLE_LANES)};
    t->x = t->out = turn.rows;
    t->step = width * turn.pitch;
    t->pitch = rows ? turn.pitch : BUNDLE_LANES;
    t->runs = rows ? width : t->step / BUNDLE_LANES;
    LANE(look_past)(t, count, rows ? steps : steps * BUNDLE_LANES);

    // Whole pieces reach past the last records, which therefore go through the buffer.
    const int64_t direct = converts ? 0 : oar_max_i64(records - PIECE_LANES, 0) & -LANE_COUNT;
    const int64_t skipped = direct * turn.fields * (int64_t)sizeof *buffer,
                  rest = count - direct * turn.fields;
    converts ? job->convert(&job->load, x, (char *)buffer, rest)
             : (void)memcpy(buffer, x + skipped, (size_t)rest * sizeof *buffer);
    LANE(turn_to_rows)(turn, (const LANE_SCALAR *)x, 0, direct);
    LANE(turn_to_rows)(turn, buffer, direct, records);
    if (!LANE(find_norms)(t))
        return;
    const LANE(sheet)
        sheet = {(char *)turn.rows, (rows ? t->pitch : t->step) * (int64_t)sizeof *buffer, t->step,
                 LANE_DTYPE};
    (rows ? LANE(map_rows) : LANE(map_across))(t, sheet);
    for (int64_t step = 0; !rows && job->weights && step < steps; step++) {
        const LANE_REAL zero = LANE(splat)(0);
        const LANE(norm) same = {zero, zero, LANE(splat)(1), -zero};
        const LANE(mapping) m = {t->out + step * t->step,
                                 .norm = LANE(weighed)(same, job->weights, job->biases, step)};
        LANE(map_run)(m, sheet.first + step * sheet.pitch, LANE_DTYPE, t->step);
    }
    LANE(turn_to_records)(turn, (LANE_SCALAR *)out, 0, direct);
    LANE(turn_to_records)(turn, buffer, direct, records);
    converts ? job->convert(&job->store, (const char *)buffer, out, rest)
             : (void)memcpy(out + skipped, buffer, (size_t)rest * sizeof *buffer);
}

static void LANE(tiles)(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const oar_norm_job *job = shared;
    const oar_normalization *n = &job->n;
    const oar_norm_table table = {job->scratch + worker * job->scratch_bytes, job->table_pitch};
    LANE_SCALAR *buffer = (LANE_SCALAR *)table.lanes + OAR_NORM_FIELDS * table.pitch;
    const bool writes = job->stage != OAR_STAGE_SUMMARIZE || job->part_centres;
    LANE(tile)
    t = {job, .has_rows = job->form == OAR_TILE_ROWS || job->form == OAR_TILE_NARROW,
         .table = LANE(table_at)(table, 0, 0)};
    for (int64_t tile = begin; tile < end; tile++) {
        t.r = region_of(job, tile);
        const int64_t at =
            ((t.r.slab * n->length + t.r.step) * n->width + t.r.column) * oar_dtype_size(n->dtype);
        const char *x = (const char *)n->x + at;
        char *out = (char *)n->out + at;
        t.next = (ahead){(uintptr_t)x, (uintptr_t)(writes ? out : x)};
        if (job->form == OAR_TILE_ROWS)
            LANE(rows)(&t, x, out, buffer);
        else if (job->form == OAR_TILE_COLUMNS)
            LANE(columns)(&t, x, out, buffer);
        else
            LANE(turned)(&t, x, out, buffer);
    }
}
