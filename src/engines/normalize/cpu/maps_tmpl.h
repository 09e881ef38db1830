// The last pass over a tile, which maps each line by its norm.

// Softmax has only its lifted terms to scale.
LANE_FUNCTION LANE_REAL LANE(mapped)(LANE_REAL x, LANE(norm) norm, bool is_lifted) {
    return is_lifted ? x * EXP_UNIT * norm.scale
                     : LANE(fma)(x - norm.centre - norm.offset, norm.scale, norm.shift);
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

// Memory that holds a tile's rows, or the steps of its lines, `pitch` bytes apart.
typedef struct LANE(sheet) {
    char *first;
    int64_t pitch, columns;
    oar_dtype dtype;
} LANE(sheet);

// With `weighs`, each lane of `x` has a weight and perhaps a bias.
typedef struct LANE(mapping) {
    const LANE_SCALAR *x, *weights, *biases;
    LANE(norm) norm;
    bool is_lifted, weighs;
} LANE(mapping);

LANE_FUNCTION LANE_REAL LANE(map_vector)(LANE(mapping) m, int64_t at, int64_t count) {
    if (m.weighs)
        m.norm.scale *= LANE(read)(m.weights + at, LANE_DTYPE, count);
    if (m.biases)
        m.norm.shift = LANE(read)(m.biases + at, LANE_DTYPE, count);
    return LANE(mapped)(LANE(read)(m.x + at, LANE_DTYPE, count), m.norm, m.is_lifted);
}

LANE_FUNCTION void LANE(map_vectors)(LANE(mapping) m, char *out, oar_dtype dtype, int64_t end) {
#pragma GCC unroll 2
    for (int64_t at = 0; at < end; at += LANE_COUNT)
        LANE(write)
    (out + at * oar_dtype_size(dtype), dtype, LANE_COUNT, LANE(map_vector)(m, at, LANE_COUNT));
}

LANE_FUNCTION void LANE(map_run)(LANE(mapping) m, char *out, oar_dtype dtype, int64_t count) {
    const int64_t last_at = oar_max_i64(count - LANE_COUNT, 0);
    const LANE_REAL last = LANE(map_vector)(m, last_at, count); // before `out` overwrites x
    LANE(mapping) unbiased = m;
    unbiased.biases = NULL;
#define MAP(stored)                                                                                \
    (m.biases ? LANE(map_vectors)(m, out, stored, last_at)                                         \
              : LANE(map_vectors)(unbiased, out, stored, last_at))
    FOR_DTYPE(dtype, MAP);
#undef MAP
    LANE(write)(out + last_at * oar_dtype_size(dtype), dtype, count, last);
}

static __attribute__((noinline)) void LANE(map_rows)(const LANE(tile) * given, LANE(sheet) sheet) {
    const LANE(tile) t = *given;
    const oar_normalization *n = &t.job->n;
    const int64_t steps = t.r.steps, size = oar_dtype_size(sheet.dtype);
    char *out = sheet.first;
    if (n->kind == OAR_NORM_SOFTMAX) {
        for (int64_t row = 0; row < t.runs; row++, out += sheet.pitch) {
            const LANE(mapping)
                m = {t.out + row * t.pitch, .norm.scale = LANE(splat)(t.table.scale[row]),
                     .is_lifted = true};
            LANE(map_run)(m, out, sheet.dtype, steps);
        }
        return;
    }
    const LANE_SCALAR *weights = n->width == 1 ? t.job->weights : NULL;
    const LANE_SCALAR *biases = n->width == 1 ? t.job->biases : NULL;
    const bool weighs_steps = weights && n->affine.run == 1;
    const int64_t run = weights ? n->affine.run : n->length, channels = n->affine.channels;
    const int64_t position = t.r.slab * n->length + t.r.step;
    int64_t channel = position / run % channels, left = run - position % run;
    for (int64_t row = 0; row < t.runs; row++, out += sheet.pitch) {
        const LANE_SCALAR *x = t.x + row * t.pitch;
        const LANE(norm) norm = {LANE(splat)(t.table.centre[row]), LANE(splat)(t.table.offset[row]),
                                 LANE(splat)(t.table.scale[row]), LANE(splat)(t.table.shift[row])};
        if (weighs_steps) {
            const LANE(mapping)
                m = {x, weights + channel, biases ? biases + channel : NULL, norm, .weighs = true};
            LANE(map_run)(m, out, sheet.dtype, steps);
            channel += steps;
        }
        for (int64_t at = 0; !weighs_steps && at < steps; at += left, left = run, channel++) {
            const LANE(mapping) m = {x + at, .norm = LANE(weighed)(norm, weights, biases, channel)};
            LANE(map_run)(m, out + at * size, sheet.dtype, oar_min_i64(left, steps - at));
        }
        channel = channel < channels ? channel : 0;
    }
}

LANE_FUNCTION LANE(norm) LANE(norms_at)(LANE(table) t, int64_t line) {
    return (LANE(norm)){(LANE_REAL)v_load(t.centre + line), (LANE_REAL)v_load(t.offset + line),
                        (LANE_REAL)v_load(t.scale + line), (LANE_REAL)v_load(t.shift + line)};
}

// Moves `vectors` of each step, which have `count` lanes each and begin at `column`.
LANE_FUNCTION void LANE(move_columns)(const LANE(tile) * t, LANE(sheet) sheet, oar_dtype dtype,
                                      movement how, int64_t column, int vectors, int64_t count) {
    const int64_t size = oar_dtype_size(dtype);
    char *there = sheet.first + column * size;
    const int64_t run = column / BUNDLE_LANES;
    LANE_SCALAR *here = (LANE_SCALAR *)t->x + run * t->pitch + column % BUNDLE_LANES;
    ahead next = ahead_by(t->next, run * t->next_pitch);
    LANE(norm) norms[BUNDLE];
    EACH(k, vectors) norms[k] = LANE(norms_at)(t->table, column + k * LANE_COUNT);
    for (int64_t step = 0; step < t->r.steps; step++, there += sheet.pitch, here += t->step) {
        EACH(k, vectors) {
            char *stored = there + k * LANE_COUNT * size;
            if (how == MOVE_IN)
                v_store(here + k * LANE_COUNT, (vu8)LANE(read)(stored, dtype, count));
            else
                LANE(write)
            (stored, dtype, count,
             LANE(mapped)((LANE_REAL)v_load(here + k * LANE_COUNT), norms[k], how == MOVE_SCALED));
        }
        if (how == MOVE_MAPPED && vectors == BUNDLE)
            fetch(&next, true);
    }
}

static __attribute__((noinline)) void
LANE(move_last_columns)(const LANE(tile) * t, LANE(sheet) sheet, movement how, int64_t column) {
    // Unless the table's lines must be the columns, the last vector may repeat some.
    const bool overlaps = t->job->stage == OAR_STAGE_WHOLE && sheet.columns >= LANE_COUNT;
    for (; column < sheet.columns; column += LANE_COUNT) {
        const int64_t back = overlaps ? oar_max_i64(column + LANE_COUNT - sheet.columns, 0) : 0;
        sheet.first -= back * oar_dtype_size(sheet.dtype);
        LANE(move_columns)(t, sheet, sheet.dtype, how, column, 1, sheet.columns - column + back);
    }
}

LANE_FUNCTION void LANE(move_sheet)(const LANE(tile) * given, LANE(sheet) sheet, movement how) {
    const LANE(tile) t = *given;
    int64_t column = 0;
#define MOVE(stored) LANE(move_columns)(&t, sheet, stored, how, column, BUNDLE, LANE_COUNT)
    for (; column + BUNDLE_LANES <= sheet.columns; column += BUNDLE_LANES)
        FOR_DTYPE(sheet.dtype, MOVE);
#undef MOVE
    LANE(move_last_columns)(given, sheet, how, column);
}

static __attribute__((noinline)) void LANE(map_across)(const LANE(tile) * t, LANE(sheet) sheet) {
    if (t->job->n.kind == OAR_NORM_SOFTMAX)
        LANE(move_sheet)(t, sheet, MOVE_SCALED);
    else
        LANE(move_sheet)(t, sheet, MOVE_MAPPED);
}
