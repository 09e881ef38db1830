// The NMS engine's columns: the pool of undecided boxes, best first, and the kept boxes.
#define BOX LANE(box)
#define TABLE LANE(table)
#define GROUP LANE(group)
#define STATE LANE(state)

typedef struct TABLE {
    LANE_SCALAR *data;
    int64_t pitch, count;
} TABLE;

// A vector of boxes with all that a test needs.
typedef struct GROUP {
    BOX box;
    LANE_REAL area, label;
} GROUP;

typedef struct STATE {
    oar_nms_rule rule;
    bool labelled;
    bool estimates; // sweeps avoid the division
    TABLE pool, kept;
    int64_t swept; // no box in the pool clashes with the first so many kept ones
} STATE;

LANE_FUNCTION LANE_SCALAR *LANE(slot)(TABLE table, int column, int64_t i) {
    return table.data + column * table.pitch + i;
}

LANE_FUNCTION GROUP LANE(group_at)(TABLE table, int64_t i, bool labelled) {
    return (GROUP){LANE(boxes_at)(table.data + i, table.pitch),
                   LANE(at)(LANE(slot)(table, AREA, i)),
                   labelled ? LANE(at)(LANE(slot)(table, LABEL, i)) : LANE(splat)(0)};
}

// Box `i` in every lane.
LANE_FUNCTION GROUP LANE(one_at)(TABLE table, int64_t i, bool labelled) {
    return (GROUP){LANE(box_at)(table.data + i, table.pitch),
                   LANE(splat)(*LANE(slot)(table, AREA, i)),
                   LANE(splat)(labelled ? *LANE(slot)(table, LABEL, i) : 0)};
}

LANE_FUNCTION LANE_MASK LANE(groups_clash)(const GROUP *a, const GROUP *b, LANE_REAL threshold,
                                           oar_iou_variant variant) {
    return LANE(clash)(a->box, a->area, b->box, b->area, threshold, variant) &
           LANE(eq)(a->label, b->label);
}

LANE_FUNCTION void LANE(set_number)(LANE_SCALAR *slot, int64_t number) {
    const int32_t narrow = (int32_t)number;
    memcpy(slot, &narrow, sizeof narrow);
}

LANE_FUNCTION int64_t LANE(number)(const LANE_SCALAR *slot) {
    int32_t number;
    memcpy(&number, slot, sizeof number);
    return number;
}

// A box that can clash with none, such as an inverted one or one with a NaN, gets an infinite area.
// The estimate and the tree then need only that one test to leave it alone.
LANE_FUNCTION LANE_REAL LANE(marked_area)(BOX box, oar_iou_variant variant) {
    const LANE_REAL area = LANE(area)(box, variant), inert = LANE(splat)(INFINITY);
    const LANE_REAL least = LANE(splat)(variant == OAR_IOU_PLAIN ? 0 : -1);
    return LANE(select)(LANE(is_upright)(box) & LANE(lt)(least, area), area, inert);
}

LANE_FUNCTION void LANE(measure_pool)(TABLE pool, oar_iou_variant variant) {
    for (int64_t i = 0; i < pool.count; i += LANE_COUNT) {
        const BOX boxes = LANE(boxes_at)(pool.data + i, pool.pitch);
        LANE(put)(LANE(slot)(pool, AREA, i), LANE(marked_area)(boxes, variant));
    }
}

LANE_FUNCTION void LANE(fill_pool)(const STATE *s, const oar_boxes *boxes, const int64_t *order,
                                   int64_t first) {
    const TABLE pool = s->pool;
    const oar_boxes in = *boxes;
    const oar_dtype dtype = s->rule.dtype;
    LANE(gather_boxes)(pool.data, pool.pitch, in.data, dtype, in.stride, order, first, pool.count);
    for (int64_t i = 0; i < pool.count; i++)
        LANE(set_number)(LANE(slot)(pool, INDEX, i), order ? order[first + i] : first + i);
    // Columns hold floats, and converting would merge labels above 2^24. So label n becomes the
    // n-th float after 1.
    for (int64_t i = 0; s->labelled && i < pool.count; i++) {
        const int32_t label = boxes->labels[order ? order[first + i] : first + i];
        *LANE(slot)(pool, LABEL, i) = oar_f32_from_bits(oar_f32_bits(1) + (uint32_t)label);
    }
    LANE(measure_pool)(pool, s->rule.variant);
}

// Packs the chosen lanes of the vector at `from` to `to`, and writes a whole vector there.
LANE_FUNCTION void LANE(move_lanes)(TABLE target, int64_t to, TABLE source, int64_t from,
                                    uint32_t lanes, bool labelled) {
#pragma GCC unroll 8
    for (int column = 0; column < COLUMNS; column++) {
        if (column == LABEL && !labelled)
            continue;
        const LANE_REAL values = LANE(at)(LANE(slot)(source, column, from));
        LANE(put)(LANE(slot)(target, column, to), LANE(compress)(values, lanes));
    }
}

// The tree reorders every column but INDEX, so a box's index is at its `rank` and not at `from`.
LANE_FUNCTION void LANE(copy_box)(TABLE target, int64_t to, TABLE source, int64_t from,
                                  int64_t rank, bool labelled) {
    for (int column = 0; column < INDEX; column++)
        if (column != LABEL || labelled)
            *LANE(slot)(target, column, to) = *LANE(slot)(source, column, from);
    LANE(set_number)(LANE(slot)(target, INDEX, to), LANE(number)(LANE(slot)(source, INDEX, rank)));
}

#undef BOX
#undef TABLE
#undef GROUP
#undef STATE
