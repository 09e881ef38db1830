#include "engines/copy/cpu/weave.h"

// Compiling a window takes as long as moving so many strands one by one, and the rest of compiling
// as long as two windows. So swapping R and B pays from about 320 pixels on.
enum { WINDOW_COST = 320, SETUP_WINDOWS = 2 };
enum { WIDEST_VECTOR = 64, PERIOD_BYTES = OAR_WEAVE_VECTORS * WIDEST_VECTOR };

// Where the bytes of the first period come from.
typedef struct byte_sources {
    intptr_t addresses[PERIOD_BYTES];
    int64_t steps[PERIOD_BYTES];
    const char *ends[OAR_WEAVE_CELL]; // of the first cell
} byte_sources;

static void trace_bytes(const oar_weave *weave, byte_sources *restrict sources) {
    const int64_t cell = weave->cell_bytes, bytes = weave->period * cell;
    int64_t place = 0;
    for (int s = 0; s < weave->strand_count; s++) {
        const oar_strand strand = weave->strands[s];
        for (int64_t byte = 0; byte < strand.bytes; byte++, place++) {
            sources->ends[place] = strand.end;
            intptr_t address = (intptr_t)strand.first + byte;
            for (int64_t at = place; at < bytes; at += cell, address += strand.step) {
                sources->addresses[at] = address;
                sources->steps[at] = strand.step;
            }
        }
    }
    for (int64_t at = bytes; at < weave->loops->vector_bytes; at++)
        sources->addresses[at] = sources->steps[at] = 0;
}

static void limit_window(oar_weave *weave, oar_window window, const char *end) {
    const intptr_t room = (intptr_t)end - window.first - weave->window_bytes;
    int i = 0;
    while (i < weave->limit_count && weave->limits[i].step != window.step)
        i++;
    if (i == weave->limit_count)
        weave->limits[weave->limit_count++] = (oar_window){room, window.step};
    weave->limits[i].first = oar_min_i64(weave->limits[i].first, room);
}

// Returns how many windows vector `v` needs, or 0 if `most` are too few.
static int open_windows(oar_weave *weave, const byte_sources *sources, int v, int most) {
    const int bytes = (int)(weave->period * weave->cell_bytes);
    const int size = (int)oar_min_i64(weave->loops->vector_bytes, bytes);
    const int start = (int)oar_min_i64(v * size, bytes - size), slot = v * OAR_WEAVE_WINDOWS;
    int places[OAR_WEAVE_WINDOWS + 1];
    const int used = weave->loops->cover(sources->addresses + start, sources->steps + start, size,
                                         weave->window_bytes, most, weave->picks + slot, places);
    for (int w = 0; w < used; w++) {
        const int at = start + places[w];
        weave->windows[slot + w] = (oar_window){sources->addresses[at], sources->steps[at]};
        limit_window(weave, weave->windows[slot + w], sources->ends[at % (int)weave->cell_bytes]);
    }
    return used;
}

// A short row is one period. Otherwise the cells that nearly fill a vector, which takes one pass;
// or a few vectors' worth, of which the last may overlap the one before.
static int64_t choose_period(const oar_copy_loops *loops, int64_t cell, int64_t cells) {
    const int64_t vector = loops->vector_bytes;
    // The fewest cells that make whole vectors.
    const int64_t exact = vector >> __builtin_ctzll((uint64_t)(cell | vector));
    const int64_t most = OAR_WEAVE_VECTORS * vector / cell;
    if (cells <= most && cells % exact)
        return cells;
    if (vector % cell <= vector / 4)
        return vector / cell;
    return oar_min_i64(exact, most);
}

// About how many windows a vector needs.
static int64_t guess_windows(const oar_weave *weave) {
    const oar_strand *strands = weave->strands;
    int64_t apart = 1;
    for (int s = 1; s < weave->strand_count; s++)
        apart += oar_abs_i64((intptr_t)strands[s].first - (intptr_t)strands[s - 1].first) >=
                 weave->window_bytes;
    const int64_t span =
        weave->loops->vector_bytes / weave->cell_bytes * oar_abs_i64(strands->step);
    return oar_min_i64(apart * (1 + (span - 1) / weave->window_bytes), OAR_WEAVE_WINDOWS);
}

bool oar_weave_compile(oar_weave *weave, const oar_call *call, int64_t cells, int64_t total) {
    const oar_copy_loops *loops = weave->loops = OAR_SIMD_SELECT(call, oar_copy_loops);
    weave->cell_bytes = 0;
    weave->one_step = true;
    int64_t bits = 4;
    for (int s = 0; s < weave->strand_count; s++) {
        weave->cell_bytes += weave->strands[s].bytes;
        const oar_strand *strand = &weave->strands[s];
        bits |= (intptr_t)strand->first | strand->step | strand->bytes;
        weave->one_step &= weave->strands[s].step == weave->strands[0].step;
    }
    if (weave->cell_bytes == 0 || loops->window_bytes == 0)
        return false;
    weave->unit = 1 << __builtin_ctzll((uint64_t)bits);
    weave->window_bytes = weave->unit == 4 ? loops->vector_bytes : loops->window_bytes;
    weave->period = choose_period(loops, weave->cell_bytes, cells);
    const int bytes = (int)(weave->period * weave->cell_bytes);
    const int size = (int)oar_min_i64(loops->vector_bytes, bytes);
    if (cells * weave->cell_bytes < loops->vector_bytes || weave->period == 0 ||
        weave->period > cells)
        return false;

    weave->vectors = (int)oar_ceil_div(bytes, size);
    const int64_t cost = WINDOW_COST * (weave->vectors * guess_windows(weave) + SETUP_WINDOWS);
    if (!oar_route(call, "copy.weave", total * weave->strand_count >= cost))
        return false;
    weave->fetches = weave->vectors > 1 || total * weave->cell_bytes > OAR_CACHED_BYTES;
    weave->windows_each = weave->limit_count = 0;
    const int64_t most = // a window costs nearly two moves of a strand
        oar_min_i64(OAR_WEAVE_WINDOWS, weave->period * weave->strand_count / 2 / weave->vectors);
    byte_sources sources;
    trace_bytes(weave, &sources);
    int used[OAR_WEAVE_VECTORS] = {0};
    for (int v = 0; v < weave->vectors; v++) {
        used[v] = open_windows(weave, &sources, v, (int)most);
        if (used[v] == 0)
            return false;
        weave->windows_each = (int)oar_max_i64(weave->windows_each, used[v]);
    }
    // Vectors that need fewer windows than the loop has repeat their first, and pick nothing from
    // it.
    weave->windows_each += weave->windows_each > 4 ? weave->windows_each % 2 : 0;
    for (int v = 0; v < weave->vectors; v++) {
        const int first = v * OAR_WEAVE_WINDOWS;
        for (int slot = first + used[v]; slot < first + weave->windows_each; slot++) {
            weave->windows[slot] = weave->windows[first];
            memset(weave->picks[slot], OAR_NO_PICK, sizeof weave->picks[slot]);
        }
    }
    return true;
}

// How much further on the block's highest row could lie, before a window passed a source's end.
static int64_t room_left(const oar_weave *weave, const oar_weave_block *block) {
    int64_t room = INT64_MAX;
    for (int i = 0; i < weave->limit_count; i++) {
        const oar_window limit = weave->limits[i];
        const int64_t cell = block->first + (limit.step > 0 ? block->cells - weave->period : 0);
        room = oar_min_i64(room, limit.first - cell * limit.step);
    }
    return room - block->shift - oar_max_i64(0, (block->rows.extent - 1) * block->rows.from);
}

static void move_strands(const oar_weave *weave, const oar_weave_block *block) {
    char *target = block->target;
    for (int s = 0; block->cells > 0 && s < weave->strand_count; s++) {
        const oar_strand *strand = &weave->strands[s];
        const oar_copy_block part = {
            (const char *)((intptr_t)strand->first + block->shift + block->first * strand->step),
            target,
            {block->cells, strand->step, weave->cell_bytes},
            block->rows};
        weave->loops->move(&part, strand->bytes);
        target += strand->bytes;
    }
}

// Takes so many cells from the front of the block.
static oar_weave_block cut_cells(const oar_weave *weave, oar_weave_block *block, int64_t cells) {
    oar_weave_block front = *block;
    front.cells = cells;
    block->first += cells;
    block->cells -= cells;
    block->target += cells * weave->cell_bytes;
    return front;
}

// Moves the cells at either end whose windows would pass a source's end, and weaves the others.
static void weave_middle(const oar_weave *weave, oar_weave_block *block) {
    const int64_t shift =
        block->shift + oar_max_i64(0, (block->rows.extent - 1) * block->rows.from);
    int64_t begin = 0, end = block->cells;
    for (int i = 0; i < weave->limit_count; i++) {
        const int64_t step = weave->limits[i].step,
                      room = weave->limits[i].first - shift - block->first * step;
        if (room < 0 && step < 0)
            begin = oar_max_i64(begin, oar_ceil_div(-room, -step));
        else if (room < 0)
            end = 0;
        else if (step > 0)
            end = oar_min_i64(end, room / step + weave->period);
    }
    if (end - begin >= weave->period) {
        const oar_weave_block front = cut_cells(weave, block, begin),
                              middle = cut_cells(weave, block, end - begin);
        move_strands(weave, &front);
        weave->loops->weave(weave, &middle);
    }
    move_strands(weave, block);
}

void oar_weave_run(const oar_weave *weave, oar_weave_block *block) {
    if (block->cells < weave->period) {
        move_strands(weave, block);
        return;
    }
    const int64_t room = room_left(weave, block);
    if (room >= 0) {
        weave->loops->weave(weave, block);
        return;
    }
    const oar_copy_axis rows = block->rows;
    const int64_t high = rows.from ? oar_ceil_div(-room, oar_abs_i64(rows.from)) : rows.extent;
    if (high < rows.extent) { // the lower rows have room
        oar_weave_block low = *block;
        low.rows.extent -= high;
        block->rows.extent = high;
        oar_weave_block *later = rows.from > 0 ? block : &low;
        later->shift += (rows.extent - later->rows.extent) * rows.from;
        later->target += (rows.extent - later->rows.extent) * rows.to;
        weave->loops->weave(weave, &low);
    }
    weave_middle(weave, block);
}
