// The CPU's reducer for folds. fold.c orders the joins, in the same way for every instruction set.
// It turns every layout into lines whose columns are folded side by side, so that a fold needs only
// the few short loops of fold_simd.c.
#pragma once

#include "engines/reduce/cpu/reduce.h"
#include "engines/reduce/fold.h"
#include "simd/dispatch.h"

enum {
    OAR_FOLD_SLACK = 64,      // bytes that a vector may reach past the last state: the widest one
    OAR_FOLD_LONGEST_ROW = 64 // that can be transposed
};

// States are kept in tiles, which hold an array of this many bytes for each field.
static inline int oar_fold_plane(int fields) { return OAR_REDUCE_TILE / fields + OAR_FOLD_SLACK; }

// `count` sheets, each of `lines` lines of `width` neighbouring elements.
typedef struct oar_fold_sheets {
    const char *first;
    int count, lines, width;
    int64_t pitch, step; // bytes from a sheet to the next, and from a line to the next
    uintptr_t end;       // that no load may pass
    int64_t plane;       // bytes between the fields, if the elements are states
    // Bytes from a load to one that is worth prefetching, or 0. The second is for the last few
    // lines.
    int64_t ahead, ahead_at_end;
} oar_fold_sheets;

// Sets a state for each column of each sheet. There is at least one line.
typedef void oar_fold_across(const oar_fold_sheets *sheets, const oar_fold *fold, char *states);

// What the folds with one kind of state share.
typedef struct oar_fold_loops {
    oar_fold_across *across; // whose elements are states
    void (*start)(char *states, int count);
    // Joins each of `count` states at `from` to one at `to`.
    void (*join)(char *to, const char *from, int count);
    // Replaces the first field of each state by its result.
    void (*finish)(char *states, int count, const oar_fold *fold);
    oar_dtype lane;
    int fields;
} oar_fold_loops;

typedef struct oar_fold_table {
    // By kind and the dtype of the elements, which is unsigned where their sign does not matter.
    struct {
        oar_fold_across *across;
        const oar_fold_loops *loops;
    } of[OAR_FOLD_KINDS][OAR_C64];
    // Makes each line of one sheet a column of `to`, whose own lines are `to_step` apart. It fills
    // whole vectors, and lines up to a multiple of 16 / `size`.
    void (*transpose)(const oar_fold_sheets *rows, int size, char *to, int to_step);
} oar_fold_table;

OAR_SIMD_DECLARE(const oar_fold_table, oar_fold_table);

oar_fold_fn oar_fold_cpu;
