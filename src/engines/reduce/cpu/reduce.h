// The reduce engine on the CPU. It cuts a pass into pieces for its threads, and hands each to the
// reducer.
#pragma once

#include "engines/reduce/reduce.h"

enum { OAR_REDUCE_TILE = 4096 }; // the most bytes that a reducer keeps for a tile of columns

// A piece is itself a pass. It has rows, whose `stride` is 1, or else a tile of columns for each
// index of `outer`, whose `inner_stride` is 1.
typedef struct oar_reduce_piece {
    oar_reduce_pass pass;
    int64_t first;              // the position of its first element along the axis
    int64_t x_plane, out_plane; // bytes between the planes of states
    int64_t next_tile;          // bytes from a tile to the one that is scanned after it
    bool prefetch;
} oar_reduce_piece;

typedef struct oar_cpu_reducer {
    void (*scan)(const oar_reduce_piece *piece, const void *user);
    const void *user;
    int tile_columns;       // a multiple of 64
    int longest_part;       // of an axis, give or take 64 elements
    int state_size, planes; // as in oar_reduce_worker, and so is `positional`
    bool positional;
    bool rounds; // the order of joins changes the result
} oar_cpu_reducer;

oar_status oar_reduce_cpu(const oar_call *call, const oar_reduction *reduction,
                          const oar_cpu_reducer *reducer);

// argmax and argmin, along one axis or all.
oar_status oar_extreme_cpu(const oar_call *call, const oar_reduction *reduction);

// Just past the element with the highest address. A vector's load may run past a row, into lanes
// that are ignored, but not past this.
static inline uintptr_t oar_reduce_end_of(const oar_reduce_pass *p) {
    const int64_t last = oar_max_i64((p->outer - 1) * p->outer_stride, 0) +
                         oar_max_i64((p->inner - 1) * p->inner_stride, 0) +
                         oar_max_i64((p->length - 1) * p->stride, 0);
    return (uintptr_t)p->x + (uintptr_t)((last + 1) * p->size);
}
