// Decoding a tile in which few cells pass. Their entries are packed into whole vectors.
#define BOX LANE(box)
#define XYWH LANE(xywh)
#define YOLO_GRID LANE_ONE(yolo_grid)

// The confidences of `count` cells of the tile from `first` on.
LANE_FUNCTION LANE_REAL LANE(confidence_at)(const oar_yolo_box_job *job, const tile *t,
                                            oar_dtype dtype, int first, int count) {
    const void *x = oar_tensor_data(job->args->x.tensor);
    const LANE_SCALAR factor = (LANE_SCALAR)oar_yolo_iou_factor(job->args);
    const int64_t ious = oar_yolo_iou_at(&job->map, t->image, t->anchor) + t->first_cell;
    const LANE_REAL objectness =
        LANE(elements)(x, dtype, t->entries + 4 * job->map.plane + first, count);
    const LANE_REAL iou = factor == 0 ? objectness : LANE(elements)(x, dtype, ious + first, count);
    return LANE(confidence)(objectness, iou, factor);
}

// Lists the tile's cells that may pass, and counts them, until they are more than `most`.
LANE_FUNCTION int LANE(list_cells)(const oar_yolo_box_job *job, const tile *t, oar_dtype dtype,
                                   int most, int32_t *cells) {
    const void *x = oar_tensor_data(job->args->x.tensor);
    const bool by_logits = oar_yolo_iou_factor(job->args) == 0;
    const LANE_REAL least =
        LANE(splat)(by_logits ? job->floor : (LANE_SCALAR)job->args->conf_thresh.real);
    const int64_t objectness = t->entries + 4 * job->map.plane, end = t->cells;
    int found = 0;
    for (int i = 0; i < end && found <= most; i += LANE_COUNT) {
        const int count = LANE(lanes_for)(end - i);
        const LANE_REAL values = by_logits ? LANE(elements)(x, dtype, objectness + i, count)
                                           : LANE(confidence_at)(job, t, dtype, i, count);
        const uint32_t bits = LANE_BITS(LANE(le)(least, values)) & LANE(first_lanes)(count);
        v_store(cells + found, (vu8)v_compress_f32((vf32)(v_iota_i32() + i), bits));
        found += __builtin_popcount(bits);
    }
    return found;
}

// Writes the boxes of the listed cells, and gives their confidences. Returns how many do pass,
// which are moved to the front.
LANE_FUNCTION int LANE(decode_listed)(const oar_yolo_box_job *job, const tile *t, oar_dtype dtype,
                                      int32_t *cells, int count, LANE_SCALAR *confidences) {
    enum { OBJECTNESS = 4, IOU, ENTRIES, ROOM = (SPARSE_MOST + 15) / 16 * 16 };
    const oar_yolo_box_args *args = job->args;
    const int64_t size = oar_dtype_size(dtype), plane = job->map.plane, width = job->map.width;
    const LANE_SCALAR factor = (LANE_SCALAR)oar_yolo_iou_factor(args);
    const int64_t ious =
        factor == 0 ? t->entries : oar_yolo_iou_at(&job->map, t->image, t->anchor) + t->first_cell;
    const char *x = oar_tensor_data(args->x.tensor);
    _Alignas(64) char entries[ENTRIES][ROOM * sizeof(LANE_SCALAR)],
        rows[4 * ROOM * sizeof(LANE_SCALAR)];
    _Alignas(64) LANE_SCALAR columns[ROOM], lines[ROOM];
    const int padded = (int)oar_round_up(count, LANE_COUNT),
              last = (count - 1) / LANE_COUNT * LANE_COUNT;
    for (int k = 0; k < ENTRIES; k++)
        memset(entries[k] + last * size, 0, LANE_COUNT * (size_t)size);
    LANE(put)(columns + last, LANE(splat)(0));
    LANE(put)(lines + last, LANE(splat)(0));
    for (int i = 0; i < count; i++) {
#pragma GCC unroll 6
        for (int k = 0; k < ENTRIES; k++)
            memcpy(entries[k] + i * size,
                   x + ((k == IOU ? ious : t->entries + k * plane) + cells[i]) * size,
                   (size_t)size);
        const int64_t line = (t->first_cell + cells[i]) / width;
        columns[i] = (LANE_SCALAR)(t->first_cell + cells[i] - line * width);
        lines[i] = (LANE_SCALAR)line;
    }

    const int64_t *anchor = args->anchors.integers + 2 * t->anchor;
    const YOLO_GRID grid = LANE(grid_over)(&job->map, t->image, (LANE_SCALAR)args->scale_x_y.real);
    for (int i = 0; i < padded; i += LANE_COUNT) {
        LANE_REAL v[ENTRIES];
#pragma GCC unroll 6
        for (int k = 0; k < ENTRIES; k++)
            v[k] = LANE(elements)(entries[k], dtype, i, LANE_COUNT);
        const XYWH sites = {LANE(at)(columns + i), LANE(at)(lines + i),
                            LANE(splat)((LANE_SCALAR)anchor[0]),
                            LANE(splat)((LANE_SCALAR)anchor[1])};
        LANE(put)(confidences + i, LANE(confidence)(v[OBJECTNESS], v[IOU], factor));
        LANE(store_rows)
        (rows, dtype, i, LANE_COUNT,
         LANE(decode_yolo_logits)((XYWH){v[0], v[1], v[2], v[3]}, sites, grid,
                                  args->clip_bbox.integer));
    }

    char *out = (char *)oar_tensor_data(args->boxes.output) + t->row * 4 * size;
    const LANE_SCALAR least = (LANE_SCALAR)args->conf_thresh.real;
    int passing = 0;
    for (int i = 0; i < count; i++) {
        if (!(confidences[i] >= least))
            continue;
        memcpy(out + 4 * size * cells[i], rows + 4 * size * i, 4 * (size_t)size);
        confidences[passing] = confidences[i];
        cells[passing++] = cells[i];
    }
    return passing;
}

// Many logits are gathered before any is used, so that their reads overlap.
LANE_FUNCTION void LANE(score_listed)(const oar_yolo_box_job *job, const tile *t, oar_dtype dtype,
                                      const int32_t *cells, int count,
                                      const LANE_SCALAR *confidences) {
    enum { GATHERED = SPARSE_MOST * 16 };
    const int64_t plane = job->map.plane, classes = job->map.classes, size = oar_dtype_size(dtype);
    const int64_t step = GATHERED / count / LANE_COUNT * LANE_COUNT, row = t->row;
    void *out = oar_tensor_data(job->args->scores.output);
    _Alignas(64) char logits[GATHERED * sizeof(LANE_SCALAR)];
    for (int64_t first = 0; first < classes; first += step) {
        const int64_t labels = oar_min_i64(classes - first, step);
        const char *in = (char *)oar_tensor_data(job->args->x.tensor) +
                         (t->entries + (5 + first) * plane) * size;
        for (int i = 0; i < count; i++) {
            const char *cell = in + cells[i] * size;
#pragma GCC unroll 4
            for (int64_t k = 0; k < labels; k++)
                memcpy(logits + (i * step + k) * size, cell + k * plane * size, (size_t)size);
        }
        for (int i = 0; i < count; i++) {
            for (int64_t k = 0; k < labels; k += LANE_COUNT) {
                const int lanes = LANE(lanes_for)(labels - k);
                const LANE_REAL own = LANE(elements)(logits, dtype, i * step + k, lanes);
                LANE(store_elements)
                (out, dtype, (row + cells[i]) * classes + first + k, lanes,
                 confidences[i] * LANE(class_sigmoid)(own, dtype));
            }
        }
    }
}

// False, with nothing written, unless the tile is sparse.
LANE_FUNCTION bool LANE(decode_if_sparse)(const oar_yolo_box_job *job, const tile *t,
                                          oar_dtype dtype) {
    int32_t cells[SPARSE_MOST + LANES32];
    LANE_SCALAR confidences[SPARSE_MOST + LANE_COUNT];
    const int most = (int)t->cells / SPARSE_SHARE;
    int count = LANE(list_cells)(job, t, dtype, most, cells);
    if (count > most)
        return false;
    clear_rows(job->args->boxes.output, t);
    if (count > 0)
        count = LANE(decode_listed)(job, t, dtype, cells, count, confidences);
    clear_rows(job->args->scores.output, t);
    if (count > 0)
        LANE(score_listed)(job, t, dtype, cells, count, confidences);
    return true;
}

#undef BOX
#undef XYWH
#undef YOLO_GRID
