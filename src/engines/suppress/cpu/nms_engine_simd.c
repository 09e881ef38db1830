// The inner loops of nms_engine.h, for f32 and f64.
#include <math.h>

#include "engines/suppress/cpu/nms_layout.h"
#include "simd/box_columns.h"
#include "simd/compress.h"

enum {
    SWEEPERS_MOST = 32,   // kept boxes in one sweep
    BATCH = 64,           // boxes that search the tree together
    VISITS_MOST = 128,    // in a list, before it is worked off
    LEVELS_MOST = 8,      // of nodes, each of which takes a list on the stack; then leaves grow
    CACHED_BOXES = 32768, // a larger tree repays prefetching
    // What a tree costs for each box that it holds and for each search, where testing one vector
    // against one box costs 1. Sweeps and a tree break even at about 5,000 boxes in crowds.
    TREE_COST_PER_BOX = 16,
    TREE_COST_PER_KEPT = 40
};

// Nodes or leaves to visit, each for one box of a batch.
typedef struct visits {
    int count;
    int32_t box[VISITS_MOST + FANOUT], first[VISITS_MOST + FANOUT], length[VISITS_MOST + FANOUT];
} visits;

VEC_INLINE void add_to(visits *list, int32_t box, uint32_t lanes, vf32 firsts, vf32 lengths) {
    const int count = list->count;
    v_store(list->box + count, (vu8)v_splat_i32(box));
    v_store(list->first + count, (vu8)v_compress_f32(firsts, lanes));
    v_store(list->length + count, (vu8)v_compress_f32(lengths, lanes));
    list->count = count + __builtin_popcount(lanes);
}

// Adds a node's chosen children to the lists: leaves have a length, and nodes only a number.
VEC_INLINE void add_visits(visits *nodes, visits *leaves, int32_t box, uint32_t children,
                           const int32_t *firsts, const int32_t *lengths) {
    for (int i = 0; i < FANOUT; i += LANES32) {
        const vi32 first = (vi32)v_load(firsts + i), length = (vi32)v_load(lengths + i);
        const uint32_t is_leaf = v_bits_m32(v_lt_i32((vi32){0}, length));
        const uint32_t is_node = v_bits_m32(v_lt_i32((vi32){0}, first)) & ~is_leaf;
        add_to(nodes, box, children >> i & is_node, (vf32)first, (vf32)length);
        add_to(leaves, box, children >> i & is_leaf, (vf32)first, (vf32)length);
    }
}

#define LANE_TEMPLATE "engines/suppress/cpu/nms_pool_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "engines/suppress/cpu/nms_sweep_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "engines/suppress/cpu/nms_tree_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "engines/suppress/cpu/nms_search_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "engines/suppress/cpu/nms_decide_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_nms_decide)(oar_nms_run *run, const oar_boxes *boxes, const int64_t *order,
                                   int64_t first, int64_t count) {
    (run->rule.dtype == OAR_F64 ? v_decide_f64 : v_decide_f32)(run, boxes, order, first, count);
}
