// argmax and argmin with a lane for each output: columns as they lie, and short rows transposed.
#include "engines/reduce/cpu/grades.h"
#include "simd/blocks.h"

enum {
    TILE = OAR_REDUCE_TILE,
    BLOCK = 16,        // bytes of a short row that are loaded at a time
    LINES_AT_ONCE = 8, // that go by between loading and storing their leaders
    MOST_MARKS = 255,
    AHEAD = 2048,
    FOLDED_BYTES = 8 * VEC_BYTES
};

// The leaders of neighbouring outputs, and the lines that their marks stand for.
typedef struct tile {
    vu8 best[TILE / VEC_BYTES], marks[TILE / VEC_BYTES];
    _Alignas(64) int32_t lines[TILE];
} tile;

VEC_INLINE vi32 load_marks(const tile *t, int output, int size) {
    const uint8_t *from = (const uint8_t *)t->marks + output * size;
    if (size == 1)
        return (vi32)v_load_u8_as_u32(from);
    if (size == 2) {
        vhalves halves;
        memcpy(&halves, from, sizeof halves);
        return (vi32)v_widen_halves(halves) & 0xFF;
    }
    vf32 even = (vf32)v_load(from), odd;
    if (size == 8)
        v_unzip_f32(even, (vf32)v_load(from + VEC_BYTES), &even, &odd);
    return (vi32)even & 0xFF;
}

// Mark m stands for line `base` + m. After the first lines, 0 says that the leader has stayed.
VEC_INLINE void read_marks(tile *t, int outputs, int base, int size) {
    for (int i = 0; i < outputs; i += LANES32) {
        vi32 lines = load_marks(t, i, size);
        if (base > 0)
            lines = v_select_i32(v_eq_i32(lines, v_splat_i32(0)), (vi32)v_load(t->lines + i),
                                 lines + base);
        v_store(t->lines + i, (vu8)lines);
    }
}

// Lane i of `v[j]` becomes element j of the block at from + offsets[i].
VEC_INLINE void load_transposed(const char *from, const int64_t *offsets, int size, vu8 v[BLOCK]) {
    const int count = BLOCK / size;
#pragma GCC unroll 16
    for (int i = 0; i < count; i++)
        v[i] = v_load_blocks(from, offsets + i, count);
    v_transpose_within_blocks(v, size);
}

// The marks of a vector's worth of rows, which are the answers.
VEC_INLINE vu8 scan_batch(const char *from, const int64_t *offsets, int length, grading g) {
    const int count = BLOCK / g.size;
    leaders l = {{0}, {0}};
    for (int next = 0; next < length; next += count) {
        const int at = next > 0 && next + count > length ? length - count : next;
        vu8 v[BLOCK], mark = (uint8_t)at + (vu8){0};
        load_transposed(from + at * g.size, offsets, g.size, v);
        if (next == 0)
            l.best = grades_of(v[0], g);
        else
            challenge(&l, grades_of(v[0], g), mark, g);
#pragma GCC unroll 16
        for (int j = 1; j < count; j++) {
            mark += 1;
            if (j < length)
                challenge(&l, grades_of(v[j], g), mark, g);
        }
    }
    return l.marks;
}

// A row of the piece, by its place along `inner` and the bytes from `x` to it.
typedef struct cursor {
    int64_t column, offset;
} cursor;

VEC_INLINE void advance(cursor *c, const oar_reduce_pass *e, int rows) {
    c->column += rows, c->offset += rows * e->inner_stride * e->size;
    if (c->column == e->inner)
        c->column = 0, c->offset += (e->outer_stride - e->inner * e->inner_stride) * e->size;
}

// Lists the next `rows` rows, and fills up `lanes` with the last of them. Returns what the offsets
// count from: `spare`, with copies of the rows, if these are shorter than a block.
static const char *list_rows(const oar_reduce_pass *e, cursor *c, int rows, int lanes,
                             int64_t *offsets, char *spare) {
    const int bytes = (int)e->length * e->size;
    const uintptr_t end = oar_reduce_end_of(e);
    for (int i = 0; i < rows; i++, advance(c, e, 1)) {
        offsets[i] = bytes < BLOCK ? i * BLOCK : c->offset;
        const char *row = e->x + c->offset;
        if (bytes < BLOCK && (uintptr_t)row + BLOCK <= end)
            memcpy(spare + i * BLOCK, row, BLOCK);
        else if (bytes < BLOCK)
            v_store(spare + i * BLOCK, v_load_part(row, bytes));
    }
    for (int i = rows; i < lanes; i++)
        offsets[i] = offsets[rows - 1];
    return bytes < BLOCK ? spare : e->x;
}

VEC_INLINE void scan_short_rows_as(const oar_reduce_pass *given, tile *t, grading g) {
    const oar_reduce_pass e = *given;
    const int lanes = VEC_BYTES / g.size;
    const int64_t pitch = e.inner_stride * g.size;
    const uintptr_t reach = (uintptr_t)oar_max_i64((lanes - 1) * pitch, 0) + BLOCK;
    const uintptr_t limit = oar_reduce_end_of(&e);
    int64_t even[VEC_BYTES], listed[VEC_BYTES];
    char spare[(BLOCK + 1) * VEC_BYTES];
    for (int i = 0; i < lanes; i++)
        even[i] = i * pitch;
    cursor c = {0, 0};
    for (int64_t begin = 0, end = e.outer * e.inner; begin < end; begin += 4 * VEC_BYTES) {
        const int outputs = (int)oar_min_i64(end - begin, 4 * VEC_BYTES);
        for (int i = 0; i < outputs; i += lanes) {
            const int rows = outputs - i < lanes ? outputs - i : lanes;
            const char *from = e.x + c.offset;
            const bool is_even =
                rows == lanes && c.column + lanes <= e.inner && (uintptr_t)from + reach <= limit;
            for (int64_t at = 0; pitch <= 2 * VEC_BYTES && at < lanes * pitch; at += 64)
                __builtin_prefetch((const void *)((uintptr_t)from + AHEAD + (uintptr_t)at));
            if (is_even)
                advance(&c, &e, lanes);
            else
                from = list_rows(given, &c, rows, lanes, listed, spare);
            t->marks[i / lanes] = scan_batch(from, is_even ? even : listed, (int)e.length, g);
        }
        read_marks(t, outputs, 0, g.size);
        put_positions(&e, begin, outputs, t->lines);
    }
}

void OAR_SIMD_NAME(oar_extreme_short_rows)(const oar_reduce_piece *piece) {
    tile t;
    WITH_GRADING(&piece->pass, scan_short_rows_as, &piece->pass, &t);
}

// `count` lines of `width` elements, `step` bytes apart but for the last, which is at `last`.
typedef struct sheet {
    const char *first, *last;
    int64_t step, next; // bytes to the next sheet
    int count, width;
    uintptr_t end; // of the piece
} sheet;

static __attribute__((noinline, cold)) void copy_rest(const char *from, uintptr_t end, vu8 *to) {
    *to = v_load_part(from, (int)(end - (uintptr_t)from));
}

VEC_INLINE vu8 load_grades(const char *from, uintptr_t end, grading g) {
    if (__builtin_expect((uintptr_t)from <= end - VEC_BYTES, 1))
        return grades_of(v_load(from), g);
    vu8 rest;
    copy_rest(from, end, &rest);
    return grades_of(rest, g);
}

// Lines [line, line + count), whose marks begin with `first_mark`. Leaders start as line 0.
VEC_INLINE void scan_lines(const sheet *s, int line, int count, int first_mark, tile *t,
                           grading g) {
    const char *last = line + count == s->count ? s->last : s->first + (line + count - 1) * s->step;
    // Lines are too short and too many for the hardware to see what comes next.
    const int64_t ahead = line + LINES_AT_ONCE < s->count ? LINES_AT_ONCE * s->step
                                                          : s->next - line * s->step + s->step;
    for (int at = 0, v = 0; at < s->width * g.size; at += VEC_BYTES, v++) {
        leaders l = {line == 1 ? load_grades(s->first + at, s->end, g) : t->best[v],
                     first_mark == 1 ? (vu8){0} : t->marks[v]};
        vu8 mark = (uint8_t)first_mark + (vu8){0};
        for (int64_t i = line; i < line + count - 1; i++, mark += 1) {
            const char *from = s->first + i * s->step + at;
            __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead), 0, 2);
            challenge(&l, load_grades(from, s->end, g), mark, g);
        }
        __builtin_prefetch((const void *)((uintptr_t)(last + at) + (uintptr_t)ahead), 0, 2);
        challenge(&l, load_grades(last + at, s->end, g), mark, g);
        t->best[v] = l.best, t->marks[v] = l.marks;
    }
}

// A sheet has at least two lines.
VEC_INLINE void scan_sheet(const sheet *s, tile *t, grading g) {
    const int at_once = s->width * g.size <= VEC_BYTES ? MOST_MARKS : LINES_AT_ONCE;
    int base = 0;
    do {
        const int marks = (int)oar_min_i64(s->count - 1 - base, MOST_MARKS);
        for (int done = 0; done < marks; done += at_once)
            scan_lines(s, base + done + 1, (int)oar_min_i64(marks - done, at_once), done + 1, t, g);
        read_marks(t, s->width, base, g.size);
        base += MOST_MARKS;
    } while (base + 1 < s->count);
}

// Rows that lie close together are scanned several at a time, as one wide line, gaps and all. This
// many balance the lines against the leaders that are then left to compare.
static int rows_per_line(const oar_reduce_pass *e) {
    int rows = 1;
    while (e->stride >= e->inner && 2 * rows * e->stride * e->size <= FOLDED_BYTES &&
           8 * rows * rows * e->inner <= e->length)
        rows *= 2;
    return rows;
}

VEC_INLINE oar_candidate best_of_column(const oar_reduce_pass *e, const tile *t, int64_t column,
                                        int fold, grading g) {
    oar_candidate best = {0, INT64_MAX};
    for (int row = 0; row < fold; row++, column += e->stride) {
        const uint64_t key = key_of_grade((const char *)t->best + column * g.size, g);
        const int64_t position =
            oar_min_i64((int64_t)t->lines[column] * fold, e->length - fold) + row;
        const int64_t wins = -((key > best.key) | ((key == best.key) & (position < best.position)));
        best.position ^= (best.position ^ position) & wins;
        best.key = key > best.key ? key : best.key;
    }
    return best;
}

VEC_INLINE void scan_columns_as(oar_reduce_piece piece, int fold, tile *t, grading g) {
    const oar_reduce_pass *e = &piece.pass;
    const int64_t pitch = e->stride * g.size;
    const int columns = (int)e->inner;
    sheet s = {.next = piece.next_tile,
               .step = fold * pitch,
               .count = (int)oar_ceil_div(e->length, fold),
               .width = (int)((fold - 1) * e->stride) + columns,
               .end = oar_reduce_end_of(e)};
    for (int64_t outer = 0; outer < e->outer; outer++) {
        s.first = e->x + outer * e->outer_stride * g.size;
        s.last = s.first + (e->length - fold) * pitch;
        scan_sheet(&s, t, g);
        if (fold == 1 && e->out_dtype != OAR_DTYPE_NONE)
            put_positions(e, outer * columns, columns, t->lines);
        else
            for (int i = 0; i < columns; i++)
                oar_extreme_put(&piece, outer * columns + i, best_of_column(e, t, i, fold, g));
    }
}

void OAR_SIMD_NAME(oar_extreme_columns)(const oar_reduce_piece *piece) {
    const int fold = rows_per_line(&piece->pass);
    tile t;
    WITH_GRADING(&piece->pass, scan_columns_as, *piece, fold, &t);
}
