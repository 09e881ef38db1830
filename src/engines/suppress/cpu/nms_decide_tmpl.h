// Deciding an offer by sweeps or through the tree, and the choice between them.
#define TABLE LANE(table)
#define STATE LANE(state)
#define TREE LANE(tree)

// Moves the next boxes that are not dropped from the tree to `batch`, and gives the rank after
// them.
LANE_FUNCTION int64_t LANE(next_batch)(const TREE *tree, int64_t rank, TABLE *batch,
                                       bool labelled) {
    const TABLE pool = tree->pool;
    int32_t ranks[BATCH];
    int count = 0;
    for (; rank < pool.count && count < BATCH; rank++) {
        ranks[count] = (int32_t)rank;
        count += !isnan(*LANE(slot)(pool, AREA, LANE(number)(tree->spare + rank)));
    }
    for (int i = 0; i < count; i++)
        LANE(copy_box)(*batch, i, pool, LANE(number)(tree->spare + ranks[i]), ranks[i], labelled);
    batch->count = count;
    return rank;
}

static TREE LANE(tree_of_pool)(const STATE *s, char *scratch, const nms_layout *layout) {
    TREE tree = {s->pool,
                 s->labelled ? DIMENSIONS : LABEL,
                 (LANE_SCALAR *)(scratch + layout->spare),
                 (LANE(node) *)(scratch + layout->nodes),
                 0,
                 layout->node_capacity};
    LANE(build)(&tree, s->rule.variant);
    return tree;
}

// Decides on all the pool. Each batch is decided by sweeps, and then clears the tree for the next.
static __attribute__((noinline)) void LANE(decide_by_tree)(STATE *s, char *scratch,
                                                           const nms_layout *layout) {
    const TREE tree = LANE(tree_of_pool)(s, scratch, layout);
    _Alignas(64) LANE_SCALAR columns[COLUMNS * (BATCH + SLACK)] = {0};
    for (int64_t rank = 0, searched = s->swept;
         rank < tree.pool.count && s->kept.count < s->rule.limit;) {
        for (int64_t step; (step = oar_min_i64(s->kept.count - searched, BATCH)) > 0;
             searched += step)
            LANE(drop_clashing)(&tree, s, (TABLE){s->kept.data + searched, s->kept.pitch, step});
        s->swept = searched;
        s->pool = (TABLE){columns, BATCH + SLACK};
        rank = LANE(next_batch)(&tree, rank, &s->pool, s->labelled);
        while (s->pool.count > 0 && s->kept.count < s->rule.limit)
            s->swept == s->kept.count ? LANE(decide_front)(s)
                                      : LANE(sweep)(s, s->kept.count - s->swept);
    }
    s->pool = (TABLE){0};
}

// The same under a falling threshold, which stops at no less than eta / 2. A search cannot drop
// boxes yet, so it records each one's greatest overlap above that. In its turn a box is compared
// with that record, and with the few boxes kept since the last search.
static __attribute__((noinline)) void LANE(adapt_by_tree)(STATE *s, char *scratch,
                                                          const nms_layout *layout) {
    TREE tree = LANE(tree_of_pool)(s, scratch, layout);
    tree.worsts = (LANE_SCALAR *)(scratch + layout->worsts);
    memset(tree.worsts, 0, (size_t)(tree.pool.count + SLACK) * sizeof *tree.worsts);
    STATE at_least = *s;
    at_least.rule.threshold = oar_as_computed(s->rule.dtype, 0.5 * s->rule.eta);
    for (int64_t rank = 0, searched = 0; rank < tree.pool.count && s->kept.count < s->rule.limit;
         rank++) {
        for (; s->kept.count - searched >= BATCH; searched += BATCH) {
            const TABLE batch = {s->kept.data + searched, s->kept.pitch, BATCH};
            LANE(drop_clashing)(&tree, &at_least, batch);
        }
        const int64_t i = LANE(number)(tree.spare + rank);
        if (tree.worsts[i] <= s->rule.threshold)
            LANE(decide_one)(s, i, rank, searched);
    }
    s->pool = (TABLE){0};
}

// Whether the sweeps still to come would cost more than a tree. Each kept box has lately taken
// `reach` boxes out of the pool, itself included. That says how many more are `coming`, and each of
// those would sweep half of today's pool on average. Those that are `waiting` would sweep it all.
LANE_FUNCTION bool LANE(tree_pays)(const STATE *s, float reach) {
    const float pool = (float)s->pool.count, waiting = (float)(s->kept.count - s->swept);
    const float coming = oar_min_f32(pool / reach, (float)(s->rule.limit - s->kept.count));
    return (waiting + coming / 2) * pool / LANE_COUNT >
           TREE_COST_PER_BOX * pool + TREE_COST_PER_KEPT * (waiting + coming);
}

static void LANE(decide)(oar_nms_run *run, const oar_boxes *boxes, const int64_t *order,
                         int64_t first, int64_t count) {
    const nms_layout layout = nms_layout_of(sizeof(LANE_SCALAR), run->most, run->rule.limit);
    STATE s = {run->rule,
               boxes->labels != NULL,
               run->rule.threshold >= OAR_TINY_THRESHOLD &&
                   oar_route(run->call, "suppress.estimate", true),
               {(LANE_SCALAR *)run->scratch, layout.pool_pitch, count},
               {(LANE_SCALAR *)(run->scratch + layout.kept), layout.kept_pitch, run->kept_count},
               0};
    LANE(fill_pool)(&s, boxes, order, first);

    // The kept boxes that have swept and the boxes that they dropped, both halved at each sweep.
    float sweepers = 0, dropped = 0;
    int64_t tested = 0; // vectors, while the threshold adapts
    while (s.pool.count > 0 && s.kept.count < s.rule.limit) {
        if (oar_nms_is_adapting(&s.rule)) {
            // The tree is built once the tests without it have cost as much.
            if (s.pool.count >= TREE_LEAST &&
                oar_route(run->call, "suppress.tree",
                          tested > TREE_COST_PER_BOX * s.pool.count +
                                       TREE_COST_PER_KEPT * s.kept.count)) {
                LANE(adapt_by_tree)(&s, run->scratch, &layout);
            } else {
                tested += LANE(decide_one)(&s, 0, 0, 0);
                s.pool.data++;
                s.pool.count--;
            }
        } else if (s.swept == s.kept.count) {
            LANE(decide_front)(&s);
        } else if (s.pool.count >= TREE_LEAST && sweepers > 0 &&
                   oar_route(run->call, "suppress.tree",
                             LANE(tree_pays)(&s, 1 + dropped / sweepers))) {
            LANE(decide_by_tree)(&s, run->scratch, &layout);
        } else {
            const int64_t before = s.pool.count;
            const int64_t next = oar_min_i64(s.kept.count - s.swept, SWEEPERS_MOST);
            LANE(sweep)(&s, next);
            sweepers = sweepers / 2 + (float)next;
            dropped = dropped / 2 + (float)(before - s.pool.count);
        }
    }

    int64_t *kept = run->kept;
    for (int64_t k = run->kept_count; k < s.kept.count; k++)
        kept[k] = LANE(number)(LANE(slot)(s.kept, INDEX, k));
    run->kept_count = s.kept.count;
    run->rule.threshold = s.rule.threshold;
}

#undef TABLE
#undef STATE
#undef TREE
