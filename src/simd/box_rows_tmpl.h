// See rows.h. `dtype` is computed in LANE_SCALAR, and `count` is at most LANE_COUNT.
#define BOX LANE(box)

LANE_FUNCTION void LANE(store_elements)(void *data, oar_dtype dtype, int64_t i, int count,
                                        LANE_REAL v) {
    if (sizeof(LANE_SCALAR) == 4)
        v_store_from_f32((char *)data + i * (dtype == OAR_F32 ? 4 : 2), dtype, count, (vf32)v);
    else if (count == LANE_COUNT)
        LANE(put)((LANE_SCALAR *)data + i, v);
    else
        v_store_part((LANE_SCALAR *)data + i, count * 8, (vu8)v);
}

LANE_FUNCTION void LANE(store_rows)(void *data, oar_dtype dtype, int64_t first, int count,
                                    BOX boxes) {
    LANE_REAL parts[4], x[2], y[2];
    LANE(zip)(boxes.x1, boxes.x2, &x[0], &x[1]);
    LANE(zip)(boxes.y1, boxes.y2, &y[0], &y[1]);
    LANE(zip)(x[0], y[0], &parts[0], &parts[1]);
    LANE(zip)(x[1], y[1], &parts[2], &parts[3]);
    if (count == LANE_COUNT) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            LANE(store_elements)(data, dtype, 4 * first + k * LANE_COUNT, LANE_COUNT, parts[k]);
        return;
    }
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        const int lanes = LANE(lanes_for)(4 * count - k * LANE_COUNT);
        LANE(store_elements)(data, dtype, 4 * first + k * LANE_COUNT, lanes, parts[k]);
    }
}

// Four attribute values in every lane.
LANE_FUNCTION BOX LANE(splat_four)(const double *values) {
    return (BOX){LANE(splat)((LANE_SCALAR)values[0]), LANE(splat)((LANE_SCALAR)values[1]),
                 LANE(splat)((LANE_SCALAR)values[2]), LANE(splat)((LANE_SCALAR)values[3])};
}

#undef BOX
