// The CPU's reducer for folds. fold.c orders the joins, in the same way for every instruction set.
// It turns every layout into lines whose columns are folded side by side, so that a fold needs only
// the few short loops of fold_simd.c.
#pragma once

#include "engines/reduce/cpu/reduce.h"
#include "engines/reduce/fold.h"
#include "simd/dispatch.h"

enum {
    OAR_FOLD_SLACK = 64,      // bytes that a vector may reach past the last state: the widest one
    OAR_FOLD_RUN_LINES = 128, // the most that one call folds
    OAR_FOLD_LONGEST_ROW = 64 // that can be transposed
};

// States are kept in tiles, which hold an array of this many bytes for each field.
static inline int oar_fold_plane(int fields) { return OAR_REDUCE_TILE / fields + OAR_FOLD_SLACK; }

// `count` lines of `width` neighbouring elements.
typedef struct oar_fold_lines {
    const char *first;
    int64_t step; // bytes from a line to the next
    int count, width;
    int64_t plane; // bytes between the fields, if the elements are states
    // Bytes from a load to one that is worth prefetching, or 0. The second is for the last few
    // lines.
    int64_t ahead, ahead_at_end;
} oar_fold_lines;

// Sets a state for each column, or joins to it. It reads whole vectors, of at least one line.
typedef void oar_fold_across(const oar_fold_lines *lines, const oar_fold *fold, char *states,
                             bool joins);

// What the folds with one kind of state share.
typedef struct oar_fold_loops {
    oar_fold_across *across; // whose elements are states
    void (*start)(char *states, int count);
    // Joins each of `count` states at `from` to one at `to`.
    void (*join)(char *to, const char *from, int count);
    // Stores the results of `count` states as whole vectors of lanes. `results` may be `states`.
    void (*finish)(const char *states, int count, const oar_fold *fold, char *results);
    oar_dtype lane;
    int fields;
} oar_fold_loops;

typedef struct oar_fold_table {
    // By kind and the dtype of the elements, which is unsigned where their sign does not matter.
    struct {
        oar_fold_across *across;
        const oar_fold_loops *loops;
    } of[OAR_FOLD_KINDS][OAR_C64];
    // Makes each of the rows a column of `to`, whose own lines are `to_step` apart. It fills whole
    // vectors, and lines up to a multiple of 16 / `size`. No load passes `end`.
    void (*transpose)(const oar_fold_lines *rows, int size, uintptr_t end, char *to, int to_step);
} oar_fold_table;

OAR_SIMD_DECLARE(const oar_fold_table, oar_fold_table);

oar_fold_fn oar_fold_cpu;
