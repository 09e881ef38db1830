// The formulas of iou.h. Each is symmetric in its two boxes. Pass a constant variant in hot loops.
#define BOX LANE(box)

typedef struct BOX {
    LANE_REAL x1, y1, x2, y2;
} BOX;

// Meaningless for an inverted box, which intersects nothing.
LANE_FUNCTION LANE_REAL LANE(area)(BOX box, oar_iou_variant variant) {
    const LANE_REAL width = box.x2 - box.x1, height = box.y2 - box.y1;
    return variant == OAR_IOU_PIXELS ? (width + 1) * (height + 1) : width * height;
}

// Inverted unless the boxes touch.
LANE_FUNCTION BOX LANE(common_box)(BOX a, BOX b) {
    const BOX common = {LANE(max)(a.x1, b.x1), LANE(max)(a.y1, b.y1), LANE(min)(a.x2, b.x2),
                        LANE(min)(a.y2, b.y2)};
    return common;
}

LANE_FUNCTION LANE_MASK LANE(is_upright)(BOX box) {
    return LANE(le)(box.x1, box.x2) & LANE(le)(box.y1, box.y2);
}

LANE_FUNCTION LANE_REAL LANE(intersection)(BOX a, BOX b, oar_iou_variant variant) {
    const LANE_REAL zero = LANE(splat)(0);
    const BOX common = LANE(common_box)(a, b);
    if (variant == OAR_IOU_PLAIN)
        return LANE(max)(common.x2 - common.x1, zero) * LANE(max)(common.y2 - common.y1, zero);
    return LANE(select)(LANE(is_upright)(common), LANE(area)(common, variant), zero);
}

// NaN where 0 / 0 or a coordinate that is not finite makes it so.
LANE_FUNCTION LANE_REAL LANE(iou)(BOX a, LANE_REAL area_a, BOX b, LANE_REAL area_b,
                                  oar_iou_variant variant) {
    const LANE_REAL shared = LANE(intersection)(a, b, variant);
    const LANE_REAL ratio = shared / (area_a + area_b - shared);
    if (variant == OAR_IOU_PLAIN)
        return ratio;
    return LANE(select)(LANE(is_upright)(LANE(common_box)(a, b)), ratio, LANE(splat)(0));
}

// Whether greedy NMS lets only one of two boxes stay, at a threshold of 0 or more. Under
// OAR_IOU_GATED two touching boxes without area count as identical.
//
// So boxes that do not touch never clash, nothing clashes at a threshold of 1, and a box that is
// inverted or whose area is not finite clashes with none.
LANE_FUNCTION LANE_MASK LANE(clash)(BOX a, LANE_REAL area_a, BOX b, LANE_REAL area_b,
                                    LANE_REAL threshold, oar_iou_variant variant) {
    const LANE_REAL shared = LANE(intersection)(a, b, variant), sum = area_a + area_b;
    const LANE_MASK over = LANE(lt)(threshold, shared / (sum - shared));
    if (variant != OAR_IOU_GATED)
        return over;
    return over | (LANE(is_upright)(LANE(common_box)(a, b)) & LANE(eq)(sum, LANE(splat)(0)) &
                   LANE(lt)(threshold, LANE(splat)(1)));
}

// Matrix NMS: what a better box, which a still better one overlaps by at most `its_worst`, does to
// a box that it overlaps by `iou`. The least penalty counts, and NaN does not.
LANE_FUNCTION LANE_REAL LANE(penalty)(LANE_REAL iou, LANE_REAL its_worst, bool gaussian) {
    return gaussian ? its_worst * its_worst - iou * iou : (1 - iou) / (1 - its_worst);
}

// The factor for a score, given the least of its penalties and of 0 (Gaussian) or 1 (linear).
LANE_FUNCTION LANE_REAL LANE(decay)(LANE_REAL penalty, bool gaussian, LANE_SCALAR sigma) {
    return gaussian ? LANE(exp)(penalty * sigma) : penalty;
}

#undef BOX
