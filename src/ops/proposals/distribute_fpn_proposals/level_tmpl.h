// Once for f32 and once for f64, on scalars and on vectors.

// How far above the lowest level a box goes. An inverted box has the area 0; NaN reaches no
// threshold.
LANE_FUNCTION LANE_REAL LANE(fpn_level)(const oar_fpn_levels *levels, LANE_REAL width,
                                        LANE_REAL height) {
    const LANE_REAL zero = LANE(splat)(0), offset = LANE(splat)((LANE_SCALAR)levels->pixel_offset);
    const LANE_REAL area = LANE(select)(LANE(lt)(width, zero) | LANE(lt)(height, zero), zero,
                                        (width + offset) * (height + offset));
    LANE_REAL level = zero;
    for (int32_t i = 0; i < levels->count - 1; i++)
        level = LANE(select)(LANE(le)(LANE(splat)((LANE_SCALAR)levels->thresholds[i]), area),
                             level + 1, level);
    return level;
}
