// Searching the NMS engine's tree for a batch of kept boxes, a level at a time. No visit waits for
// the one before it, so their cache misses overlap and few branches depend on the boxes.
#define TABLE LANE(table)
#define GROUP LANE(group)
#define STATE LANE(state)
#define NODE LANE(node)
#define TREE LANE(tree)
#define SEARCH LANE(search)

typedef struct SEARCH {
    // Where a box that clashes with each kept one must lie.
    LANE_SCALAR least[DIMENSIONS][BATCH], most[DIMENSIONS][BATCH];
    const TREE *tree;
    const STATE *state;
    TABLE kept;
    visits leaves;
} SEARCH;

// For a vector of kept boxes. With IoU > t, each side of the other box lies near the same side of
// this one: less than 1 - t of this box's extent inside it, and less than (1 - t) / t outside. The
// margin allows for rounding. For a tiny area or threshold, only that the two touch is sure.
LANE_FUNCTION void LANE(set_ranges)(SEARCH *search, int64_t i) {
    const LANE_SCALAR t = (LANE_SCALAR)search->state->rule.threshold, margin = 0x1p-12F;
    const LANE_SCALAR pixel = search->state->rule.variant == OAR_IOU_PIXELS;
    const GROUP kept = LANE(group_at)(search->kept, i, search->state->labelled);
    const LANE_REAL endless = LANE(splat)(INFINITY);
    const LANE_MASK tiny =
        LANE(lt)(kept.area, LANE(splat)(t < OAR_TINY_THRESHOLD ? INFINITY : OAR_TINY_AREA));
    const LANE_REAL share = LANE(select)(tiny, LANE(splat)(1), LANE(splat)(1 - t)) + margin;
    // NaN gives a box that clashes with none a range that holds nothing.
    const LANE_REAL inward = LANE(select)(LANE(lt)(kept.area, endless), share, LANE(splat)(NAN));
    const LANE_REAL lows[] = {kept.box.x1, kept.box.y1}, highs[] = {kept.box.x2, kept.box.y2};
    for (int axis = 0; axis < 2; axis++) {
        const LANE_REAL inside = (highs[axis] - lows[axis] + pixel) * inward;
        const LANE_REAL outside = LANE(select)(tiny, endless, inside / t);
        LANE(put)(search->least[X1 + axis] + i, lows[axis] - outside);
        LANE(put)(search->most[X1 + axis] + i, lows[axis] + inside);
        LANE(put)(search->least[X2 + axis] + i, highs[axis] - inside);
        LANE(put)(search->most[X2 + axis] + i, highs[axis] + outside);
    }
    LANE(put)(search->least[LABEL] + i, kept.label);
    LANE(put)(search->most[LABEL] + i, kept.label);
}

LANE_FUNCTION void LANE(visit_leaves_as)(const SEARCH *search, oar_iou_variant variant,
                                         bool labelled) {
    const TABLE pool = search->tree->pool, batch = search->kept;
    const visits *leaves = &search->leaves;
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)search->state->rule.threshold);
    for (int v = 0, count = leaves->count; v < count; v++) {
        const GROUP kept = LANE(one_at)(batch, leaves->box[v], labelled);
        // Going past the leaf's end does no harm: a box there that clashes must be dropped too.
        const int64_t end = leaves->first[v] + oar_round_up(leaves->length[v], 2 * LANE_COUNT);
        for (int64_t i = leaves->first[v]; i < end; i += LANE_COUNT) {
            const GROUP group = LANE(group_at)(pool, i, labelled);
            const LANE_MASK hit = LANE(groups_clash)(&group, &kept, threshold, variant);
            LANE(put)(LANE(slot)(pool, AREA, i), LANE(select)(hit, LANE(splat)(NAN), group.area));
        }
    }
}

// Records overlaps in the tree's `worsts`, for an adapting threshold.
static void LANE(measure_leaves)(const SEARCH *search) {
    const STATE *s = search->state;
    const visits *leaves = &search->leaves;
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)s->rule.threshold);
    for (int v = 0; v < leaves->count; v++) {
        const GROUP kept = LANE(one_at)(search->kept, leaves->box[v], s->labelled);
        for (int64_t i = leaves->first[v]; i < leaves->first[v] + leaves->length[v];
             i += LANE_COUNT) {
            const GROUP group = LANE(group_at)(search->tree->pool, i, s->labelled);
            const LANE_REAL iou =
                LANE(iou)(group.box, group.area, kept.box, kept.area, s->rule.variant);
            // NaN here is boxes without area that clash, as identical ones do.
            const LANE_REAL overlap = LANE(select)(LANE(eq)(iou, iou), iou, LANE(splat)(1));
            const LANE_MASK hit = LANE(groups_clash)(&group, &kept, threshold, s->rule.variant);
            LANE_SCALAR *worsts = search->tree->worsts + i;
            const LANE_REAL worst = LANE(at)(worsts);
            LANE(put)(worsts, LANE(select)(hit, LANE(max)(overlap, worst), worst));
        }
    }
}

static void LANE(visit_leaves)(SEARCH *search) {
    const TABLE pool = search->tree->pool;
    for (int v = 0; pool.count > CACHED_BOXES && v < search->leaves.count; v++)
        for (int column = 0; column <= AREA; column++)
            for (int i = 0; i <= LEAF_WANTED && (column != LABEL || search->state->labelled);
                 i += 64 / sizeof(LANE_SCALAR))
                __builtin_prefetch(LANE(slot)(pool, column, search->leaves.first[v] + i));
    if (search->tree->worsts)
        LANE(measure_leaves)(search);
    else if (search->state->rule.variant == OAR_IOU_PLAIN && !search->state->labelled)
        LANE(visit_leaves_as)(search, OAR_IOU_PLAIN, false);
    else
        LANE(visit_leaves_as)(search, search->state->rule.variant, search->state->labelled);
    search->leaves.count = 0;
}

LANE_FUNCTION uint32_t LANE(children_in_range)(const SEARCH *search, const NODE *node, int box,
                                               int dimensions) {
    uint32_t children = 0;
    for (int i = 0; i < FANOUT; i += LANE_COUNT) {
        uint32_t lanes = ~0U;
#pragma GCC unroll 5
        for (int d = 0; d < DIMENSIONS; d++)
            if (d != LABEL || dimensions > LABEL)
                lanes &= LANE_BITS(
                    LANE(le)(LANE(at)(node->low[d] + i), LANE(splat)(search->most[d][box])) &
                    LANE(le)(LANE(splat)(search->least[d][box]), LANE(at)(node->high[d] + i)));
        children |= lanes << i;
    }
    return children;
}

static void LANE(visit_nodes)(SEARCH *search, const visits *nodes) {
    const TREE tree = *search->tree;
    visits below;
    below.count = 0;
    for (int v = 0; v < nodes->count; v++) {
        const NODE *node = tree.nodes + nodes->first[v];
        const uint32_t children =
            LANE(children_in_range)(search, node, nodes->box[v], tree.dimensions);
        add_visits(&below, &search->leaves, nodes->box[v], children, node->first, node->count);
        if (search->leaves.count > VISITS_MOST)
            LANE(visit_leaves)(search);
        if (below.count > VISITS_MOST) {
            LANE(visit_nodes)(search, &below);
            below.count = 0;
        }
    }
    if (below.count > 0)
        LANE(visit_nodes)(search, &below);
}

// Marks, or measures, the tree's boxes that clash with any of up to BATCH kept ones.
static void LANE(drop_clashing)(const TREE *tree, const STATE *s, TABLE kept) {
    SEARCH search;
    search.tree = tree;
    search.state = s;
    search.kept = kept;
    search.leaves.count = 0;
    for (int64_t i = 0; i < kept.count; i += LANE_COUNT)
        LANE(set_ranges)(&search, i);
    visits roots;
    for (roots.count = 0; roots.count < kept.count; roots.count++) {
        roots.box[roots.count] = roots.count;
        roots.first[roots.count] = 0;
    }
    LANE(visit_nodes)(&search, &roots);
    LANE(visit_leaves)(&search);
}

#undef TABLE
#undef GROUP
#undef STATE
#undef NODE
#undef TREE
#undef SEARCH
