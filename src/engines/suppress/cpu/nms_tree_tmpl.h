// The NMS engine's search tree: a k-d tree, sixteen ways wide, over boxes as points (x1, y1, x2,
// y2, label). Boxes that clash are near each other in every corner, so sizes need no special care.
// Bounds are measured after the splits, so a poor split costs time and never an answer.
#define BOX LANE(box)
#define TABLE LANE(table)
#define GROUP LANE(group)
#define NODE LANE(node)
#define TREE LANE(tree)

typedef struct NODE {
    LANE_SCALAR low[DIMENSIONS][FANOUT], high[DIMENSIONS][FANOUT];
    // A leaf's run of boxes; or a node's number and 0; or 0 and 0 for no child.
    int32_t first[FANOUT], count[FANOUT];
} NODE;

// The pool's columns are in the tree's order, but for INDEX. During the build AREA holds each box's
// rank; after it, NaN there marks a dropped box.
typedef struct TREE {
    TABLE pool;
    int dimensions;
    LANE_SCALAR *spare; // a column
    NODE *nodes;
    int64_t node_count, node_capacity;
    uint32_t random;
    // NULL, or a column with each box's greatest overlap with a kept one, in place of the marks.
    LANE_SCALAR *worsts;
} TREE;

// Gives the dimension in which a sample spreads most, or LABEL if its labels differ. The `cut` is
// the sample's mean there. The sample starts at random, so that no regular input defeats it.
LANE_FUNCTION int LANE(choose_cut)(TREE *tree, int64_t first, int64_t count, LANE_SCALAR *cut) {
    enum { SAMPLE = 8 };
    tree->random = tree->random * 1664525U + 1013904223U; // a linear congruential generator
    const int64_t step = count / SAMPLE,
                  start = first + (int64_t)((uint64_t)tree->random * (uint64_t)step >> 32);
    int widest = 0;
    LANE_SCALAR widest_spread = -1;
    for (int dimension = 0; dimension < tree->dimensions; dimension++) {
        const LANE_SCALAR *values = LANE(slot)(tree->pool, dimension, start);
        LANE_SCALAR low = values[0], high = low, mean = low / SAMPLE;
        for (int i = 1; i < SAMPLE; i++) {
            low = LANE_ONE(min)(low, values[i * step]);
            high = LANE_ONE(max)(high, values[i * step]);
            mean += values[i * step] / SAMPLE;
        }
        if (dimension == LABEL ? low < high : high - low > widest_spread) {
            widest = dimension;
            widest_spread = high - low;
            *cut = mean > low ? mean : high;
        }
    }
    return widest;
}

// Moves to the front the values whose key is below `cut`, and counts them. `keys` may be `values`.
LANE_FUNCTION int64_t LANE(partition)(LANE_SCALAR *values, const LANE_SCALAR *keys, int64_t count,
                                      LANE_REAL cut, LANE_SCALAR *spare) {
    const LANE_REAL beyond = LANE(at)(values + count); // whole vectors will overwrite these
    int64_t below = 0, above = 0;
    for (int64_t i = 0; i < count; i += LANE_COUNT) {
        const uint32_t lanes = LANE(first_lanes)(count - i);
        const uint32_t lower = LANE_BITS(LANE(lt)(LANE(at)(keys + i), cut)) & lanes;
        const LANE_REAL vector = LANE(at)(values + i);
        LANE(put)(values + below, LANE(compress)(vector, lower));
        LANE(put)(spare + above, LANE(compress)(vector, lanes ^ lower));
        below += __builtin_popcount(lower);
        above += __builtin_popcount(lanes ^ lower);
    }
    for (int64_t i = 0; i < above; i += LANE_COUNT)
        LANE(put)(values + below + i, LANE(at)(spare + i));
    LANE(put)(values + count, beyond);
    return below;
}

// Rearranges a run of boxes into two, and gives the length of the first.
static int64_t LANE(split)(TREE *tree, int64_t first, int64_t count) {
    LANE_SCALAR cut = 0;
    const int dimension = LANE(choose_cut)(tree, first, count, &cut);
    LANE_SCALAR *keys = LANE(slot)(tree->pool, dimension, first);
    for (int column = 0; column <= AREA; column++) {
        LANE_SCALAR *values = LANE(slot)(tree->pool, column, first);
        if (column != dimension && (column < tree->dimensions || column == AREA))
            LANE(partition)(values, keys, count, LANE(splat)(cut), tree->spare);
    }
    const int64_t below = LANE(partition)(keys, keys, count, LANE(splat)(cut), tree->spare);
    // Each side gets at least 1/32 of the boxes, which bounds the depth whatever the boxes are.
    return below == 0 ? count / 2 : oar_min_i64(oar_max_i64(below, count / 32), count - count / 32);
}

// Spreads the run of the node's first child over as many children as it needs.
LANE_FUNCTION void LANE(branch)(TREE *tree, NODE *node) {
    for (int children = 1; children < FANOUT; children++) {
        int largest = 0;
        for (int child = 1; child < children; child++)
            largest = node->count[child] > node->count[largest] ? child : largest;
        if (node->count[largest] <= LEAF_WANTED)
            return;
        const int32_t below =
            (int32_t)LANE(split)(tree, node->first[largest], node->count[largest]);
        node->first[children] = node->first[largest] + below;
        node->count[children] = node->count[largest] - below;
        node->count[largest] = below;
    }
}

// The least or the greatest of `count` values, at least 1. Masks and permutations go by 32-bit
// words.
LANE_FUNCTION LANE_SCALAR LANE(extreme)(const LANE_SCALAR *values, int64_t count, bool greatest) {
    const int words = sizeof(LANE_SCALAR) / 4;
    LANE_REAL best = LANE(splat)(values[0]);
    for (int64_t i = 0; i < count; i += LANE_COUNT) {
        const m32 inside = v_lt_i32(
            v_iota_i32(), v_splat_i32((int32_t)oar_min_i64(count - i, LANE_COUNT) * words));
        const LANE_REAL next =
            (LANE_REAL)v_select_i32(inside, (vi32)v_load(values + i), (vi32)best);
        best = greatest ? LANE(max)(best, next) : LANE(min)(best, next);
    }
#pragma GCC unroll 4
    for (int distance = LANES32 / 2; distance >= words; distance /= 2) {
        const LANE_REAL other = (LANE_REAL)v_permute_i32((vi32)best, v_iota_i32() ^ distance);
        best = greatest ? LANE(max)(best, other) : LANE(min)(best, other);
    }
    return best[0];
}

// Measures the bounds of each child. Children that are nodes must have been measured before.
LANE_FUNCTION void LANE(bound_children)(const TREE *tree, NODE *node) {
    for (int child = 0; child < FANOUT; child++) {
        const int64_t first = node->first[child], count = node->count[child];
        for (int dimension = 0; dimension < tree->dimensions; dimension++) {
            LANE_SCALAR low = INFINITY, high = -INFINITY;
            if (count) {
                low = LANE(extreme)(LANE(slot)(tree->pool, dimension, first), count, false);
                high = LANE(extreme)(LANE(slot)(tree->pool, dimension, first), count, true);
            } else if (first) {
                low = LANE(extreme)(tree->nodes[first].low[dimension], FANOUT, false);
                high = LANE(extreme)(tree->nodes[first].high[dimension], FANOUT, true);
            }
            node->low[dimension][child] = low;
            node->high[dimension][child] = high;
        }
    }
}

// Makes a node of a run of boxes, and gives its number.
static int32_t LANE(grow)(TREE *tree, int32_t first, int32_t count, int level) {
    NODE *node = tree->nodes + tree->node_count++;
    for (int child = 0; child < FANOUT; child++)
        node->first[child] = node->count[child] = 0;
    node->first[0] = first;
    node->count[0] = count;
    LANE(branch)(tree, node);
    for (int child = 0; child < FANOUT && tree->node_count < tree->node_capacity; child++) {
        if (node->count[child] > LEAF_MOST && level < LEVELS_MOST) {
            node->first[child] =
                LANE(grow)(tree, node->first[child], node->count[child], level + 1);
            node->count[child] = 0;
        }
    }
    LANE(bound_children)(tree, node);
    return (int32_t)(node - tree->nodes);
}

// Reorders the pool into a tree, and leaves in `spare` where the box of each rank has gone.
static void LANE(build)(TREE *tree, oar_iou_variant variant) {
    const TABLE pool = tree->pool;
    // Boxes that clash with none become one inverted box far away, as NaN would spoil the bounds.
    const LANE_REAL far = LANE(splat)(0x1p100F);
    for (int64_t i = 0; i < pool.count; i += LANE_COUNT) {
        const GROUP group = LANE(group_at)(pool, i, false);
        const LANE_MASK fine = LANE(lt)(group.area, LANE(splat)(INFINITY));
        const BOX moved = {
            LANE(select)(fine, group.box.x1, far), LANE(select)(fine, group.box.y1, far),
            LANE(select)(fine, group.box.x2, -far), LANE(select)(fine, group.box.y2, -far)};
        LANE(put_boxes)(pool.data + i, pool.pitch, moved);
    }
    for (int64_t i = 0; i < pool.count; i++)
        LANE(set_number)(LANE(slot)(pool, AREA, i), i);

    LANE(grow)(tree, 0, (int32_t)pool.count, 1);

    for (int64_t i = 0; i < pool.count; i++)
        LANE(set_number)(tree->spare + LANE(number)(LANE(slot)(pool, AREA, i)), i);
    LANE(measure_pool)(pool, variant);
}

#undef BOX
#undef TABLE
#undef GROUP
#undef NODE
#undef TREE
