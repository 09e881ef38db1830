// Boxes as columns, for the vector code of the suppression operators. See columns.h.
#define BOX LANE(box)
#define XYWH LANE(xywh)

LANE_FUNCTION LANE_REAL LANE(at)(const LANE_SCALAR *from) { return (LANE_REAL)v_load(from); }
LANE_FUNCTION void LANE(put)(LANE_SCALAR *to, LANE_REAL v) { v_store(to, (vu8)v); }

// The bits of the first `count` lanes, or of all. `count` is not negative.
LANE_FUNCTION uint32_t LANE(first_lanes)(int64_t count) {
    return (1U << (count < LANE_COUNT ? count : LANE_COUNT)) - 1;
}

// The lanes that the next vector fills, when `left` items remain.
LANE_FUNCTION int LANE(lanes_for)(int64_t left) {
    return (int)oar_max_i64(0, oar_min_i64(left, LANE_COUNT));
}

// Element `i` of a float dtype that is computed in LANE_SCALAR.
LANE_FUNCTION LANE_SCALAR LANE(element)(const void *data, oar_dtype dtype, int64_t i) {
    if (sizeof(LANE_SCALAR) == 8 || dtype == OAR_F32)
        return ((const LANE_SCALAR *)data)[i];
    const vhalves half = {((const uint16_t *)data)[i]};
    return dtype == OAR_F16 ? v_from_f16(half)[0] : oar_bf16_to_f32(half[0]);
}

// `count` (up to LANE_COUNT) such elements from `i` on. Other lanes are 0.
LANE_FUNCTION LANE_REAL LANE(elements)(const void *data, oar_dtype dtype, int64_t i, int count) {
    if (sizeof(LANE_SCALAR) == 4)
        return (LANE_REAL)v_load_as_f32((const char *)data + i * (dtype == OAR_F32 ? 4 : 2), dtype,
                                        count);
    const LANE_SCALAR *from = (const LANE_SCALAR *)data + i;
    return (LANE_REAL)(count == LANE_COUNT ? v_load(from) : v_load_part(from, count * 8));
}

// `count` (up to LANE_COUNT) boxes of a dense tensor, from box `first` on. Other lanes are 0.
LANE_FUNCTION BOX LANE(load_rows)(const void *data, oar_dtype dtype, int64_t first, int count) {
    LANE_REAL parts[4], x[2], y[2];
    if (count == LANE_COUNT) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            parts[k] = LANE(elements)(data, dtype, 4 * first + k * LANE_COUNT, LANE_COUNT);
    } else {
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            parts[k] = LANE(elements)(data, dtype, 4 * first + k * LANE_COUNT,
                                      LANE(lanes_for)(4 * count - k * LANE_COUNT));
    }
    BOX boxes;
    LANE(unzip)(parts[0], parts[1], &x[0], &y[0]);
    LANE(unzip)(parts[2], parts[3], &x[1], &y[1]);
    LANE(unzip)(x[0], x[1], &boxes.x1, &boxes.x2);
    LANE(unzip)(y[0], y[1], &boxes.y1, &boxes.y2);
    return boxes;
}

// In these the corners are four columns, `pitch` elements apart.
LANE_FUNCTION BOX LANE(boxes_at)(const LANE_SCALAR *x1, int64_t pitch) {
    return (BOX){LANE(at)(x1), LANE(at)(x1 + pitch), LANE(at)(x1 + 2 * pitch),
                 LANE(at)(x1 + 3 * pitch)};
}

// One box in every lane.
LANE_FUNCTION BOX LANE(box_at)(const LANE_SCALAR *x1, int64_t pitch) {
    return (BOX){LANE(splat)(x1[0]), LANE(splat)(x1[pitch]), LANE(splat)(x1[2 * pitch]),
                 LANE(splat)(x1[3 * pitch])};
}

LANE_FUNCTION void LANE(put_boxes)(LANE_SCALAR *x1, int64_t pitch, BOX boxes) {
    LANE(put)(x1, boxes.x1);
    LANE(put)(x1 + pitch, boxes.y1);
    LANE(put)(x1 + 2 * pitch, boxes.x2);
    LANE(put)(x1 + 3 * pitch, boxes.y2);
}

// Whole boxes are lined up first, many at once so that their stores are done when vectors are read.
LANE_FUNCTION void LANE(gather_as)(LANE_SCALAR *x1, int64_t pitch, const char *data,
                                   oar_dtype dtype, int size, int64_t stride, const int64_t *order,
                                   int64_t first, int64_t count) {
    enum { LINED_UP = 64 };
    _Alignas(64) char rows[LINED_UP * 4 * sizeof(LANE_SCALAR)];
    for (int64_t done = 0; done < count; done += LINED_UP) {
        const int64_t block = oar_min_i64(count - done, LINED_UP), at = first + done;
#pragma GCC unroll 4
        for (int64_t i = 0; i < block; i++)
            memcpy(rows + 4 * i * size, data + (order ? order[at + i] : at + i) * stride * size,
                   4 * (size_t)size);
        for (int64_t i = 0; i < block; i += LANE_COUNT) {
            const BOX boxes = LANE(load_rows)(rows, dtype, i, LANE(lanes_for)(block - i));
            LANE(put_boxes)(x1 + done + i, pitch, boxes);
        }
    }
}

// Fills the columns with boxes as oar_nms_offer takes them, and the rest of the last vector with 0.
LANE_FUNCTION void LANE(gather_boxes)(LANE_SCALAR *x1, int64_t pitch, const void *data,
                                      oar_dtype dtype, int64_t stride, const int64_t *order,
                                      int64_t first, int64_t count) {
    if (sizeof(LANE_SCALAR) == 8 || dtype == OAR_F32)
        LANE(gather_as)(x1, pitch, data, OAR_F32, sizeof(LANE_SCALAR), stride, order, first, count);
    else
        LANE(gather_as)(x1, pitch, data, dtype, 2, stride, order, first, count);
}

// 0, 1, 2, ...
LANE_FUNCTION LANE_REAL LANE(lane_numbers)(void) {
    static const LANE_SCALAR numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return LANE(at)(numbers);
}

// The columns and rows of the cells from `first` on in a YOLO map, and the size of their anchor.
LANE_FUNCTION XYWH LANE(cells_from)(int64_t first, int64_t width, const int64_t *anchor) {
    const int64_t row = first / width, column = first % width;
    const LANE_REAL lanes = LANE(lane_numbers)();
    XYWH cells = {(LANE_SCALAR)column + lanes, LANE(splat)((LANE_SCALAR)row),
                  LANE(splat)((LANE_SCALAR)anchor[0]), LANE(splat)((LANE_SCALAR)anchor[1])};
    for (int64_t next_row = width - column; next_row < LANE_COUNT; next_row += width) {
        const LANE_MASK below = LANE(le)(LANE(splat)((LANE_SCALAR)next_row), lanes);
        cells.x = LANE(select)(below, lanes - (LANE_SCALAR)next_row, cells.x);
        cells.y = LANE(select)(below, cells.y + 1, cells.y);
    }
    return cells;
}

#undef BOX
#undef XYWH
