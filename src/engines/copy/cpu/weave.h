// Weaving: any copy whose target is a row of small cells, each made alike from its sources.
//
// Reversed pixels, swapped channels, planes split or merged and narrow columns joined are all such
// copies. A period of cells is compiled into a table which says, for each vector of the target,
// from which windows of the source its bytes are picked.
#pragma once

#include "engines/copy/cpu/simd.h"

enum {

    OAR_WEAVE_CELL = 256, // the most bytes, and so the most strands
    OAR_WEAVE_VECTORS = 8,
    OAR_WEAVE_WINDOWS = 8, // for each vector
    OAR_NO_PICK = 128,
    OAR_WEAVE_PICKS = OAR_WEAVE_VECTORS * OAR_WEAVE_WINDOWS
};

// Bytes of a cell that lie together in a source.
typedef struct oar_strand {
    const char *first; // in cell 0
    int64_t step;      // from cell to cell
    const char *end;   // of the memory that may be read
    int64_t bytes;
} oar_strand;

typedef struct oar_window {
    intptr_t first;
    int64_t step;
} oar_window;

typedef struct oar_weave {
    _Alignas(64) uint8_t picks[OAR_WEAVE_PICKS][64];

    // The caller's part: the cell, in the target's order.
    oar_strand strands[OAR_WEAVE_CELL];
    int strand_count;

    int vectors;      // in a period
    int windows_each; // 1 to 4, 6 or 8, for which there are loops
    int unit;         // 1, 2 or 4 bytes, which divide all sizes and addresses
    int window_bytes;

    int limit_count;
    bool one_step; // all strands have the same
    bool fetches;
    const oar_copy_loops *loops;
    int64_t cell_bytes, period; // in cells
    oar_window windows[OAR_WEAVE_PICKS];
    // For each step, `first` is the furthest that its windows may be moved.
    oar_window limits[OAR_WEAVE_PICKS];
} oar_weave;

// Compiles the strands for rows of `cells`, of which there are `total` in all. False where moving
// them one by one is as fast.
bool oar_weave_compile(oar_weave *weave, const oar_call *call, int64_t cells, int64_t total);

// Cells [first, first + cells) of some rows.
typedef struct oar_weave_block {
    intptr_t shift; // added to every strand's address in the first row
    char *target;   // of the first row's cell `first`
    int64_t first, cells;
    oar_copy_axis rows;
    // How far `shift`, `first` and `target` move for the block that comes next, which is
    // prefetched.
    int64_t next_shift, next_cells, next_target;
} oar_weave_block;

// Spoils the block.
void oar_weave_run(const oar_weave *weave, oar_weave_block *block);
