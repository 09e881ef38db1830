#include "engines/copy/cpu/move_run.h"
#include "engines/copy/cpu/transposition.h"
#include "engines/copy/cpu/weave.h"
#include "simd/items.h"

enum { TABLE_STEP = 128 };

// An item of `size` to 2 * `size` bytes is two moves that overlap.
VEC_INLINE void move_short(const oar_copy_block *block, int64_t item, int size, bool exact) {
    const oar_copy_axis inner = block->inner, outer = block->outer;
    for (int64_t row = 0; row < outer.extent; row++) {
        const char *source = block->source + row * outer.from;
        char *target = block->target + row * outer.to;
#pragma GCC unroll 4
        for (int64_t i = 0; i < inner.extent; i++) {
            const char *from = source + i * inner.from;
            char *to = target + i * inner.to;
            move_constant(from, to, size);
            if (!exact)
                move_constant(from + item - size, to + item - size, size);
        }
    }
}

VEC_INLINE void move_up_to_twice(const oar_copy_block *block, int64_t item, int size) {
    item == size ? move_short(block, item, size, true) : move_short(block, item, size, false);
}

// The vector for byte `at` of a dense row, whose items the source has backwards or with gaps.
VEC_INLINE vu8 load_regular(const char *source, int64_t at, int size, bool reverses) {
    return reverses
               ? v_reverse_items(v_load(source + size - VEC_BYTES - at), size)
               : v_even_items(v_load(source + 2 * at), v_load(source + 2 * at + VEC_BYTES), size);
}

// A row, and the row to prefetch. That is fetched upwards even if it is reversed, because the
// hardware then joins in.
typedef struct regular_row {
    const char *source;
    char *target;
    intptr_t next_source, next_target;
} regular_row;

VEC_INLINE void move_vector(regular_row row, int64_t at, int size, bool reverses, bool fetches) {
    if (fetches) {
        __builtin_prefetch((const void *)(row.next_source + (reverses ? at : 2 * at)));
        if (!reverses && VEC_BYTES == OAR_LINE_BYTES)
            __builtin_prefetch((const void *)(row.next_source + 2 * at + VEC_BYTES));
        __builtin_prefetch((const void *)(row.next_target + at), 1);
    }
    v_store(row.target + at, load_regular(row.source, at, size, reverses));
}

// The last item of a row with gaps goes alone, as there may be no memory after it.
VEC_INLINE void move_regular_as(const oar_copy_block *block, int size, bool reverses,
                                bool fetches) {
    const oar_copy_block b = *block;
    const int64_t bytes = (b.inner.extent - !reverses) * size, last = bytes - VEC_BYTES;
    const int64_t next_from = b.next_from - (reverses ? last : 0);
    for (int64_t i = 0; i < b.outer.extent; i++) {
        const char *source = b.source + i * b.outer.from;
        char *target = b.target + i * b.outer.to;
        const regular_row row = {source, target, (intptr_t)source + next_from,
                                 (intptr_t)target + b.next_to};
        // The first vector is stored where it falls, and the others where they are aligned.
        int64_t at = (int64_t)(-(uintptr_t)target % VEC_BYTES) / size * size;
        if (at > 0)
            move_vector(row, 0, size, reverses, false);
#pragma GCC unroll 2
        for (; at < last; at += VEC_BYTES)
            move_vector(row, at, size, reverses, fetches);
        move_vector(row, last, size, reverses, fetches);
        if (!reverses)
            memcpy(target + bytes, source + 2 * bytes, (size_t)size);
    }
}

VEC_INLINE void move_regular_by(const oar_copy_block *block, int size) {
    if (block->next_to)
        block->inner.from < 0 ? move_regular_as(block, size, true, true)
                              : move_regular_as(block, size, false, true);
    else
        block->inner.from < 0 ? move_regular_as(block, size, true, false)
                              : move_regular_as(block, size, false, false);
}

// Copies of an item, the last of which may be cut short.
VEC_INLINE vu8 repeat_item(const char *source, int64_t item) {
    uint64_t word = 0;
    switch (item) {
    case 1: return (uint8_t)*source + (vu8){0};
    case 2: memcpy(&word, source, 2); return (vu8)((uint16_t)word + (vu16){0});
    case 4: memcpy(&word, source, 4); return (vu8)((uint32_t)word + (vu32){0});
    case 8: memcpy(&word, source, 8); return (vu8)(word + (vu64){0});
    case 16: {
        uint64_t words[2];
        memcpy(words, source, sizeof words);
        const vu64 odd = -((vu64)v_iota_i64() & 1);
        return (vu8)((words[0] & ~odd) | (words[1] & odd));
    }
    default: break;
    }
    char items[VEC_BYTES + OAR_TILE_ROW_BYTES];
    for (int64_t at = 0; at < VEC_BYTES; at += item)
        memcpy(items + at, source, (size_t)item);
    return v_load(items);
}

// Each row repeats one item.
static __attribute__((noinline)) void move_repeated(const oar_copy_block *block, int64_t item) {
    const oar_copy_block b = *block;
    const int64_t bytes = b.inner.extent * item, step = VEC_BYTES / item * item;
    for (int64_t row = 0; row < b.outer.extent; row++) {
        const vu8 items = repeat_item(b.source + row * b.outer.from, item);
        char *target = b.target + row * b.outer.to;
        v_store(target, items);
        int64_t at = step == VEC_BYTES ? (int64_t)(-(uintptr_t)target % VEC_BYTES) & -item : 0;
        for (; at + VEC_BYTES <= bytes; at += step)
            v_store(target + at, items);
        if (step == VEC_BYTES)
            v_store(target + bytes - VEC_BYTES, items);
        else
            v_store_part(target + at, (int)(bytes - at), items);
    }
}

static void move_regular(const oar_copy_block *block, int64_t item) {
    switch (item) {
    case 1: move_regular_by(block, 1); break;
    case 2: move_regular_by(block, 2); break;
    case 4: move_regular_by(block, 4); break;
    case 8: move_regular_by(block, 8); break;
    default: move_regular_by(block, 16); break;
    }
}

static void move(const oar_copy_block *block, int64_t item) {
    if (oar_copy_is_regular(block->inner, item, VEC_BYTES)) {
        block->inner.from == 0 ? move_repeated(block, item) : move_regular(block, item);
        return;
    }
    switch (63 - __builtin_clzll((uint64_t)item)) { // its logarithm, rounded down
    case 0: move_short(block, item, 1, true); return;
    case 1: move_up_to_twice(block, item, 2); return;
    case 2: move_up_to_twice(block, item, 4); return;
    case 3: move_up_to_twice(block, item, 8); return;
    case 4: move_up_to_twice(block, item, 16); return;
    case 5: move_up_to_twice(block, item, 32); return;
    case 6: move_up_to_twice(block, item, 64); return;
    default: break;
    }
    const oar_copy_axis inner = block->inner, outer = block->outer;
    const int64_t fetched = block->next_to && item < LIBRARY_RUN_BYTES ? item : 0;
    for (int64_t row = 0; row < outer.extent; row++) {
        for (int64_t i = 0; i < inner.extent; i++) {
            const char *source = block->source + row * outer.from + i * inner.from;
            char *target = block->target + row * outer.to + i * inner.to;
            for (int64_t at = 0; at < fetched; at += OAR_LINE_BYTES) {
                __builtin_prefetch((const void *)((intptr_t)source + block->next_from + at));
                __builtin_prefetch((const void *)((intptr_t)target + block->next_to + at), 1);
            }
            move_run(source, target, item, LIBRARY_RUN_BYTES);
        }
    }
}

// The offsets of some indices from `at` on; returns how many. The last step takes what is left.
static int64_t fill_step(int64_t at, oar_copy_axis axis, int64_t stride, int64_t *offsets) {
    const int64_t count = axis.extent - at < 2 * TABLE_STEP ? axis.extent - at : TABLE_STEP;
    for (int64_t i = 0; i < count; i++)
        offsets[i] = (at + i) * stride;
    return count;
}

static void transpose(const oar_copy_block *block, int64_t item) {
    const oar_copy_axis inner = block->inner, outer = block->outer;
    int64_t source_rows[2 * TABLE_STEP], target_rows[2 * TABLE_STEP];
    oar_transpose_block part = {.source_rows = source_rows,
                                .target_rows = target_rows,
                                .source_pitch_bits = inner.from,
                                .target_pitch_bits = outer.to,
                                .repeats = {1}};
    for (int64_t row = 0; row < outer.extent; row += part.rows) {
        part.rows = fill_step(row, outer, outer.to, target_rows);
        part.source = block->source + row * item;
        for (int64_t column = 0; column < inner.extent; column += part.columns) {
            part.columns = fill_step(column, inner, inner.from, source_rows);
            part.target = block->target + column * item;
            OAR_SIMD_NAME(oar_transpose_tiles)(&part, (int)item);
        }
    }
}

const oar_copy_loops OAR_SIMD_NAME(oar_copy_loops) = {
    VEC_BYTES, WINDOW_IS_FAST ? WINDOW_BYTES : 0, move,
    transpose, OAR_SIMD_NAME(oar_weave_cover),    OAR_SIMD_NAME(oar_weave_pick)};
