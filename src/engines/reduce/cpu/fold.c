#include "engines/reduce/cpu/fold.h"

#include "core/pad.h"
#include "engines/map/cpu/convert.h"
#include "engines/map/cpu/map.h"

enum {
    RUN = 16,                       // the most joins in a row at each level of the tree
    RUN_LINES = OAR_FOLD_RUN_LINES, // that the first level holds
    LEVELS = 4,
    LONGEST_PART = 1 << 18, // which the levels hold
    WIDENED_BYTES = 256,    // of the lanes of narrow rows that are taken as one line
    LEAST_WIDENED = 33,     // rows, to repay joining their columns afterwards
    AHEAD = 8192,           // bytes, for prefetching memory that is read in order
    TRANSPOSED_BYTES = 8192,
    CONVERTED_BYTES = 4096
};

typedef struct fold_job {
    oar_fold fold; // first, so that `across_converted` finds the job
    const oar_fold_table *table;
    const oar_fold_loops *loops;
    oar_fold_across *of_elements;
    oar_cast_fn *convert;
    oar_cast_plan load;        // of elements that are converted to lanes before they are lifted,
    oar_fold_across *of_lanes; // and then what lifts them
    int size, capacity;        // of a lane, and the states in a tile
} fold_job;

// Elements, or the states that an earlier step has left.
typedef struct source {
    oar_fold_lines at;
    oar_fold_across *across;
    int size, planes;
    uintptr_t end; // that no load from the first plane may pass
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
    const int out_size = oar_element_bytes(p->out_dtype);
    const bool is_lane = p->out_dtype != OAR_BOOL && out_size == job->size;
    const int direct = is_lane ? count & -OAR_FOLD_SLACK : 0; // which fill whole vectors
    char *out = p->out + output * out_size;
    job->loops->finish(states, direct, &job->fold, out);
    states += direct * job->size, out += direct * job->size, count -= direct;
    job->loops->finish(states, count, &job->fold, states);
    if (is_lane) {
        memcpy(out, states, (size_t)count * job->size);
    } else {
        const oar_cast_plan cast = oar_cast_plan_of(job->loops->lane, p->out_dtype);
        job->convert(&cast, states, out, count);
    }
}

// Converts a few lines at a time, which stay in the first cache.
static void across_converted(const oar_fold_lines *all, const oar_fold *fold, char *states,
                             bool joins) {
    const fold_job *job = (const fold_job *)fold;
    _Alignas(64) char lanes[CONVERTED_BYTES + OAR_FOLD_SLACK];
    const int size = oar_element_bytes(job->load.from);
    const int most = CONVERTED_BYTES / OAR_MOST_LIFTED / job->size;
    for (int line = 0; line < all->count && all->width > 0;) {
        const int fitting = most / (int)oar_min_i64(all->width, most) * OAR_MOST_LIFTED;
        const int count = (int)oar_min_i64(all->count - line, fitting);
        for (int column = 0; column < all->width; column += most) {
            const int width = (int)oar_min_i64(all->width - column, most), step = width * job->size;
            const char *first = all->first + line * all->step + column * size;
            const bool is_dense = all->step == width * size;
            for (int i = 0; i < (is_dense ? 1 : count); i++)
                job->convert(&job->load, first + i * all->step, lanes + i * step,
                             is_dense ? count * width : width);
            memset(lanes + count * step, 0, OAR_FOLD_SLACK);
            job->of_lanes(&(oar_fold_lines){lanes, step, count, width}, fold,
                          states + column * job->size, joins || line > 0);
        }
        line += count;
    }
}

// Whether the vectors that hold `count` of the lines lie before the end.
static bool is_readable(const source *from, const char *first, int count) {
    const int64_t reach = oar_max_i64((count - 1) * from->at.step, 0) +
                          ((from->at.width * from->size + OAR_FOLD_SLACK - 1) & -OAR_FOLD_SLACK);
    return (uintptr_t)first + (uintptr_t)reach <= from->end;
}

// A few lines at a time. Where their last vector might pass the end, that part of them is copied.
static __attribute__((noinline)) void fold_run_to_end(const fold_job *job, const source *from,
                                                      char *states) {
    char spare[OAR_MOST_FIELDS][OAR_MOST_LIFTED][OAR_FOLD_SLACK];
    const oar_fold_lines *all = &from->at;
    const int rest = all->width * from->size % OAR_FOLD_SLACK,
              whole = all->width - rest / from->size;
    for (int done = 0; done < all->count; done += OAR_MOST_LIFTED) {
        const char *first = all->first + done * all->step;
        const int count = (int)oar_min_i64(all->count - done, OAR_MOST_LIFTED);
        const bool copies = !is_readable(from, first, count);
        from->across(
            &(oar_fold_lines){first, all->step, count, copies ? whole : all->width, all->plane},
            &job->fold, states, done > 0);
        if (!copies)
            continue;
        memset(spare, 0, (size_t)from->planes * sizeof spare[0]);
        for (int plane = 0; plane < from->planes; plane++)
            for (int line = 0; line < count; line++)
                memcpy(spare[plane][line],
                       first + plane * all->plane + line * all->step + whole * from->size,
                       (size_t)rest);
        from->across(&(oar_fold_lines){spare[0][0], OAR_FOLD_SLACK, count, all->width - whole,
                                       sizeof spare[0]},
                     &job->fold, states + whole * job->size, done > 0);
    }
}

// Sets a state for each column of up to RUN_LINES lines. A conversion reads no more than its
// elements. It must not be split either, as its part of a line need not fill whole vectors of
// lanes.
static inline void fold_run(const fold_job *job, const source *from, char *states) {
    if (from->across == across_converted || is_readable(from, from->at.first, from->at.count))
        from->across(&from->at, &job->fold, states, false);
    else
        fold_run_to_end(job, from, states);
}

// The same for `count` sets of lines, `pitch` bytes apart, whose states follow each other.
static void fold_runs(const fold_job *job, source from, int count, int64_t pitch, char *states) {
    for (; count > 0; count--, states += from.at.width * job->size) {
        fold_run(job, &from, states);
        from.at.first = moved(from.at.first, pitch);
    }
}

// Folds the columns of any number of lines, and returns the tile with their states. Each level
// gathers a run of the one below, and the number of runs so far, written in base RUN, says how many
// it has. For prefetching, `next` is the bytes from the first line to what follows the last.
static char *fold_lines(const fold_job *job, source from, int64_t lines, int64_t next,
                        tile tiles[LEVELS]) {
    const char *const first = from.at.first;
    const int64_t step = from.at.step;
    char *levels[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        levels[level] = tiles[level].states;
    const bool skips = from.at.ahead != 0 && OAR_MOST_LIFTED * step > AHEAD;
    if (skips)
        from.at.ahead = from.at.ahead_at_end = OAR_MOST_LIFTED * step;
    for (int64_t line = 0; line < lines; line += RUN_LINES) {
        const bool is_last = line + RUN_LINES >= lines;
        from.at.first = first + line * step;
        from.at.count = is_last ? (int)(lines - line) : RUN_LINES;
        if (skips && is_last)
            from.at.ahead_at_end = next - (lines - 1) / OAR_MOST_LIFTED * OAR_MOST_LIFTED * step;
        fold_run(job, &from, levels[0]);
        int64_t earlier = line / RUN_LINES;
        for (int level = 1; level < LEVELS; level++, earlier /= RUN) {
            char *const full = levels[level - 1];
            if (earlier % RUN == 0)
                levels[level - 1] = levels[level], levels[level] = full;
            else
                job->loops->join(levels[level], full, from.at.width);
            if (!is_last && earlier % RUN != RUN - 1)
                break;
        }
    }
    return levels[LEVELS - 1];
}

// Short rows, `from.at.step` bytes apart, are transposed, which makes them columns.
static __attribute__((noinline)) void fold_short_rows(const fold_job *job, source from, int rows,
                                                      int length, char *states) {
    _Alignas(64) char transposed[TRANSPOSED_BYTES];
    const int room = TRANSPOSED_BYTES / from.planes, padded = (length * from.size + 15) / 16 * 16;
    const int step = room * from.size / padded / 64 * 64, most = step / from.size;
    source columns = {
        {transposed, step, length, 0, room}, from.across, from.size, from.planes, UINTPTR_MAX};
    for (int row = 0; row < rows; row += most) {
        columns.at.width = (int)oar_min_i64(most, rows - row);
        for (int plane = 0; plane < from.planes; plane++) {
            const int64_t shift = plane * from.at.plane;
            const oar_fold_lines some = {moved(from.at.first, row * from.at.step + shift),
                                         from.at.step,
                                         columns.at.width,
                                         length,
                                         0,
                                         from.at.ahead};
            job->table->transpose(&some, from.size, from.end + (uintptr_t)shift,
                                  transposed + plane * room, step);
        }
        fold_run(job, &columns, states + row * job->size);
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
        body.at.count = (int)lines;
        fold_runs(job, body, rows, pitch, states);
    }
    for (int row = 0; lines > RUN_LINES && row < rows; row++) {
        body.at.first = moved(from.at.first, row * pitch);
        copy_states(job, states + row * width * job->size, plane,
                    fold_lines(job, body, lines, 0, tiles), width);
    }
    const uintptr_t end = (uintptr_t)states + (uintptr_t)(rows * width * job->size);
    const source spread = {{states, (int64_t)width * job->size, .plane = plane},
                           job->loops->across,
                           job->size,
                           job->loops->fields,
                           end};
    fold_short_rows(job, spread, rows, width, tiles[0].states);
    if (lines * width < length) {
        from.at.first += lines * body.at.step, from.at.ahead = 0;
        fold_short_rows(job, from, rows, (int)(length - lines * width), tiles[1].states);
        job->loops->join(tiles[0].states, tiles[1].states, rows);
    }
}

// Lines are as wide as a vector at least, and wider if that leaves them a run's worth. Beyond a
// cache line they would be prefetched out of order, and a row of 16M f32 would take half as long
// again.
static int line_width(const fold_job *job, const source *from, int64_t length) {
    const int64_t widest = oar_min_i64(from->at.ahead ? 64 / from->size : OAR_FOLD_LONGEST_ROW,
                                       OAR_FOLD_LONGEST_ROW / job->loops->fields);
    int width = 64 / job->size;
    while (width < widest && 2 * width * RUN <= length)
        width *= 2;
    return width;
}

static void scan_rows(const fold_job *job, const oar_reduce_piece *piece, source from,
                      tile tiles[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    const bool is_short = p->length <= OAR_FOLD_LONGEST_ROW / from.planes;
    const int width = is_short ? 1 : line_width(job, &from, p->length),
              most = job->capacity / width;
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
        from.at.count = 1;
        from.at.width = (int)((rest - 1) * p->stride) + columns;
        fold_run(job, &from, last);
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
    // Small tiles share the steps that follow their one run.
    const bool is_small = p->length < LEAST_WIDENED && p->length * p->stride * p->size <= AHEAD;
    const int most = is_small ? job->capacity / columns : 1;
    const int64_t pitch = p->outer_stride * p->size;
    for (int64_t outer = 0; outer < p->outer; outer += most) {
        from.at.first = moved(p->x, outer * pitch);
        const int count = (int)oar_min_i64(most, p->outer - outer);
        char *states = tiles[0].states;
        if (is_small) {
            from.at.count = (int)p->length, from.at.width = columns;
            from.at.step = p->stride * p->size;
            fold_runs(job, from, count, pitch, states);
        } else {
            states = fold_tile(job, piece, from, tiles);
        }
        put(job, piece, outer * columns, count * columns, states);
    }
}

static void scan_with(const fold_job *job, const oar_reduce_piece *piece, tile tiles[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    const bool has_states = p->dtype == OAR_DTYPE_NONE;
    const int64_t ahead = piece->prefetch ? AHEAD : 0;
    const source from = {{.plane = piece->x_plane, ahead, ahead},
                         has_states ? job->loops->across : job->of_elements,
                         p->size,
                         has_states ? job->loops->fields : 1,
                         oar_reduce_end_of(p)};
    (p->stride == 1 ? scan_rows : scan_columns)(job, piece, from, tiles);
}

typedef struct level_tiles {
    tile of[LEVELS];
} level_tiles;

// Only when the system has no memory left for a pad. The call then takes 56 KiB of stack.
static __attribute__((noinline)) void scan_on_stack(const fold_job *job,
                                                    const oar_reduce_piece *piece) {
    level_tiles tiles;
    scan_with(job, piece, tiles.of);
}

static void scan(const oar_reduce_piece *piece, const void *job) {
    OAR_ON_PAD(level_tiles, tiles);
    if (tiles)
        scan_with(job, piece, tiles->of);
    else
        scan_on_stack(job, piece);
}

oar_status oar_fold_cpu(const oar_call *call, oar_reduction reduction, const oar_fold *fold) {
    static const oar_dtype unsigned_of_size[] = {
        [1] = OAR_U8, [2] = OAR_U16, [4] = OAR_U32, [8] = OAR_U64};
    oar_tensor x = *reduction.x;
    reduction.x = &x;
    fold_job job = {*fold, OAR_SIMD_SELECT(call, oar_fold_table),
                    .convert = OAR_SIMD_SELECT(call, oar_cast_elements)};
    oar_dtype read;
    OAR_TRY(
        oar_fold_prepare(call, oar_map_convert_cpu, reduction.out->dtype, &x, &job.fold, &read));
    const bool converts = read != x.dtype;
    if (converts)
        job.load = oar_cast_plan_of(x.dtype, read);
    const oar_fold_kind kind = job.fold.kind;
    if (kind == OAR_FOLD_COUNT || kind == OAR_FOLD_BOUND || read == OAR_I64)
        read = unsigned_of_size[oar_element_bytes(read)];
    job.of_lanes = job.table->of[kind][read].across;
    job.of_elements = converts ? across_converted : job.of_lanes;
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
