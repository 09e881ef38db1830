// The CPU's transposes, which find their rows in tables of offsets.
#pragma once

#include "engines/copy/axis_groups.h"
#include "simd/dispatch.h"

enum {
    OAR_TRANSPOSE_ITEM = 16,  // the most bytes
    OAR_GROUP_BYTES = 256,    // a group this long takes no further axis
    OAR_TRANSPOSE_STEP = 512, // the most items that a block is asked to take of a group
    // A block is rounded up to whole inner axes, the last takes what is left over, and there is a
    // line to spare at either end.
    OAR_TRANSPOSE_TABLE = 2 * (OAR_TRANSPOSE_STEP + OAR_GROUP_BYTES + 64)
};

// Where each of the first `count` items of groups[side] lies on the other side.
void oar_group_offsets(const oar_axis_group groups[2], int side, int64_t count, int64_t *offsets);

// Item c of target row r is item r of source row c.
typedef struct oar_transpose_block {
    const char *source;
    char *target;
    const int64_t *source_rows, *target_rows; // offsets
    int64_t columns, rows;                    // of the target
    int64_t source_pitch_bits, target_pitch_bits;
    oar_copy_axis repeats;
    const char *source_end; // short rows may be read up to here
    int64_t before, after;  // columns in the blocks on either side
    bool streams, fetches;  // the target is written past the caches, or else prefetched
    bool fetches_source;
} oar_transpose_block;

// `item` is a power of two, unless a window is a whole vector. To stream it must be one, and rows
// on both sides must fill a vector.
typedef void oar_transpose_fn(const oar_transpose_block *block, int item);
OAR_SIMD_DECLARE(oar_transpose_fn, oar_transpose_tiles);
