// Tables of summaries: merging them, and turning them into norms.

LANE_FUNCTION LANE_REAL LANE(rough_ratio)(LANE_REAL x, LANE_REAL y) { return x / y; }
LANE_FUNCTION LANE_REAL LANE(inverse_root)(LANE_REAL x) { return 1 / LANE(sqrt)(x); }

#include "engines/normalize/summary_tmpl.h"

typedef struct LANE(table) {
    union {
        struct {
            LANE_SCALAR *count, *centre, *drift, *spread;
        };
        struct { // once the summaries have become norms
            LANE_SCALAR *shift, *same_centre, *offset, *scale;
        };
        LANE_SCALAR *fields[OAR_NORM_FIELDS];
    };
} LANE(table);

// From line `line` of the table that is `part` tables after `first`.
LANE_FUNCTION LANE(table) LANE(table_at)(oar_norm_table first, int64_t part, int64_t line) {
    LANE(table) t;
    for (int f = 0; f < OAR_NORM_FIELDS; f++)
        t.fields[f] =
            (LANE_SCALAR *)first.lanes + (part * OAR_NORM_FIELDS + f) * first.pitch + line;
    return t;
}

static void LANE(copy_table)(LANE(table) from, LANE(table) to, int64_t lines) {
    for (int f = 0; f < OAR_NORM_FIELDS; f++)
        memcpy(to.fields[f], from.fields[f], (size_t)lines * sizeof(LANE_SCALAR));
}

LANE_FUNCTION LANE(summary) LANE(summaries_at)(LANE(table) t, int64_t line) {
    return (LANE(summary)){(LANE_REAL)v_load(t.count + line), (LANE_REAL)v_load(t.centre + line),
                           (LANE_REAL)v_load(t.drift + line), (LANE_REAL)v_load(t.spread + line)};
}

// Copies a tile's summaries, whose counts and unused drifts are left unwritten until now.
static void LANE(post)(const oar_normalization *n, LANE(table) from, LANE(table) to, int64_t lines,
                       int64_t steps) {
    LANE(copy_table)(from, to, lines);
    for (int64_t line = 0; line < lines; line++)
        to.count[line] = (LANE_SCALAR)steps;
    if (n->kind != OAR_NORM_STANDARD)
        memset(to.drift, 0, (size_t)lines * sizeof *to.drift);
}

static void LANE(finish)(const oar_normalization *n, LANE(table) t, int64_t lines) {
    const oar_norm_kind kind = n->kind;
    const LANE_SCALAR epsilon = (LANE_SCALAR)n->epsilon, count = (LANE_SCALAR)n->length;
    for (int64_t line = 0; line < lines; line += LANE_COUNT) {
        LANE(summary) s = LANE(summaries_at)(t, line);
        s.count = LANE(splat)(count);
        const LANE(norm) norm = LANE(norm_of)(kind, s, epsilon);
        v_store(t.scale + line, (vu8)norm.scale);
        if (kind != OAR_NORM_SOFTMAX) {
            v_store(t.shift + line, (vu8)norm.shift);
            v_store(t.offset + line, (vu8)norm.offset);
        }
    }
}

static void LANE(merge_parts)(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const oar_norm_job *job = shared;
    for (int64_t apart = 1; apart < job->part_count; apart *= 2) {
        for (int64_t part = 0; part + apart < job->part_count; part += 2 * apart) {
            const LANE(table) t = LANE(table_at)(job->parts, part, 0);
            const LANE(table) later = LANE(table_at)(job->parts, part + apart, 0);
            for (int64_t line = begin * LANE_COUNT; line < end * LANE_COUNT; line += LANE_COUNT) {
                const LANE(summary) s = LANE(merged)(job->n.kind, LANE(summaries_at)(t, line),
                                                     LANE(summaries_at)(later, line));
                v_store(t.count + line, (vu8)s.count);
                v_store(t.centre + line, (vu8)s.centre);
                v_store(t.drift + line, (vu8)s.drift);
                v_store(t.spread + line, (vu8)s.spread);
            }
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): by halves
static __attribute__((noinline)) LANE_ONE(summary)
    LANE(pooled)(const LANE(table) * t, int64_t line, int64_t lines) {
    if (lines == 1)
        return (LANE_ONE(summary)){t->count[line], t->centre[line], t->drift[line],
                                   t->spread[line]};
    const int64_t half = lines / 2;
    return LANE_ONE(merged)(OAR_NORM_STANDARD, LANE(pooled)(t, line, half),
                            LANE(pooled)(t, line + half, lines - half));
}

static void LANE(settle)(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const oar_norm_job *job = shared;
    const oar_normalization *n = &job->n;
    const LANE(table) t = LANE(table_at)(job->parts, 0, 0);
    const LANE_SCALAR *weights = n->width > 1 ? job->weights : NULL;
    const LANE_SCALAR *biases = n->width > 1 ? job->biases : NULL;
    for (int64_t first = begin * n->pool; first < end * n->pool; first += n->pool) {
        const LANE_ONE(norm) norm =
            LANE_ONE(norm_of)(n->kind, LANE(pooled)(&t, first, n->pool), (LANE_SCALAR)n->epsilon);
        for (int64_t line = first, column = first % n->width; line < first + n->pool;
             line++, column++) {
            t.centre[line] = norm.centre;
            t.offset[line] = norm.offset;
            t.scale[line] = weights ? norm.scale * weights[column] : norm.scale;
            t.shift[line] = biases ? biases[column] : norm.shift;
        }
    }
}
