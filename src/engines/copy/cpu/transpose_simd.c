// Transposes in tiles: a vector from each source row, and a vector to each target row.
#include "core/pad.h"
#include "engines/copy/cpu/simd.h"
#include "engines/copy/cpu/transposition.h"
#include "simd/blocks.h"
#include "simd/transpose_lanes.h"

enum {
    BLOCK_BYTES = 16,
    BLOCKS = VEC_BYTES / BLOCK_BYTES,
    CAN_PAD = WINDOW_BYTES == VEC_BYTES && WINDOW_IS_FAST,
    FETCH_AHEAD = 2 * OAR_LINE_BYTES,
    ALIGNED_TILES = 4 // from this many on an axis, aligning them repays one more
};

// Rows on one side may be too short for a vector. The tile then has a block of each.
typedef enum tile_form { SQUARE, SHORT_SOURCE, SHORT_TARGET } tile_form;

// A tile that lacks rows or columns, or whose items must be padded to a power of two: their slot.
typedef struct partial_tile {
    int item, source_rows, target_rows;
    bool padded;
    const char *source_end;
    vu8 pad, unpad;
} partial_tile;

VEC_INLINE vu8 load_row(const char *source, const int64_t *offsets, int row,
                        const partial_tile *part) {
    if (row >= part->source_rows)
        return (vu8){0};
    const char *from = source + offsets[row];
    const vu8 v = (uintptr_t)from + VEC_BYTES <= (uintptr_t)part->source_end
                      ? v_load(from)
                      : v_load_part(from, part->target_rows * part->item);
    return CAN_PAD && part->padded ? v_pick_bytes(v, part->pad, false) : v;
}

VEC_INLINE void store_row(char *target, const int64_t *offsets, int row, vu8 v,
                          const partial_tile *part) {
    if (!part)
        v_store(target + offsets[row], v);
    else if (row < part->target_rows)
        v_store_part(target + offsets[row], part->source_rows * part->item,
                     CAN_PAD && part->padded ? v_pick_bytes(v, part->unpad, false) : v);
}

// Each source line is read once and each target line written once, so rows may share cache sets.
VEC_INLINE void transpose_tile(const char *source, const int64_t *from, char *target,
                               const int64_t *to, int slot, const partial_tile *part) {
    const int side = BLOCK_BYTES / slot;
    vu8 squares[BLOCKS][BLOCK_BYTES];
#pragma GCC unroll 4
    for (int i = 0; i < side; i++) {
        vu8 rows[BLOCKS];
        if (part) {
#pragma GCC unroll 4
            for (int b = 0; b < BLOCKS; b++)
                rows[b] = load_row(source, from, b * side + i, part);
            v_transpose_pieces((vf64 *)rows, 1);
        } else {
            v_load_transposed_blocks(source, from + i, side, rows);
        }
#pragma GCC unroll 4
        for (int b = 0; b < BLOCKS; b++)
            squares[b][i] = rows[b];
    }
    for (int b = 0; b < BLOCKS && (!part || b * side < part->target_rows); b++) {
        vu8 rows[BLOCK_BYTES];
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            rows[i] = squares[b][i];
        v_transpose_within_blocks(rows, slot);
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            store_row(target, to, b * side + i, rows[i], part);
    }
}

VEC_INLINE void transpose_oblong(const char *source, const int64_t *from, char *target,
                                 const int64_t *to, int slot, tile_form form) {
    const int side = BLOCK_BYTES / slot;
    vu8 rows[BLOCK_BYTES];
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        rows[i] =
            form == SHORT_SOURCE ? v_load_blocks(source, from + i, side) : v_load(source + from[i]);
    v_transpose_within_blocks(rows, slot);
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        form == SHORT_SOURCE ? v_store(target + to[i], rows[i])
                             : v_store_blocks(target, to + i, side, rows[i]);
}

// Tiles overlap at both ends of an axis: the second starts at `lead`, and the last is moved back.
VEC_INLINE int64_t next_tile(int64_t at, int64_t lead, int64_t size, int64_t extent) {
    return at + size == extent ? extent : oar_min_i64(at < lead ? lead : at + size, extent - size);
}

VEC_INLINE int64_t tile_lead(const char *row, int64_t pitch_bits, int64_t extent, int slot,
                             int side) {
    return extent < ALIGNED_TILES * side ? 0 : oar_items_to_line(row, pitch_bits, slot) % side;
}

// While a strip of rows is written: the next strip's target, or else the next matrix's source.
static void fetch_next(const oar_transpose_block *block, const char *source, int64_t row,
                       int64_t rows, int item) {
    if (block->repeats.extent > 1) {
        const uintptr_t next =
            (uintptr_t)(source + row * item) + (uintptr_t)(2 * block->repeats.from);
        const int64_t pitch = oar_abs_i64(block->source_rows[1]);
        const int64_t step = pitch < OAR_LINE_BYTES / 2 ? OAR_LINE_BYTES / (pitch + 1) : 1;
        for (int64_t c = 0; c < block->columns; c += step)
            __builtin_prefetch((const void *)(next + (uintptr_t)block->source_rows[c]));
        return;
    }
    for (int64_t r = row + rows; r < oar_min_i64(row + 2 * rows, block->rows); r++)
        for (int64_t at = 0; at < block->columns * item; at += OAR_LINE_BYTES)
            __builtin_prefetch(block->target + block->target_rows[r] + at, 1, 2);
}

VEC_INLINE void transpose_tiles(const oar_transpose_block *block, int slot, tile_form form,
                                const partial_tile *part) {
    const oar_transpose_block b = *block;
    const int across =
        part ? part->source_rows : (form == SHORT_TARGET ? BLOCK_BYTES : VEC_BYTES) / slot;
    const int down =
        part ? part->target_rows : (form == SHORT_SOURCE ? BLOCK_BYTES : VEC_BYTES) / slot;
    const int item = part ? part->item : slot;
    const int64_t row_lead =
        part ? 0 : tile_lead(b.source, b.source_pitch_bits, b.rows, slot, down);
    const int64_t lead =
        part ? 0 : tile_lead(b.target, b.target_pitch_bits, b.columns, slot, across);
    for (int64_t i = 0; i < b.repeats.extent; i++) {
        const char *source = b.source + i * b.repeats.from;
        char *target = b.target + i * b.repeats.to;
        for (int64_t row = 0; row < b.rows; row = next_tile(row, row_lead, down, b.rows)) {
            if (b.fetches)
                fetch_next(block, source, row, down, item);
            const bool fetches_source = b.fetches_source && form != SHORT_SOURCE;
            for (int64_t c = 0; c < b.columns; c = next_tile(c, lead, across, b.columns)) {
                const char *corner = source + row * item;
                const int64_t *from = b.source_rows + c, *to = b.target_rows + row;
                // Hides the pointers from gcc, which would compute the address of every offset
                // outside the loop, and run out of registers.
                __asm__ volatile("" : "+r"(from), "+r"(to));
                if (form == SQUARE)
                    transpose_tile(corner, from, target + c * item, to, slot, part);
                else
                    transpose_oblong(corner, from, target + c * item, to, slot, form);
                for (int k = 0; fetches_source && k < across; k++)
                    __builtin_prefetch((const void *)((uintptr_t)(corner + from[k]) + FETCH_AHEAD),
                                       0, 2);
            }
        }
    }
}

VEC_INLINE void transpose_by_slot(const oar_transpose_block *block, int slot, tile_form form,
                                  const partial_tile *part) {
    switch (slot) {
    case 1: transpose_tiles(block, 1, form, part); break;
    case 2: transpose_tiles(block, 2, form, part); break;
    case 4: transpose_tiles(block, 4, form, part); break;
    case 8: transpose_tiles(block, 8, form, part); break;
    default: transpose_tiles(block, 16, form, part); break;
    }
}

static void transpose_whole(const oar_transpose_block *block, int slot) {
    transpose_by_slot(block, slot, SQUARE, NULL);
}

static void transpose_partial(const oar_transpose_block *block, int item, int slot) {
    partial_tile part = {item, (int)oar_min_i64(block->columns, VEC_BYTES / slot),
                         (int)oar_min_i64(block->rows, VEC_BYTES / slot), item != slot,
                         block->source_end};
    uint8_t pad[VEC_BYTES] = {0}, unpad[VEC_BYTES] = {0};
    for (int i = 0; part.padded && i < VEC_BYTES / slot; i++) {
        for (int byte = 0; byte < item; byte++) {
            pad[i * slot + byte] = (uint8_t)(i * item + byte);
            unpad[i * item + byte] = (uint8_t)(i * slot + byte);
        }
    }
    part.pad = v_load(pad);
    part.unpad = v_load(unpad);
    transpose_by_slot(block, slot, SQUARE, &part);
}

// Writes the lines that begin in [target, target + bytes), and no byte from `limit` on. `first`
// adds the bytes before those lines.
static void stream_row(const char *gathered, char *target, int64_t bytes, int64_t limit,
                       bool first) {
    int64_t at = (int64_t)(-(uintptr_t)target % OAR_LINE_BYTES);
    if (first)
        memcpy(target, gathered, (size_t)at);
    for (; at < bytes && at + OAR_LINE_BYTES <= limit; at += OAR_LINE_BYTES)
        for (int i = 0; i < OAR_LINE_BYTES; i += VEC_BYTES)
            v_stream(target + at + i, v_load(gathered + at + i));
    if (at < bytes)
        memcpy(target + at, gathered + at, (size_t)(limit - at));
}

enum { PITCH = 2 * OAR_STREAMED_ROW_BYTES + OAR_LINE_BYTES };
typedef char gathered_strip[VEC_BYTES][PITCH];

// Only whole lines can be streamed. Rows reach the end of a line at different columns, so columns
// [first, end) are gathered with a line's worth of the next ones.
static void stream_columns(const oar_transpose_block *block, int64_t first, int64_t end, int item,
                           gathered_strip gathered) {
    int64_t gathered_rows[VEC_BYTES];
    for (int64_t row = 0; row < VEC_BYTES; row++)
        gathered_rows[row] = row * PITCH;
    char *const target = block->target + first * item;
    const int64_t bytes = (end - first) * item;
    const bool aligned =
        ((uintptr_t)target | (uintptr_t)(block->target_pitch_bits | bytes)) % OAR_LINE_BYTES == 0;
    const int64_t more = oar_min_i64(block->columns + block->after - end, OAR_LINE_BYTES / item);
    oar_transpose_block strip = {.target = gathered[0],
                                 .source_rows = block->source_rows + first,
                                 .target_rows = gathered_rows,
                                 .columns = end - first + (aligned ? 0 : more),
                                 .rows = VEC_BYTES / item,
                                 .repeats = {1},
                                 .fetches_source = true};
    const int64_t lead =
        tile_lead(block->source, block->source_pitch_bits, block->rows, item, (int)strip.rows);
    for (int64_t row = 0; row < block->rows; row = next_tile(row, lead, strip.rows, block->rows)) {
        strip.source = block->source + row * item;
        transpose_whole(&strip, item);
        for (int i = 0; i < strip.rows; i++)
            stream_row(gathered[i], target + block->target_rows[row + i], bytes,
                       strip.columns * item, block->before + first == 0);
    }
}

// For a block that has no room to gather in. The next block leaves its first line to this one, as
// it would if this one streamed.
static void transpose_unstreamed(oar_transpose_block block, int item) {
    block.columns += oar_min_i64(block.after, OAR_LINE_BYTES / item);
    transpose_whole(&block, item);
}

static void transpose_streamed(const oar_transpose_block *block, int item) {
    OAR_ON_PAD(gathered_strip, gathered);
    if (!gathered) {
        transpose_unstreamed(*block, item);
        return;
    }
    const int64_t step = OAR_STREAMED_ROW_BYTES / item;
    for (int64_t first = 0, end; first < block->columns; first = end) {
        end = first + 2 * step > block->columns ? block->columns : first + step;
        stream_columns(block, first, end, item, *gathered);
    }
    v_stream_fence();
}

// Whether square tiles would do a quarter more work than narrow ones on rows of so many bytes.
static bool overlaps_much(int64_t bytes) {
    return 4 * oar_round_up(bytes, VEC_BYTES) > 5 * oar_round_up(bytes, BLOCK_BYTES);
}

void OAR_SIMD_NAME(oar_transpose_tiles)(const oar_transpose_block *block, int item) {
    const int slot =
        item == 1 ? 1 : 2 << (31 - __builtin_clz((unsigned)item - 1)); // a power of two
    const int64_t shorter = oar_min_i64(block->columns, block->rows) * item,
                  longer = oar_max_i64(block->columns, block->rows) * item;
    if (block->streams)
        transpose_streamed(block, item);
    else if (item == slot && shorter >= VEC_BYTES && !overlaps_much(shorter))
        transpose_whole(block, slot);
    else if (item != slot || VEC_BYTES == BLOCK_BYTES)
        transpose_partial(block, item, slot);
    else if (shorter < BLOCK_BYTES || longer < VEC_BYTES)
        oar_transpose_tiles_baseline(block, item);
    else if (block->rows < block->columns)
        transpose_by_slot(block, slot, SHORT_SOURCE, NULL);
    else
        transpose_by_slot(block, slot, SHORT_TARGET, NULL);
}
