// How the NMS engine divides its scratch. Boxes are held as columns of the type computed in.
#pragma once

#include "engines/suppress/cpu/nms_engine.h"
#include "simd/dispatch.h"

// The tree splits on the columns up to LABEL. INDEX holds int32_t, one at the start of each slot.
enum { X1, Y1, X2, Y2, LABEL, AREA, INDEX, COLUMNS, DIMENSIONS = LABEL + 1 };

enum {
    SLACK = 32,         // slots after a column that whole vectors may touch
    TREE_LEAST = 256,   // fewer boxes never repay a tree
    FANOUT = 16,        // a node's children
    LEAF_WANTED = 32,   // a node splits its boxes until no child has more, or it is full
    LEAF_MOST = 64,     // a larger child becomes a node
    BOXES_PER_NODE = 32 // one node is set aside for so many boxes; if they run out, leaves grow
};

// An odd number of cache lines, so that columns do not contend for cache sets.
static inline int64_t nms_pitch(int64_t count) { return (oar_round_up(count, 16) + SLACK) | 16; }

// Offsets in bytes. The pool, which holds the boxes not yet decided, comes first.
typedef struct nms_layout {
    int64_t pool_pitch, kept_pitch, node_capacity;
    int64_t kept, spare, worsts, nodes, end;
} nms_layout;

static inline nms_layout nms_layout_of(int64_t width, int64_t most, int64_t limit) {
    const bool has_tree = most >= TREE_LEAST;
    const int64_t node_bytes = FANOUT * (2 * DIMENSIONS * width + 2 * (int64_t)sizeof(int32_t));
    nms_layout layout = {nms_pitch(most), nms_pitch(limit), has_tree ? most / BOXES_PER_NODE : 0};
    layout.kept = COLUMNS * layout.pool_pitch * width;
    layout.spare = layout.kept + COLUMNS * layout.kept_pitch * width;
    layout.worsts = layout.spare + (has_tree ? layout.pool_pitch * width : 0);
    layout.nodes = layout.worsts + (has_tree ? layout.pool_pitch * width : 0);
    layout.end = layout.nodes + layout.node_capacity * node_bytes;
    return layout;
}

// Decides on all of an offer, or on as much as reaches the limit.
typedef void oar_nms_decide_fn(oar_nms_run *run, const oar_boxes *boxes, const int64_t *order,
                               int64_t first, int64_t count);
OAR_SIMD_DECLARE(oar_nms_decide_fn, oar_nms_decide);
