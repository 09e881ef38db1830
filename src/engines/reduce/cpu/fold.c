#include "engines/reduce/cpu/fold.h"

#include "engines/map/cpu/map.h"

enum {
    LONGEST_PART = 1 << 18, // whose chunks, as a row, have room in a tile
    LEVELS = 4,             // of runs, which hold that many lines
    WIDENED = 64,           // the most elements of narrow rows that are taken as one line
    AHEAD = 8192            // bytes, for prefetching memory that is read in order
};

typedef struct tile {
    _Alignas(64) char states[OAR_REDUCE_TILE];
} tile;

static void put(const oar_reduce_piece *piece, const oar_fold_loops *loops, int64_t output,
                int count, const char *states) {
    const oar_reduce_pass *p = &piece->pass;
    if (p->out_dtype != OAR_DTYPE_NONE) {
        loops->finish(states, count, p->count, p->out + output * oar_element_bytes(p->out_dtype),
                      p->out_dtype);
        return;
    }
    for (int field = 0; field < loops->fields; field++)
        memcpy(p->out + field * piece->out_plane + output * loops->size,
               states + field * oar_fold_plane(loops->fields), (size_t)count * loops->size);
}

// A row that is too long for `along` is cut into chunks, whose states are then a row themselves.
static void scan_long_row(const oar_fold_loops *loops, oar_fold_sheet sheet, int64_t length,
                          int size, tile tiles[2]) {
    const int chunk = OAR_FOLD_LONGEST_ROW / loops->size, chunks = (int)(length / chunk);
    char *const states = tiles[1].states;
    sheet.step = (int64_t)chunk * size, sheet.count = chunks, sheet.width = chunk;
    loops->along(&sheet, states);
    sheet.first += chunks * sheet.step, sheet.count = 1, sheet.width = (int)(length % chunk);
    loops->along(&sheet, states + chunks * loops->size);
    const int plane = oar_fold_plane(loops->fields);
    const oar_fold_sheet row = {states,         0,    1, chunks + 1, 0, (uintptr_t)states + plane,
                                OAR_DTYPE_NONE, plane};
    loops->along(&row, tiles[0].states);
}

static void scan_rows(const oar_reduce_piece *piece, const oar_fold_loops *loops,
                      oar_fold_sheet sheet, int64_t output, tile tiles[2]) {
    const oar_reduce_pass *p = &piece->pass;
    const bool is_long = p->length * loops->size > OAR_FOLD_LONGEST_ROW;
    const int most = is_long ? 1 : oar_fold_plane(loops->fields) / loops->size;
    const uintptr_t first = (uintptr_t)sheet.first;
    sheet.step = p->inner_stride * p->size;
    sheet.width = (int)p->length;
    for (int64_t row = 0; row < p->inner; row += most) {
        sheet.first = (const char *)(first + (uintptr_t)(row * sheet.step));
        sheet.count = (int)oar_min_i64(most, p->inner - row);
        if (is_long)
            scan_long_row(loops, sheet, p->length, p->size, tiles);
        else
            loops->along(&sheet, tiles[0].states);
        put(piece, loops, output + row, sheet.count, tiles[0].states);
    }
}

// Joins `lines` lines, from the sheet's first on, into levels[0]. Each level gathers a run of the
// one below, and the number of batches so far, written in base OAR_FOLD_RUN, says how many it has.
// If the sheet is prefetched, `next` is the bytes from its first line to what follows the last.
static void join_lines(const oar_fold_loops *loops, oar_fold_sheet sheet, int64_t lines,
                       int64_t next, char *levels[LEVELS]) {
    const int64_t batch_bytes = OAR_FOLD_LINES * sheet.step;
    const bool skips = sheet.ahead != 0 && batch_bytes > AHEAD;
    const char *const first = sheet.first;
    uint64_t batch = 0;
    for (int64_t line = 0;; line += OAR_FOLD_LINES) {
        const bool is_last = line + OAR_FOLD_LINES >= lines;
        sheet.first = first + line * sheet.step;
        sheet.count = is_last ? (int)(lines - line) : OAR_FOLD_LINES;
        if (skips)
            sheet.ahead = is_last ? next - line * sheet.step : batch_bytes;
        loops->across(&sheet, levels[0], batch % OAR_FOLD_RUN != 0);
        if (is_last)
            break;
        int level = 0;
        for (uint64_t done = ++batch; done % OAR_FOLD_RUN == 0; level++) {
            done /= OAR_FOLD_RUN;
            char *const full = levels[level];
            if (done % OAR_FOLD_RUN == 1)
                levels[level] = levels[level + 1], levels[level + 1] = full;
            else
                loops->join(levels[level + 1], full, sheet.width);
        }
    }
    for (int level = 1; (batch /= OAR_FOLD_RUN) != 0; level++)
        if (batch % OAR_FOLD_RUN != 0)
            loops->join(levels[0], levels[level], sheet.width);
}

// Rows that lie close together are taken several at a time, as one wide line, gaps and all.
static void scan_tile(const oar_reduce_piece *piece, const oar_fold_loops *loops,
                      oar_fold_sheet sheet, char *levels[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    const int columns = (int)p->inner;
    int bits = 0;
    while (p->stride >= columns && p->stride << (bits + 1) <= WIDENED && 2 << bits <= p->length / 2)
        bits++;
    const int rows = 1 << bits, rest = (int)(p->length & (rows - 1));
    sheet.step = rows * p->stride * p->size;
    sheet.width = (int)((rows - 1) * p->stride) + columns;
    join_lines(loops, sheet, p->length >> bits, piece->next_tile, levels);
    if (rest > 0) {
        sheet.first += (p->length >> bits) * sheet.step;
        sheet.count = 1;
        sheet.width = (int)((rest - 1) * p->stride) + columns;
        loops->across(&sheet, levels[1], false);
        loops->join(levels[0], levels[1], sheet.width);
    }
    for (int half = rows / 2; half > 0; half /= 2)
        loops->join(levels[0], levels[0] + half * p->stride * loops->size, (int)(half * p->stride));
}

static void scan(const oar_reduce_piece *piece, const void *user) {
    const oar_fold_loops *loops = user;
    const oar_reduce_pass *p = &piece->pass;
    oar_fold_sheet sheet = {.ahead = piece->prefetch ? AHEAD : 0,
                            .end = oar_reduce_end_of(p),
                            .dtype = p->dtype,
                            .plane = piece->x_plane};
    tile tiles[LEVELS];
    char *levels[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        levels[level] = tiles[level].states;
    for (int64_t outer = 0; outer < p->outer; outer++) {
        sheet.first =
            (const char *)((uintptr_t)p->x + (uintptr_t)(outer * p->outer_stride * p->size));
        if (p->stride == 1) {
            scan_rows(piece, loops, sheet, outer * p->inner, tiles);
        } else {
            scan_tile(piece, loops, sheet, levels);
            put(piece, loops, outer * p->inner, (int)p->inner, levels[0]);
        }
    }
}

oar_status oar_fold_cpu(const oar_call *call, oar_reduction reduction,
                        const oar_fold_loops *loops) {
    oar_tensor converted;
    OAR_TRY(oar_fold_convert(call, oar_map_convert_cpu, &reduction, &converted));
    const oar_cpu_reducer reducer = {
        .scan = scan,
        .user = loops,
        .tile_columns = oar_fold_plane(loops->fields) / loops->size,
        .longest_part = LONGEST_PART,
        .state_size = loops->size,
        .planes = loops->fields,
        .rounds = reduction.out->dtype >= OAR_F16,
    };
    return oar_reduce_cpu(call, &reduction, &reducer);
}
