#include "engines/copy/cpu/join.h"

enum {
    NARROW_BYTES = 32,    // wider pieces are vector moves already
    WOVEN_PIECES = 1024,  // in all rows together; fewer are moved before a weave is compiled
    STRETCH_BYTES = 1024, // of one piece in one slab, which repay a call of the inner loop
    STRETCH_ROWS = 64
};

static bool compile_weave(oar_join *join, const oar_call *call, int64_t rows) {
    oar_weave *weave = &join->weave;
    weave->strand_count = join->count;
    for (int32_t i = 0; i < join->count; i++) {
        const oar_piece piece = join->pieces[i];
        const int64_t reach = oar_max_i64((rows - 1) * piece.pitch, 0) + piece.width;
        const char *end =
            join->shared_source ? join->shared_source + rows * join->width : piece.source + reach;
        weave->strands[i] = (oar_strand){piece.source, piece.pitch, end, piece.width};
    }
    return oar_weave_compile(weave, call, rows, rows);
}

void oar_join_prepare(oar_join *join, const oar_call *call, const oar_piece *pieces, int32_t count,
                      int64_t rows, const char *shared_source) {
    join->shared_source = shared_source;
    join->pieces = pieces;
    join->count = count;
    join->loops = OAR_SIMD_SELECT(call, oar_copy_loops);
    join->width = pieces[0].width;
    for (int32_t i = 1; i < count; i++)
        join->width += pieces[i].width;
    join->fetches = oar_copy_fetches(call, rows * join->width);
    const bool narrow = join->width < (int64_t)NARROW_BYTES * count;
    // Where there are many pieces, a slab grows until each has a stretch that is worth a call.
    const int64_t stretch =
        oar_min_i64(oar_ceil_div((int64_t)STRETCH_BYTES * count, join->width), STRETCH_ROWS);
    join->slab_rows = oar_max_i64(OAR_COPY_BLOCK_BYTES / join->width, stretch);
    join->woven = join->width <= OAR_WEAVE_CELL &&
                  oar_route(call, "copy.weave", narrow && rows * count >= WOVEN_PIECES) &&
                  compile_weave(join, call, rows);
    if (join->woven)
        join->slab_rows = oar_round_up(join->slab_rows, join->weave.period);
}

// Columns [begin, end) of one row.
static void join_part(const oar_join *join, int64_t shift, char *target, int64_t row, int64_t begin,
                      int64_t end) {
    int64_t column = 0;
    for (const oar_piece *piece = join->pieces; column < end; column += piece++->width) {
        const int64_t first = oar_max_i64(begin, column),
                      last = oar_min_i64(end, column + piece->width);
        if (first < last)
            join->loops->move(
                &(oar_copy_block){piece->source + (shift + row * piece->pitch + first - column),
                                  target + row * join->width + first,
                                  {1, 0, 0},
                                  {1, 0, 0}},
                last - first);
    }
}

static void prefetch(uintptr_t address, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += OAR_LINE_BYTES)
        __builtin_prefetch((const void *)(address + (uintptr_t)at));
}

// A slab of rows stays in the cache while each piece adds its columns.
static void join_rows(const oar_join *join, int64_t shift, char *target, int64_t row, int64_t end) {
    for (; row < end; row += join->slab_rows) {
        const int64_t slab = oar_min_i64(join->slab_rows, end - row);
        char *to = target + row * join->width;
        if (join->woven) {
            oar_weave_run(
                &join->weave,
                &(oar_weave_block){shift, to, row, slab, {1, 0, 0}, 0, slab, slab * join->width});
            continue;
        }
        // The hardware cannot foresee this order, so each piece fetches its share of the next slab.
        uintptr_t next_slab = (uintptr_t)(to + slab * join->width);
        for (int32_t i = 0; i < join->count; to += join->pieces[i++].width) {
            const oar_piece piece = join->pieces[i];
            if (join->fetches && slab > 1) {
                const int64_t bytes = slab * piece.width;
                prefetch(next_slab, bytes);
                if (join->shared_source)
                    prefetch(next_slab + ((uintptr_t)join->shared_source + (uintptr_t)shift -
                                          (uintptr_t)target),
                             bytes);
                else if (piece.pitch > 0 && piece.pitch < piece.width + OAR_LINE_BYTES)
                    prefetch((uintptr_t)piece.source + (uintptr_t)((row + slab) * piece.pitch),
                             slab * piece.pitch);
                next_slab += (uintptr_t)bytes;
            }
            const oar_copy_axis rows = {slab, piece.pitch, join->width};
            join->loops->move(
                &(oar_copy_block){piece.source + (shift + row * piece.pitch), to, rows, {1, 0, 0}},
                piece.width);
        }
    }
}

void oar_join_run(const oar_join *join, int64_t shift, char *target, int64_t begin, int64_t end) {
    int64_t row = begin / join->width;
    const int64_t last = end / join->width;
    const int64_t head = begin - row * join->width, tail = end - last * join->width;
    if (row == last) {
        join_part(join, shift, target, row, head, tail);
        return;
    }
    if (head > 0)
        join_part(join, shift, target, row++, head, join->width);
    if (row < last)
        join_rows(join, shift, target, row, last);
    join_part(join, shift, target, last, 0, tail);
}

typedef struct join_job {
    const oar_join *join;
    char *target;
} join_job;

static void join_bytes(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const join_job *job = opaque;
    oar_join_run(job->join, 0, job->target, begin, end);
}

void oar_join_all(const oar_join *join, const oar_call *call, char *target, int64_t rows) {
    // Threads take whole slabs where those are more than a row.
    const int64_t slab = join->slab_rows > 1 ? join->slab_rows * join->width : OAR_LINE_BYTES;
    oar_copy_parallel_for(call, rows * join->width, OAR_COPY_GRAIN_BYTES, slab, join_bytes,
                          &(join_job){join, target});
}
