#include "engines/reduce/cpu/fold.h"

#include "engines/map/cpu/map.h"

enum {
    LEVELS = 6,       // of runs, which hold 2^27 lines: more than the engine's longest part
    WIDENED = 64,     // the most elements of narrow rows that are taken as one line
    ROW_AHEAD = 4096, // bytes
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

static void scan_rows(const oar_reduce_piece *piece, const oar_fold_loops *loops,
                      oar_fold_sheet sheet, tile *t) {
    const oar_reduce_pass *p = &piece->pass;
    const int most = oar_fold_plane(loops->fields) / loops->size;
    sheet.step = p->inner_stride * p->size;
    sheet.width = (int)p->length;
    sheet.ahead = piece->prefetch ? ROW_AHEAD : 0;
    for (int64_t outer = 0; outer < p->outer; outer++) {
        for (int64_t row = 0; row < p->inner; row += most) {
            const int64_t at = outer * p->outer_stride * p->size + row * sheet.step;
            sheet.first = (const char *)((uintptr_t)p->x + (uintptr_t)at);
            sheet.count = (int)oar_min_i64(most, p->inner - row);
            loops->along(&sheet, t->states);
            put(piece, loops, outer * p->inner + row, sheet.count, t->states);
        }
    }
}

// Joins `lines` lines, from the sheet's first on, into levels[0]. Each level gathers a run of the
// one below, and the number of batches so far, written in base OAR_FOLD_RUN, says how many it has.
// `next` is the bytes from the first line to what follows the last.
static void join_lines(const oar_fold_loops *loops, oar_fold_sheet sheet, int64_t lines,
                       bool prefetch, int64_t next, char *levels[LEVELS]) {
    const char *const first = sheet.first;
    uint64_t batch = 0;
    for (int64_t line = 0;; line += OAR_FOLD_LINES) {
        const bool is_last = line + OAR_FOLD_LINES >= lines;
        sheet.first = first + line * sheet.step;
        sheet.count = is_last ? (int)(lines - line) : OAR_FOLD_LINES;
        if (prefetch)
            sheet.ahead = is_last ? next - line * sheet.step : OAR_FOLD_LINES * sheet.step;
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

// A tile of `columns` columns. Rows that lie close together are taken several at a time, as one
// wide line, gaps and all.
static void scan_tile(const oar_reduce_piece *piece, const oar_fold_loops *loops,
                      oar_fold_sheet sheet, int columns, int64_t next, char *levels[LEVELS]) {
    const oar_reduce_pass *p = &piece->pass;
    int bits = 0;
    while (p->stride >= columns && p->stride << (bits + 1) <= WIDENED && 2 << bits <= p->length / 2)
        bits++;
    const int rows = 1 << bits, rest = (int)(p->length & (rows - 1));
    sheet.step = rows * p->stride * p->size;
    sheet.width = (int)((rows - 1) * p->stride) + columns;
    join_lines(loops, sheet, p->length >> bits, piece->prefetch, next, levels);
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
    oar_fold_sheet sheet = {
        .end = oar_reduce_end_of(p), .dtype = p->dtype, .plane = piece->x_plane};
    tile tiles[LEVELS];
    const bool rows = p->stride == 1;
    if (rows && p->length * loops->size <= OAR_FOLD_LONGEST_ROW) {
        scan_rows(piece, loops, sheet, tiles);
        return;
    }
    char *levels[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        levels[level] = tiles[level].states;
    // A longer row is a tile of one column.
    const int columns = rows ? 1 : (int)p->inner;
    const int64_t next = rows ? p->length * p->size : piece->next_tile;
    for (int64_t outer = 0; outer < p->outer; outer++) {
        for (int64_t inner = 0; inner < p->inner; inner += columns) {
            sheet.first = p->x + (outer * p->outer_stride + inner * p->inner_stride) * p->size;
            scan_tile(piece, loops, sheet, columns, next, levels);
            put(piece, loops, outer * p->inner + inner, columns, levels[0]);
        }
    }
}

oar_status oar_fold_cpu(const oar_call *call, oar_reduction reduction,
                        const oar_fold_loops *loops) {
    oar_tensor converted;
    OAR_TRY(oar_fold_convert(call, oar_map_convert_cpu, &reduction, &converted));
    const oar_cpu_reducer reducer = {
        scan,        loops,         oar_fold_plane(loops->fields) / loops->size,
        loops->size, loops->fields, .rounds = reduction.out->dtype >= OAR_F16};
    return oar_reduce_cpu(call, &reduction, &reducer);
}
