// The NMS engine's sweeps: a few kept boxes against the whole pool.
#define TABLE LANE(table)
#define GROUP LANE(group)
#define STATE LANE(state)

// The lanes that clash with any of the table's boxes.
static __attribute__((noinline)) uint32_t LANE(clashing_exactly)(const STATE *s, int64_t i,
                                                                 TABLE others) {
    const GROUP group = LANE(group_at)(s->pool, i, s->labelled);
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)s->rule.threshold);
    uint32_t lanes = 0;
    for (int64_t k = 0; k < others.count; k++) {
        const GROUP other = LANE(one_at)(others, k, s->labelled);
        lanes |= LANE_BITS(LANE(groups_clash)(&group, &other, threshold, s->rule.variant));
    }
    return lanes;
}

// The same, nearly always without a division. IoU > t where the intersection, less t / (1 + t) of
// the other box's area, exceeds that share of this box's. Only a lane for which rounding, underflow
// or overflow might turn that comparison needs the definition itself.
LANE_FUNCTION uint32_t LANE(clashing)(const STATE *s, TABLE pool, int64_t i, uint32_t lanes,
                                      TABLE others, const LANE_SCALAR *handicaps, LANE_SCALAR share,
                                      oar_iou_variant variant, bool labelled) {
    const GROUP group = LANE(group_at)(pool, i, labelled);
    LANE_REAL best = LANE(splat)(-INFINITY);
    for (int64_t k = 0; k < others.count; k++) {
        const GROUP other = LANE(one_at)(others, k, labelled);
        const LANE_REAL excess = LANE(intersection)(group.box, other.box, variant) - handicaps[k];
        const LANE_REAL better = LANE(max)(excess, best);
        best = labelled ? LANE(select)(LANE(eq)(group.label, other.label), better, best) : better;
    }
    const LANE_REAL bar = group.area * share, doubt = group.area * 0x1p-19F + 0x1p-100F;
    const uint32_t sure =
        LANE_BITS(LANE(lt)(bar + doubt, best) & LANE(lt)(group.area, LANE(splat)(0x1p100F)));
    const uint32_t unsure = LANE_BITS(LANE(le)(bar - doubt, best)) & ~sure & lanes;
    return __builtin_expect(unsure, 0) ? LANE(clashing_exactly)(s, i, others) : sure;
}

LANE_FUNCTION void LANE(sweep_as)(STATE *s, TABLE others, oar_iou_variant variant, bool labelled) {
    const TABLE pool = s->pool;
    const LANE_SCALAR threshold = (LANE_SCALAR)s->rule.threshold,
                      share = threshold / (1 + threshold);
    LANE_SCALAR handicaps[SWEEPERS_MOST];
    for (int64_t k = 0; k < others.count; k += LANE_COUNT)
        LANE(put)(handicaps + k, LANE(at)(LANE(slot)(others, AREA, k)) * share);
    int64_t left = 0;
    for (int64_t i = 0; i < pool.count; i += LANE_COUNT) {
        uint32_t lanes = LANE(first_lanes)(pool.count - i);
        lanes &= !s->estimates ? ~LANE(clashing_exactly)(s, i, others)
                               : ~LANE(clashing)(s, pool, i, lanes, others, handicaps, share,
                                                 variant, labelled);
        LANE(move_lanes)(pool, left, pool, i, lanes, labelled);
        left += __builtin_popcount(lanes);
    }
    s->pool.count = left;
}

// Drops from the pool what clashes with the next `count` kept boxes.
static void LANE(sweep)(STATE *s, int64_t count) {
    const TABLE others = {s->kept.data + s->swept, s->kept.pitch, count};
    s->swept += count;
    // The plain and the gated intersection are one number.
    if (s->rule.variant == OAR_IOU_PIXELS && s->labelled)
        LANE(sweep_as)(s, others, OAR_IOU_PIXELS, true);
    else if (s->rule.variant == OAR_IOU_PIXELS)
        LANE(sweep_as)(s, others, OAR_IOU_PIXELS, false);
    else if (s->labelled)
        LANE(sweep_as)(s, others, OAR_IOU_PLAIN, true);
    else
        LANE(sweep_as)(s, others, OAR_IOU_PLAIN, false);
}

LANE_FUNCTION uint32_t LANE(survivors_as)(const STATE *s, int count, oar_iou_variant variant) {
    const GROUP group = LANE(group_at)(s->pool, 0, s->labelled);
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)s->rule.threshold);
    uint32_t lanes = LANE(first_lanes)(count);
    // No test waits for the one before it, and no branch for any.
    for (int k = 0; k < count - 1; k++) {
        const GROUP other = LANE(one_at)(s->pool, k, s->labelled);
        const uint32_t hit = LANE_BITS(LANE(groups_clash)(&group, &other, threshold, variant));
        lanes &= ~(hit & (~1U << k) & -(lanes >> k & 1));
    }
    return lanes;
}

// Decides on the pool's first vector, which all kept boxes have swept.
static void LANE(decide_front)(STATE *s) {
    const int count = (int)oar_min_i64(s->pool.count, LANE_COUNT);
    const uint32_t lanes = s->rule.variant == OAR_IOU_PLAIN
                               ? LANE(survivors_as)(s, count, OAR_IOU_PLAIN)
                               : LANE(survivors_as)(s, count, s->rule.variant);
    LANE(move_lanes)(s->kept, s->kept.count, s->pool, 0, lanes, s->labelled);
    s->kept.count = oar_min_i64(s->kept.count + __builtin_popcount(lanes), s->rule.limit);
    s->pool.data += count;
    s->pool.count -= count;
}

// While the threshold is still falling, a box cannot be tested before its turn. Keeps the pool's
// box `i`, whose index is in slot `rank`, unless it clashes with a kept one from `first` on.
// Returns the vectors tested.
LANE_FUNCTION int64_t LANE(decide_one)(STATE *s, int64_t i, int64_t rank, int64_t first) {
    const GROUP box = LANE(one_at)(s->pool, i, s->labelled);
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)s->rule.threshold);
    uint32_t hit = 0;
    int64_t k = first;
    for (; k < s->kept.count && !hit; k += LANE_COUNT) {
        const GROUP kept = LANE(group_at)(s->kept, k, s->labelled);
        hit = LANE_BITS(LANE(groups_clash)(&box, &kept, threshold, s->rule.variant)) &
              LANE(first_lanes)(s->kept.count - k);
    }
    if (!hit) {
        LANE(copy_box)(s->kept, s->kept.count++, s->pool, i, rank, s->labelled);
        oar_nms_adapt(&s->rule);
    }
    return (k - first) / LANE_COUNT;
}

#undef TABLE
#undef GROUP
#undef STATE
