// x + x * 0 is NaN unless x is finite, and min and max pass over a first operand that is NaN.
LANE_FUNCTION void LANE(widen_extent)(const LANE_SCALAR *elements, int64_t count, oar_extent *e) {
    enum { CHAINS = 2 };
    LANE_REAL low[CHAINS], high[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        low[chain] = LANE(splat)((LANE_SCALAR)e->low),
        high[chain] = LANE(splat)((LANE_SCALAR)e->high);
    int64_t i = 0;
    while (i + CHAINS * LANE_COUNT <= count) {
        for (int chain = 0; chain < CHAINS; chain++, i += LANE_COUNT) {
            const LANE_REAL x = (LANE_REAL)v_load(elements + i), finite = x + x * 0;
            low[chain] = LANE(min)(finite, low[chain]);
            high[chain] = LANE(max)(finite, high[chain]);
        }
    }
    for (; i < count; i++) {
        const LANE_REAL finite = LANE(splat)(elements[i] + elements[i] * 0);
        low[0] = LANE(min)(finite, low[0]);
        high[0] = LANE(max)(finite, high[0]);
    }
    const LANE_REAL lows = LANE(min)(low[0], low[1]), highs = LANE(max)(high[0], high[1]);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        e->low = oar_min_f64(lows[lane], e->low);
        e->high = oar_max_f64(highs[lane], e->high);
    }
}
