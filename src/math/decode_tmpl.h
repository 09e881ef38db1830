// The formulas of decode.h. `offset` is 1 where corners are pixels that belong to the box, else 0.
#define BOX LANE(box)
#define XYWH LANE(xywh)

// A centre and a size, or the four deltas or variances that go with them.
typedef struct XYWH {
    LANE_REAL x, y, w, h;
} XYWH;

LANE_FUNCTION LANE_REAL LANE(sigmoid)(LANE_REAL x) { return 1 / (1 + LANE(exp)(-x)); }

LANE_FUNCTION XYWH LANE(centre_form)(BOX box, LANE_SCALAR offset) {
    const LANE_REAL w = box.x2 - box.x1 + offset, h = box.y2 - box.y1 + offset;
    const XYWH centred = {box.x1 + w / 2, box.y1 + h / 2, w, h};
    return centred;
}

LANE_FUNCTION BOX LANE(corner_form)(XYWH box, LANE_SCALAR offset) {
    const BOX corners = {box.x - box.w / 2, box.y - box.h / 2, box.x + box.w / 2 - offset,
                         box.y + box.h / 2 - offset};
    return corners;
}

// `max_log_growth` may be infinite.
LANE_FUNCTION BOX LANE(decode_deltas)(BOX anchor, XYWH delta, XYWH variance, LANE_SCALAR offset,
                                      LANE_SCALAR max_log_growth) {
    const XYWH from = LANE(centre_form)(anchor, offset);
    const LANE_REAL most = LANE(splat)(max_log_growth);
    const XYWH to = {variance.x * delta.x * from.w + from.x, variance.y * delta.y * from.h + from.y,
                     LANE(exp)(LANE(min)(most, variance.w * delta.w)) * from.w,
                     LANE(exp)(LANE(min)(most, variance.h * delta.h)) * from.h};
    return LANE(corner_form)(to, offset);
}

// Into [0, bound], the upper bound first. NaN stays.
LANE_FUNCTION LANE_REAL LANE(clamp_corner)(LANE_REAL corner, LANE_REAL bound) {
    return LANE(max)(LANE(splat)(0), LANE(min)(bound, corner));
}

LANE_FUNCTION BOX LANE(clamp_box)(BOX box, LANE_SCALAR right, LANE_SCALAR bottom) {
    const LANE_REAL x = LANE(splat)(right), y = LANE(splat)(bottom);
    const BOX clamped = {LANE(clamp_corner)(box.x1, x), LANE(clamp_corner)(box.y1, y),
                         LANE(clamp_corner)(box.x2, x), LANE(clamp_corner)(box.y2, y)};
    return clamped;
}

// Whether a clamped proposal stays: no side is below max(min_size, 1) and, with an offset, the
// centre is in the image. One with a NaN does not.
LANE_FUNCTION LANE_MASK LANE(proposal_fits)(BOX box, LANE_SCALAR offset, LANE_SCALAR min_size,
                                            LANE_SCALAR image_width, LANE_SCALAR image_height) {
    const XYWH centred = LANE(centre_form)(box, offset);
    const LANE_REAL least = LANE(splat)(min_size > 1 ? min_size : 1);
    const LANE_MASK large = LANE(le)(least, centred.w) & LANE(le)(least, centred.h);
    if (offset == 0)
        return large;
    return large & LANE(le)(centred.x, LANE(splat)(image_width)) &
           LANE(le)(centred.y, LANE(splat)(image_height));
}

// `cell` is activated: the centre by the sigmoid, the size by exp. Clipping only raises x1 and y1
// and lowers x2 and y2, and turns NaN into the bound.
LANE_FUNCTION BOX LANE(decode_yolo_cell)(XYWH cell, LANE_REAL column, LANE_REAL row,
                                         LANE_REAL anchor_width, LANE_REAL anchor_height,
                                         LANE_ONE(yolo_grid) grid, bool clip) {
    const XYWH centred = {(column + cell.x * grid.scale + grid.bias) * grid.step_x,
                          (row + cell.y * grid.scale + grid.bias) * grid.step_y,
                          cell.w * anchor_width * grid.gain_x,
                          cell.h * anchor_height * grid.gain_y};
    const BOX box = LANE(corner_form)(centred, 0);
    if (!clip)
        return box;
    const BOX clipped = {LANE(max)(box.x1, LANE(splat)(0)), LANE(max)(box.y1, LANE(splat)(0)),
                         LANE(min)(box.x2, LANE(splat)(grid.right)),
                         LANE(min)(box.y2, LANE(splat)(grid.bottom))};
    return clipped;
}

#undef BOX
#undef XYWH
