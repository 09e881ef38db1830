// The CPU's reducer for folds. It orders the joins, in the same way for every instruction set, and
// leaves the innermost loops to each fold's table. fold_loops.h makes such tables.
#pragma once

#include "engines/reduce/cpu/reduce.h"
#include "engines/reduce/fold.h"

enum {
    OAR_FOLD_LINES = 8,       // that `across` joins before it touches its states
    OAR_FOLD_RUN = 16,        // the most joins in a row at each further level of the tree
    OAR_FOLD_ROW_BYTES = 128, // of the lanes over which `along` spreads a line
    OAR_FOLD_LONGEST_ROW = OAR_FOLD_RUN * OAR_FOLD_RUN * OAR_FOLD_ROW_BYTES // in bytes of lanes
};

// States are kept in tiles of OAR_REDUCE_TILE bytes, with an array of this size for each field.
static inline int oar_fold_plane(int fields) {
    return OAR_REDUCE_TILE / (fields > 2 ? OAR_MOST_FIELDS : fields);
}

// `count` lines of `width` neighbouring elements.
typedef struct oar_fold_sheet {
    const char *first;
    int64_t step; // bytes from a line to the next
    int count, width;
    int64_t ahead;   // bytes from each load to one that is worth prefetching, or 0
    uintptr_t end;   // that no load may pass
    oar_dtype dtype; // OAR_DTYPE_NONE for states, whose planes are `plane` bytes apart
    int64_t plane;
} oar_fold_sheet;

typedef struct oar_fold_loops {
    // Sets a state for each line.
    void (*along)(const oar_fold_sheet *sheet, char *states);
    // Sets a state for each column, or joins to it. There are at most OAR_FOLD_LINES lines.
    void (*across)(const oar_fold_sheet *sheet, char *states, bool joins);
    // Joins each of `count` states at `from` to one at `to`.
    void (*join)(char *to, const char *from, int count);
    // Stores the results of `count` states, each of `n` elements.
    void (*finish)(const char *states, int count, int64_t n, char *out, oar_dtype dtype);
    int size, fields; // of a lane, and of a state
} oar_fold_loops;

// `loops` are for oar_fold_lane of the result's dtype.
oar_status oar_fold_cpu(const oar_call *call, oar_reduction reduction, const oar_fold_loops *loops);
