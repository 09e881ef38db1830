// A number whose whole part is the slot of `x` in a histogram.
LANE_FUNCTION LANE_REAL LANE(place)(LANE_REAL x, const oar_edges *e) {
    const LANE_SCALAR bins = (LANE_SCALAR)e->bins;
    const LANE_REAL along =
        (x * (LANE_SCALAR)e->scale - (LANE_SCALAR)e->origin) * bins / (LANE_SCALAR)e->width;
    const LANE_MASK inside = LANE(le)(LANE(splat)((LANE_SCALAR)e->low), x) &
                             LANE(le)(x, LANE(splat)((LANE_SCALAR)e->high));
    // The compiler may read `x` anew for each use, so `inside` proves nothing about `along`.
    const LANE_REAL bin = LANE(min)(LANE(max)(along, LANE(splat)(0)), LANE(splat)(bins - 1));
    return LANE(select)(inside, bin, LANE(splat)(bins));
}
