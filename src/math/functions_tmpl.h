// The functions that elementwise formulas are built from. Each gives NaN for NaN.

LANE_FUNCTION LANE_REAL LANE(at_least)(LANE_REAL x, LANE_SCALAR least) {
    return LANE(max)(LANE(splat)(least), x);
}

LANE_FUNCTION LANE_REAL LANE(at_most)(LANE_REAL x, LANE_SCALAR most) {
    return LANE(min)(LANE(splat)(most), x);
}
