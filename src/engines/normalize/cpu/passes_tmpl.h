// A tile's norms are found in passes, each over all its lines, so that short lines overlap in the
// processor: centres, spreads, and norms.
#include "engines/normalize/cpu/sums_tmpl.h"

// In lanes, as runs that start `pitch` apart. Each is a row, or a bundle of lines whose steps lie
// `step` apart.
typedef struct LANE(tile) {
    const oar_norm_job *job;
    region r;
    const LANE_SCALAR *x;
    LANE_SCALAR *out; // laid out as x, which it may be
    bool has_rows;
    int64_t runs, pitch, step;
    LANE(table) table;
    ahead next;
    int64_t next_pitch; // bytes from run to run
} LANE(tile);

// A row's lanes are first combined into one value.
LANE_FUNCTION void LANE(note)(LANE_SCALAR *field, int64_t run, const LANE_REAL v[BUNDLE], bool rows,
                              LANE_REAL (*combine)(LANE_REAL, LANE_REAL)) {
    if (rows)
        field[run] =
            LANE(fold_lanes)(combine(combine(v[0], v[1]), combine(v[2], v[3])), combine)[0];
    else
        EACH(k, BUNDLE) v_store(field + run * BUNDLE_LANES + k * LANE_COUNT, (vu8)v[k]);
}

LANE_FUNCTION void LANE(recall)(const LANE_SCALAR *field, int64_t run, LANE_REAL v[BUNDLE],
                                bool rows) {
    EACH(k, BUNDLE)
    v[k] = rows ? LANE(splat)(field[run])
                : (LANE_REAL)v_load(field + run * BUNDLE_LANES + k * LANE_COUNT);
}

LANE_FUNCTION LANE(run) LANE(first_run)(const LANE(tile) * t, bool rows) {
    return rows ? LANE(row_run)(t->x, t->r.steps) : (LANE(run)){t->x, t->r.steps, t->step};
}

LANE_FUNCTION void LANE(find_centres)(const LANE(tile) * t, oar_norm_kind kind, bool rows) {
    const LANE_SCALAR share = 1 / (LANE_SCALAR)t->r.steps;
    LANE(run) run = LANE(first_run)(t, rows);
    LANE_REAL found[BUNDLE], origins[BUNDLE];
    for (int64_t i = 0; oar_norm_is_softmax(kind) && i < t->runs; i++, run.x += t->pitch) {
        LANE(greatest)(run, found);
        LANE(note)(t->table.centre, i, found, rows, LANE(max));
    }
    for (int64_t i = 0; kind == OAR_NORM_STANDARD && i < t->runs; i++, run.x += t->pitch) {
        LANE(recall)(run.x, 0, origins, rows);
        LANE(rough_sums)(run, origins, found);
        if (!rows)
            EACH(k, BUNDLE) found[k] = origins[k] + found[k] * share;
        LANE(note)(t->table.centre, i, found, rows, LANE(plus));
        if (rows)
            t->table.centre[i] = origins[0][0] + t->table.centre[i] * share;
    }
    if (kind == OAR_NORM_RMS)
        memset(t->table.centre, 0, (size_t)(t->runs * (rows ? 1 : BUNDLE_LANES)) * sizeof share);
}

// With `keeps`, softmax leaves its lifted terms in `out`.
LANE_FUNCTION void LANE(find_spreads)(const LANE(tile) * t, oar_norm_kind kind, bool keeps,
                                      bool rows) {
    LANE(run) run = LANE(first_run)(t, rows);
    LANE_REAL centres[BUNDLE], drifts[BUNDLE], spreads[BUNDLE];
    for (int64_t i = 0; oar_norm_is_softmax(kind) && i < t->runs; i++, run.x += t->pitch) {
        LANE(recall)(t->table.centre, i, centres, rows);
        LANE(sum_exps)
        (run, centres, spreads, keeps ? t->out + i * t->pitch : NULL,
         ahead_by(t->next, i * t->next_pitch));
        EACH(k, BUNDLE) spreads[k] *= EXP_UNIT;
        LANE(note)(t->table.spread, i, spreads, rows, LANE(plus));
    }
    for (int64_t i = 0; !oar_norm_is_softmax(kind) && i < t->runs; i++, run.x += t->pitch) {
        LANE(recall)(t->table.centre, i, centres, rows);
        LANE(sum_squares)(run, centres, drifts, spreads, ahead_by(t->next, i * t->next_pitch));
        LANE(note)(t->table.drift, i, drifts, rows, LANE(plus));
        LANE(note)(t->table.spread, i, spreads, rows, LANE(plus));
    }
}

static __attribute__((noinline)) void LANE(summarize)(const LANE(tile) * given, bool has_centres,
                                                      bool keeps) {
    const LANE(tile) t = *given; // a copy, which no store can change
    if (!has_centres)
        LANE(find_centres)(&t, t.job->n.kind, t.has_rows);
    LANE(find_spreads)(&t, t.job->n.kind, keeps, t.has_rows);
}

// False if the tile has only to be summarised. Otherwise the table has its norms.
static bool LANE(find_norms)(const LANE(tile) * t) {
    const oar_norm_job *job = t->job;
    const region *r = &t->r;
    const int64_t first_line = (r->slab - job->first_slab) * job->n.width + r->column;
    const bool is_softmax = job->n.kind == OAR_NORM_SOFTMAX,
               maps = job->stage != OAR_STAGE_SUMMARIZE;
    LANE_SCALAR *own_centre = job->part_centres ? (LANE_SCALAR *)job->part_centres +
                                                      first_line * job->part_count + r->part
                                                : NULL;
    if (job->stage == OAR_STAGE_MAP) {
        const LANE(table) settled = LANE(table_at)(job->parts, 0, first_line);
        if (own_centre) {
            *t->table.scale = *settled.scale * LANE_ONE(exp)(*own_centre - *settled.centre);
            return true;
        }
        if (is_softmax) {
            memcpy(t->table.centre, settled.centre, (size_t)r->columns * sizeof *settled.centre);
            LANE(summarize)(t, true, true);
        }
        LANE(copy_table)(settled, t->table, r->columns);
    } else {
        LANE(summarize)(t, false, is_softmax && (maps || own_centre));
    }
    if (!maps) {
        if (own_centre)
            *own_centre = *t->table.centre;
        LANE(post)
        (&job->n, t->table, LANE(table_at)(job->parts, r->part, first_line), r->columns, r->steps);
        return false;
    }
    if (job->stage == OAR_STAGE_WHOLE)
        LANE(finish)(&job->n, t->table, t->has_rows ? t->runs : t->runs * BUNDLE_LANES);
    if (job->n.scales && r->part == 0)
        memcpy((LANE_SCALAR *)job->n.scales + r->slab, t->table.scale,
               (size_t)r->slabs * sizeof(LANE_SCALAR));
    return true;
}
