#include "engines/reduce/cpu/fold.h"

#include "engines/map/cpu/convert.h"
#include "engines/map/cpu/map.h"

enum {
    RUN = 16,                          // the most joins in a row at each level of the tree
    RUN_LINES = RUN * OAR_MOST_LIFTED, // that one call of `across` folds
    LEVELS = 4,                        // the first for such a call, and each further one for a run
    LONGEST_PART = 1 << 18,            // which the levels hold
    WIDENED_BYTES = 256,               // of the lanes of narrow rows that are taken as one line
    LEAST_WIDENED = 33,                // rows, to repay joining their columns afterwards
    TRANSPOSED_BYTES = 8192,
    AHEAD = 8192 // bytes, for prefetching memory that is read in order
};

typedef struct fold_job {
    oar_fold fold;
    const oar_fold_table *table;
    const oar_fold_loops *loops;
    oar_fold_across *of_elements;
    oar_cast_fn *convert;
    int size, capacity; // of a lane, and the states in a tile
} fold_job;

// Elements, or the states that an earlier step has left.
typedef struct source {
    oar_fold_sheets at;
    oar_fold_across *across;
    int size, planes;
} source;

typedef struct tile {
    _Alignas(64) char states[OAR_REDUCE_TILE + OAR_MOST_FIELDS * OAR_FOLD_SLACK];
} tile;

static const char *moved(const char *from, int64_t bytes) {
    return (const char *)((uintptr_t)from + (uintptr_t)bytes);
}

static void copy_states(const fold_job *job, char *to, int64_t to_plane, const char *from,
                        int count) {
    for (int field = 0; field < job->loops->fields; field++)
        memcpy(to + field * to_plane, from + field * oar_fold_plane(job->loops->fields),
               (size_t)count * job->size);
}

static void put(const fold_job *job, const oar_reduce_piece *piece, int64_t output, int count,
                char *states) {
    const oar_reduce_pass *p = &piece->pass;
    if (p->out_dtype == OAR_DTYPE_NONE) {
        copy_states(job, p->out + output * job->size, piece->out_plane, states, count);
        return;
    }
    job->loops->finish(states, count, &job->fold);
    char *out = p->out + output * oar_element_bytes(p->out_dtype);
    if (p->out_dtype != OAR_BOOL && oar_element_bytes(p->out_dtype) == job->size) {
        memcpy(out, states, (size_t)count * job->size);
    } else {
        const oar_cast_plan cast = oar_cast_plan_of(job->loops->lane, p->out_dtype);
        job->convert(&cast, states, out, count);
    }
}

// Folds the columns of one sheet, and returns the tile with their states. Each level gathers a run
// of the one below, and the number of runs so far, written in base RUN, says how many it has. If
// the sheet is prefetched, `next` is the bytes from its first line to what follows the last.
static char *fold_lines(const fold_job *job, source from, int64_t lines, int64_t next,
                        tile tiles[LEVELS]) {
    oar_fold_sheets *sheet = &from.at;
    const char *const first = sheet->first;
    char *levels[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        levels[level] = tiles[level].states;
    const bool skips = sheet->ahead != 0 && OAR_MOST_LIFTED * sheet->step > AHEAD;
    if (skips)
        sheet->ahead = sheet->ahead_at_end = OAR_MOST_LIFTED * sheet->step;
    for (int64_t line = 0; line < lines; line += RUN_LINES) {
        const bool is_last = line + RUN_LINES >= lines;
        sheet->first = first + line * sheet->step;
        sheet->lines = is_last ? (int)(lines - line) : RUN_LINES;
        if (skips && is_last)
            sheet->ahead_at_end =
                next - (lines - 1) / OAR_MOST_LIFTED * OAR_MOST_LIFTED * sheet->step;
        from.across(sheet, &job->fold, levels[0]);
        int64_t earlier = line / RUN_LINES;
        for (int level = 1; level < LEVELS; level++, earlier /= RUN) {
            char *const full = levels[level - 1];
            if (earlier % RUN == 0)
                levels[level - 1] = levels[level], levels[level] = full;
            else
                job->loops->join(levels[level], full, sheet->width);
            if (!is_last && earlier % RUN != RUN - 1)
                break;
        }
    }
    return levels[LEVELS - 1];
}

// Short rows are transposed, which makes them columns. `from.at.step` parts them.
static void fold_short_rows(const fold_job *job, source from, int rows, int length, char *states) {
    _Alignas(64) char transposed[TRANSPOSED_BYTES];
    const int room = TRANSPOSED_BYTES / from.planes, padded = (length * from.size + 15) / 16 * 16;
    const int step = room * from.size / padded / 64 * 64, most = step / from.size;
    const char *const first = from.at.first;
    const uintptr_t end = from.at.end;
    from.at.width = length;
    for (int row = 0; row < rows; row += most) {
        from.at.lines = (int)oar_min_i64(most, rows - row);
        for (int plane = 0; plane < from.planes; plane++) {
            from.at.first = moved(first, row * from.at.step + plane * from.at.plane);
            from.at.end = end + (uintptr_t)(plane * from.at.plane);
            job->table->transpose(&from.at, from.size, transposed + plane * room, step);
        }
        const oar_fold_sheets columns = {transposed, 1,    length,      from.at.lines,
                                         0,          step, UINTPTR_MAX, room};
        from.across(&columns, &job->fold, states + row * job->size);
    }
}

// A long row is read as lines of `width` elements, whose columns leave a short row of states. The
// elements that fill no line are a short row too.
static void fold_long_rows(const fold_job *job, source from, int rows, int64_t length, int width,
                           tile tiles[LEVELS], char *states) {
    const int plane = oar_fold_plane(job->loops->fields);
    const int64_t lines = length / width, pitch = from.at.step;
    source body = from;
    body.at.width = width, body.at.step = (int64_t)width * from.size;
    if (lines <= RUN_LINES) {
        body.at.count = rows, body.at.pitch = pitch, body.at.lines = (int)lines;
        body.across(&body.at, &job->fold, states);
    }
    for (int row = 0; lines > RUN_LINES && row < rows; row++) {
        body.at.first = moved(from.at.first, row * pitch);
        copy_states(job, states + row * width * job->size, plane,
                    fold_lines(job, body, lines, 0, tiles), width);
    }
    const uintptr_t end = (uintptr_t)states + (uintptr_t)(rows * width * job->size);
    const source spread = {{states, .step = (int64_t)width * job->size, .end = end, .plane = plane},
                           job->loops->across,
                           job->size,
                           job->loops->fields};
    fold_short_rows(job, spread, rows, width, tiles[0].states);
    if (lines * width < length) {
        from.at.first += lines * body.at.step, from.at.ahead = 0;
        fold_short_rows(job, from, rows, (int)(length - lines * width), tiles[1].states);
        job->loops->join(tiles[0].states, tiles[1].states, rows);
    }
}

// Lines are as wide as a vector at least, and wider if that leaves them a run's worth.
static int line_width(const fold_job *job, int64_t length) {
    int width = 64 / job->size;
    while (width < OAR_FOLD_LONGEST_ROW / job->loops->fields && 2 * width * RUN <= length)
        width *= 2;
    return width;
}

static void scan_rows(const fold_job *job, const oar_reduce_piece *piece, source from,
                      tile tiles[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    const bool is_short = p->length <= OAR_FOLD_LONGEST_ROW / from.planes;
    const int width = is_short ? 1 : line_width(job, p->length), most = job->capacity / width;
    tile spread;
    from.at.step = p->inner_stride * p->size;
    for (int64_t outer = 0; outer < p->outer; outer++) {
        for (int64_t row = 0; row < p->inner; row += most) {
            const int rows = (int)oar_min_i64(most, p->inner - row);
            from.at.first = moved(p->x, outer * p->outer_stride * p->size + row * from.at.step);
            if (p->length == 0)
                job->loops->start(tiles[0].states, rows);
            else if (is_short)
                fold_short_rows(job, from, rows, (int)p->length, tiles[0].states);
            else
                fold_long_rows(job, from, rows, p->length, width, tiles, spread.states);
            put(job, piece, outer * p->inner + row, rows, tiles[0].states);
        }
    }
}

// Rows that lie close together are taken several at a time, as one wide line, gaps and all.
static char *fold_tile(const fold_job *job, const oar_reduce_piece *piece, source from,
                       tile tiles[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    const int columns = (int)p->inner, widest = WIDENED_BYTES / (job->size < 4 ? job->size : 4);
    int bits = 0;
    while (p->stride >= columns && p->stride << (bits + 1) <= widest && 2 << bits <= p->length / 2)
        bits++;
    const int rows = 1 << bits, rest = (int)(p->length & (rows - 1));
    from.at.step = rows * p->stride * p->size;
    from.at.width = (int)((rows - 1) * p->stride) + columns;
    char *const states = fold_lines(job, from, p->length >> bits, piece->next_tile, tiles);
    if (rest > 0) {
        char *const last = tiles[states == tiles[0].states].states;
        from.at.first += (p->length >> bits) * from.at.step;
        from.at.lines = 1;
        from.at.width = (int)((rest - 1) * p->stride) + columns;
        from.across(&from.at, &job->fold, last);
        job->loops->join(states, last, from.at.width);
    }
    for (int half = rows / 2; half > 0; half /= 2)
        job->loops->join(states, states + half * p->stride * job->size,
                         (int)((half - 1) * p->stride) + columns);
    return states;
}

static void scan_columns(const fold_job *job, const oar_reduce_piece *piece, source from,
                         tile tiles[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    const int columns = (int)p->inner;
    // Small tiles share a call. Their order of joins is that of any tile that is not widened.
    const bool is_small = p->length < LEAST_WIDENED && p->length * p->stride * p->size <= AHEAD;
    const int most = is_small ? job->capacity / columns : 1;
    from.at.pitch = p->outer_stride * p->size;
    for (int64_t outer = 0; outer < p->outer; outer += most) {
        from.at.first = moved(p->x, outer * from.at.pitch);
        from.at.count = (int)oar_min_i64(most, p->outer - outer);
        char *states = tiles[0].states;
        if (is_small) {
            from.at.lines = (int)p->length, from.at.width = columns;
            from.at.step = p->stride * p->size;
            from.across(&from.at, &job->fold, states);
        } else {
            states = fold_tile(job, piece, from, tiles);
        }
        put(job, piece, outer * columns, from.at.count * columns, states);
    }
}

static void scan(const oar_reduce_piece *piece, const void *user) {
    const fold_job *job = user;
    const oar_reduce_pass *p = &piece->pass;
    const bool has_states = p->dtype == OAR_DTYPE_NONE;
    const int64_t ahead = piece->prefetch ? AHEAD : 0;
    const source from = {{.count = 1,
                          .end = oar_reduce_end_of(p),
                          .plane = piece->x_plane,
                          .ahead = ahead,
                          .ahead_at_end = ahead},
                         has_states ? job->loops->across : job->of_elements,
                         p->size,
                         has_states ? job->loops->fields : 1};
    tile tiles[LEVELS];
    (p->stride == 1 ? scan_rows : scan_columns)(job, piece, from, tiles);
}

oar_status oar_fold_cpu(const oar_call *call, oar_reduction reduction, const oar_fold *fold) {
    static const oar_dtype unsigned_of_size[] = {
        [1] = OAR_U8, [2] = OAR_U16, [4] = OAR_U32, [8] = OAR_U64};
    oar_tensor x = *reduction.x;
    reduction.x = &x;
    fold_job job = {*fold, OAR_SIMD_SELECT(call, oar_fold_table),
                    .convert = OAR_SIMD_SELECT(call, oar_cast_elements)};
    OAR_TRY(oar_fold_prepare(call, oar_map_convert_cpu, reduction.out->dtype, &x, &job.fold));
    const oar_fold_kind kind = job.fold.kind;
    const bool reads_bits = kind == OAR_FOLD_COUNT || kind == OAR_FOLD_BOUND || x.dtype == OAR_I64;
    const oar_dtype read = reads_bits ? unsigned_of_size[oar_element_bytes(x.dtype)] : x.dtype;
    job.of_elements = job.table->of[kind][read].across;
    job.loops = job.table->of[kind][read].loops;
    job.size = oar_element_bytes(job.loops->lane);
    job.capacity = OAR_REDUCE_TILE / job.loops->fields / job.size;
    const oar_cpu_reducer reducer = {
        .scan = scan,
        .user = &job,
        .tile_columns = job.capacity,
        .longest_part = LONGEST_PART,
        .state_size = job.size,
        .planes = job.loops->fields,
        .rounds = job.loops->lane >= OAR_F16,
    };
    return oar_reduce_cpu(call, &reduction, &reducer);
}
