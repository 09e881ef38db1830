// The softmax and the box codings, for one cell or a vector of them.
#define BOX LANE(box)
#define XYWH LANE(xywh)
#define SITE LANE(site)

// Where a cell is.
typedef struct SITE {
    LANE_REAL column, row, stride, anchor_width, anchor_height;
} SITE;

// exp(value - top), but 0 where that is tiny: subnormal numbers would slow a CPU many times over.
LANE_FUNCTION LANE_REAL LANE(softmax_term)(LANE_REAL value, LANE_REAL top) {
    const LANE_REAL lead = value - top, least = LANE(splat)(-64);
    return LANE(select)(LANE(lt)(lead, least), LANE(splat)(0), LANE(exp)(LANE(max)(least, lead)));
}

// The mean of 0, 1, 2, ... weighted by the softmax of `logits`.
LANE_FUNCTION LANE_REAL LANE(mean_bin)(const LANE_REAL *logits, int bins) {
    LANE_REAL top = logits[0], total = LANE(splat)(0), moment = total;
    for (int bin = 1; bin < bins; bin++)
        top = LANE(max)(logits[bin], top);
    for (int bin = 0; bin < bins; bin++) {
        const LANE_REAL weight = LANE(softmax_term)(logits[bin], top);
        total += weight;
        moment += weight * (LANE_SCALAR)bin;
    }
    return moment / total;
}

LANE_FUNCTION LANE_REAL LANE(anchor_shift)(const oar_box_rule *rule, LANE_REAL value) {
    const LANE_SCALAR scale = rule->scale_xy;
    return (rule->activated ? value : LANE(sigmoid)(value)) * scale - (scale - 1) / 2;
}

LANE_FUNCTION LANE_REAL LANE(anchor_growth)(const oar_box_rule *rule, LANE_REAL value) {
    if (rule->coding == OAR_BOX_ANCHOR_EXP)
        return rule->activated ? value : LANE(exp)(value);
    const LANE_REAL root = 2 * (rule->activated ? value : LANE(sigmoid)(value));
    return root * root;
}

LANE_FUNCTION XYWH LANE(decode_centre)(const oar_box_rule *rule, const LANE_REAL *v, SITE at) {
    if (rule->coding == OAR_BOX_CENTRE) {
        const XYWH given = {v[0], v[1], v[2], v[3]};
        return given;
    }
    if (rule->coding == OAR_BOX_GRID_EXP) {
        const XYWH on_grid = {(v[0] + at.column) * at.stride, (v[1] + at.row) * at.stride,
                              LANE(exp)(v[2]) * at.stride, LANE(exp)(v[3]) * at.stride};
        return on_grid;
    }
    const XYWH anchored = {(LANE(anchor_shift)(rule, v[0]) + at.column) * at.stride,
                           (LANE(anchor_shift)(rule, v[1]) + at.row) * at.stride,
                           LANE(anchor_growth)(rule, v[2]) * at.anchor_width,
                           LANE(anchor_growth)(rule, v[3]) * at.anchor_height};
    return anchored;
}

LANE_FUNCTION BOX LANE(decode_box)(const oar_box_rule *rule, const LANE_REAL *v, SITE at) {
    if (rule->coding == OAR_BOX_DISTANCES) {
        const LANE_REAL x = at.column + (LANE_SCALAR)rule->cell_offset,
                        y = at.row + (LANE_SCALAR)rule->cell_offset;
        const BOX around = {(x - v[0]) * at.stride, (y - v[1]) * at.stride, (x + v[2]) * at.stride,
                            (y + v[3]) * at.stride};
        return around;
    }
    BOX box = {v[0], v[1], v[2], v[3]};
    if (rule->coding != OAR_BOX_CORNERS)
        box = LANE(corner_form)(LANE(decode_centre)(rule, v, at), 0);
    const LANE_SCALAR unit_x = rule->unit_x, unit_y = rule->unit_y;
    const BOX scaled = {box.x1 * unit_x, box.y1 * unit_y, box.x2 * unit_x, box.y2 * unit_y};
    return scaled;
}

#undef BOX
#undef XYWH
#undef SITE
