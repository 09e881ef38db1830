// The shape of the tree that every device builds over a sorted row.
#pragma once

#include "math/shared.h"

// A static search tree over one row, which stays where it is. The row is cut into windows of
// 2^window_bits elements, the first shorter by `skew` so that the others are aligned in memory. The
// last key of each window is a separator. Each of `levels` levels holds its separators in nodes of
// 2^node_bits, and the last of each node goes to the level above; what remains is the top.
//
// The last slot of each node and all slots past the row hold the greatest key, which is below no
// bound. So even an unsorted row leads only to nodes that exist.
typedef struct oar_search_tree {
    int64_t span; // the row's length plus the skew
    int skew, window_bits, node_bits, levels;
} oar_search_tree;

OAR_SHARED int oar_tree_shift(const oar_search_tree *tree, int level) {
    return tree->window_bits + level * tree->node_bits;
}

// Level 0 is the lowest, and level `levels` the top.
OAR_SHARED int64_t oar_tree_separators(const oar_search_tree *tree, int level) {
    return tree->span >> oar_tree_shift(tree, level);
}

// Where in the row the key of a separator is.
OAR_SHARED int64_t oar_tree_source(const oar_search_tree *tree, int level, int64_t separator) {
    return ((separator + 1) << oar_tree_shift(tree, level)) - 1 - tree->skew;
}

// The slots of a level below the top.
OAR_SHARED int64_t oar_tree_slots(const oar_search_tree *tree, int level) {
    return (oar_tree_separators(tree, level + 1) + 1) << tree->node_bits;
}

// The slots of all levels below the top, which are stored from the highest down.
OAR_SHARED int64_t oar_tree_lower_slots(const oar_search_tree *tree) {
    int64_t slots = 0;
    for (int level = 0; level < tree->levels; level++)
        slots += oar_tree_slots(tree, level);
    return slots;
}

// The smallest windows, of at least 2^least_bits elements, that need at most `separators` (1 or
// more), and enough levels to leave at most `top` of them.
static inline void oar_tree_fit(oar_search_tree *tree, int least_bits, int64_t separators,
                                int64_t top) {
    tree->window_bits = least_bits;
    tree->levels = 0;
    while (oar_tree_separators(tree, 0) > separators)
        tree->window_bits++;
    while (oar_tree_separators(tree, tree->levels) > top)
        tree->levels++;
}

// For a GPU's top of 2^depth slots, which is in breadth-first order from slot 1, so that the probes
// of one step fall in different banks. Slot 0 has the one separator that has no place there: the
// last.
OAR_SHARED int oar_tree_top_separator(int slot, int depth) {
    int below = 0; // levels under the slot
    if (slot == 0)
        return (1 << depth) - 1;
    while (slot << (below + 1) < 1 << depth)
        below++;
    return ((2 * slot + 1) << below) - (1 << depth) - 1;
}

// Where in the row the key of a slot is, or -1 for the greatest key. Such a top has the first
// slots, and the levels follow.
OAR_SHARED int64_t oar_tree_slot_source(const oar_search_tree *tree, int depth, int64_t slot) {
    int level = tree->levels;
    if (slot < 1 << depth) {
        slot = oar_tree_top_separator((int)slot, depth);
    } else {
        slot -= 1 << depth;
        for (level--; slot >= oar_tree_slots(tree, level); level--)
            slot -= oar_tree_slots(tree, level);
        if (((slot + 1) & ((1 << tree->node_bits) - 1)) == 0)
            return -1;
    }
    return slot < oar_tree_separators(tree, level) ? oar_tree_source(tree, level, slot) : -1;
}
