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

// The same for the given `lanes`, nearly always without a division. For an intersection I of boxes
// with areas A and B, and with share = t / (1 + t):
//
//     I / (A + B - I) > t   exactly where   I - share * B > share * A
//
// So a lane clashes with some other box if the greatest left side exceeds its own right side.
// `other_shares` holds share * B for each of the others.
LANE_FUNCTION uint32_t LANE(clashing)(const STATE *s, TABLE pool, int64_t i, uint32_t lanes,
                                      TABLE others, const LANE_SCALAR *other_shares,
                                      LANE_SCALAR share, oar_iou_variant variant, bool labelled) {
    const GROUP group = LANE(group_at)(pool, i, labelled);
    LANE_REAL left = LANE(splat)(-INFINITY);
    for (int64_t k = 0; k < others.count; k++) {
        const GROUP other = LANE(one_at)(others, k, labelled);
        const LANE_REAL common = LANE(intersection)(group.box, other.box, variant);
        const LANE_REAL greater = LANE(max)(common - other_shares[k], left);
        left = labelled ? LANE(select)(LANE(eq)(group.label, other.label), greater, left) : greater;
    }
    // Where rounding, underflow or overflow might turn the comparison, the definition decides.
    const LANE_REAL right = group.area * share;
    const LANE_REAL error = group.area * OAR_ESTIMATE_ERROR + OAR_TINY_AREA;
    const LANE_MASK moderate = LANE(lt)(group.area, LANE(splat)(1 / OAR_TINY_AREA));
    const uint32_t surely = LANE_BITS(LANE(lt)(right + error, left) & moderate);
    const uint32_t possibly = LANE_BITS(LANE(le)(right - error, left)) & lanes;
    return __builtin_expect(possibly & ~surely, 0) ? LANE(clashing_exactly)(s, i, others) : surely;
}

// Functions named `_as` are inlined with constant last arguments, which leaves loops without tests.
LANE_FUNCTION void LANE(sweep_as)(STATE *s, TABLE others, oar_iou_variant variant, bool labelled) {
    const TABLE pool = s->pool;
    const LANE_SCALAR threshold = (LANE_SCALAR)s->rule.threshold,
                      share = threshold / (1 + threshold);
    LANE_SCALAR other_shares[SWEEPERS_MOST];
    for (int64_t k = 0; k < others.count; k += LANE_COUNT)
        LANE(put)(other_shares + k, LANE(at)(LANE(slot)(others, AREA, k)) * share);
    int64_t staying = 0;
    for (int64_t i = 0; i < pool.count; i += LANE_COUNT) {
        uint32_t lanes = LANE(first_lanes)(pool.count - i);
        lanes &= !s->estimates ? ~LANE(clashing_exactly)(s, i, others)
                               : ~LANE(clashing)(s, pool, i, lanes, others, other_shares, share,
                                                 variant, labelled);
        LANE(move_lanes)(pool, staying, pool, i, lanes, labelled);
        staying += __builtin_popcount(lanes);
    }
    s->pool.count = staying;
}

// Drops from the pool what clashes with the next `count` kept boxes.
static void LANE(sweep)(STATE *s, int64_t count) {
    const TABLE others = {s->kept.data + s->swept, s->kept.pitch, count};
    s->swept += count;
    // The gated variant has the plain one's intersection, and its areas are already in the pool.
    if (s->rule.variant == OAR_IOU_PIXELS && s->labelled)
        LANE(sweep_as)(s, others, OAR_IOU_PIXELS, true);
    else if (s->rule.variant == OAR_IOU_PIXELS)
        LANE(sweep_as)(s, others, OAR_IOU_PIXELS, false);
    else if (s->labelled)
        LANE(sweep_as)(s, others, OAR_IOU_PLAIN, true);
    else
        LANE(sweep_as)(s, others, OAR_IOU_PLAIN, false);
}

// Greedy NMS among the pool's first `count` boxes, at most a vector. Gives a bit for each kept one.
LANE_FUNCTION uint32_t LANE(survivors_as)(const STATE *s, int count, oar_iou_variant variant) {
    const GROUP group = LANE(group_at)(s->pool, 0, s->labelled);
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)s->rule.threshold);
    uint32_t lanes = LANE(first_lanes)(count);
    // Box k is tested even if it was dropped, as a branch on that would be mispredicted.
    for (int k = 0; k < count - 1; k++) {
        const GROUP other = LANE(one_at)(s->pool, k, s->labelled);
        const uint32_t hit = LANE_BITS(LANE(groups_clash)(&group, &other, threshold, variant));
        const uint32_t after_k = ~0U << (k + 1), all_if_kept = 0U - (lanes >> k & 1);
        lanes &= ~(hit & after_k & all_if_kept);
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
