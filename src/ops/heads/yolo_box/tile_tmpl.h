// Decoding a tile. Unless it is sparse, that goes by the vectors of cells in which one passes,
// whose classes are transposed in registers a square at a time.
#define BOX LANE(box)
#define XYWH LANE(xywh)
#define CELLS LANE(passing_cells)
#define YOLO_GRID LANE_ONE(yolo_grid)

typedef struct CELLS {
    LANE_REAL confidence;
    LANE_MASK passes;
    int first, count; // within the tile
} CELLS;

static void LANE(write_boxes)(const oar_yolo_box_job *job, const tile *t, const CELLS *active,
                              int count) {
    const oar_yolo_box_args *args = job->args;
    const oar_dtype dtype = args->x.tensor->dtype;
    const void *x = oar_tensor_data(args->x.tensor);
    void *out = oar_tensor_data(args->boxes.output);
    const int64_t *anchor = args->anchors.integers + 2 * t->anchor;
    const YOLO_GRID grid = LANE(grid_over)(&job->map, t->image, (LANE_SCALAR)args->scale_x_y.real);
    const LANE_REAL zero = LANE(splat)(0);
    for (const CELLS *cells = active; cells < active + count; cells++) {
        LANE_REAL logits[4];
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            logits[k] = LANE(elements)(x, dtype, t->entries + k * job->map.plane + cells->first,
                                       cells->count);
        const BOX box = LANE(decode_yolo_logits)(
            (XYWH){logits[0], logits[1], logits[2], logits[3]},
            LANE(cells_from)(t->first_cell + cells->first, job->map.width, anchor), grid,
            args->clip_bbox.integer);
        const BOX passed = {
            LANE(select)(cells->passes, box.x1, zero), LANE(select)(cells->passes, box.y1, zero),
            LANE(select)(cells->passes, box.x2, zero), LANE(select)(cells->passes, box.y2, zero)};
        LANE(store_rows)(out, dtype, t->row + cells->first, cells->count, passed);
    }
}

// Writes the tile's boxes. Lists the vectors in which a cell passes, and counts them.
static int LANE(decode_boxes)(const oar_yolo_box_job *job, const tile *t, CELLS *active) {
    const oar_yolo_box_args *args = job->args;
    const oar_dtype dtype = args->x.tensor->dtype;
    const LANE_REAL least = LANE(splat)((LANE_SCALAR)args->conf_thresh.real);
    int found = 0;
    for (int i = 0; i < t->cells; i += LANE_COUNT) {
        const int count = LANE(lanes_for)(t->cells - i);
        const LANE_REAL confidence = LANE(confidence_at)(job, t, dtype, i, count);
        const LANE_MASK passes = LANE(le)(least, confidence);
        const uint32_t bits = LANE_BITS(passes) & LANE(first_lanes)(count);
        active[found] = (CELLS){confidence, passes, i, count};
        found += bits != 0;
    }
    if (found * (int64_t)LANE_COUNT < t->cells)
        clear_rows(args->boxes.output, t);
    if (found > 0)
        LANE(write_boxes)(job, t, active, found);
    return found;
}

// `labels` classes from `label` on, for `count` cells.
LANE_FUNCTION void LANE(score_square)(const oar_yolo_box_job *job, const tile *t, oar_dtype dtype,
                                      const CELLS *cells, int count, int64_t label, int labels) {
    const int64_t plane = job->map.plane, classes = job->map.classes;
    const int64_t from = t->entries + (5 + label) * plane + cells->first;
    const int64_t to = (t->row + cells->first) * classes + label;
    const void *in = oar_tensor_data(job->args->x.tensor);
    void *out = oar_tensor_data(job->args->scores.output);
    const LANE_REAL zero = LANE(splat)(0);
    LANE_REAL square[LANE_COUNT];
#pragma GCC unroll 4
    for (int k = 0; k < labels; k++) {
        const LANE_REAL logits = LANE(elements)(in, dtype, from + k * plane, count);
        square[k] = LANE(select)(cells->passes,
                                 cells->confidence * LANE(class_sigmoid)(logits, dtype), zero);
    }
    if (labels <= LANE_COUNT / 4) { // too few to repay a transposition
        const int size = oar_dtype_size(dtype);
        for (int k = 0; k < labels; k++) {
            char scores[VEC_BYTES];
            LANE(store_elements)(scores, dtype, 0, LANE_COUNT, square[k]);
            for (int64_t cell = 0; cell < count; cell++)
                memcpy((char *)out + (to + cell * classes + k) * size, scores + cell * size, size);
        }
        return;
    }
    for (int k = labels; k < LANE_COUNT; k++)
        square[k] = zero;
    LANE(transpose_lanes)(square);
#pragma GCC unroll 4
    for (int cell = 0; cell < count; cell++)
        LANE(store_elements)(out, dtype, to + cell * classes, labels, square[cell]);
}

LANE_FUNCTION void LANE(decode_tile)(const oar_yolo_box_job *job, const tile *t, oar_dtype dtype) {
    if (LANE(decode_if_sparse)(job, t, dtype))
        return;
    CELLS active[OAR_YOLO_BOX_TILE / LANE_COUNT];
    const int found = LANE(decode_boxes)(job, t, active);
    const int64_t classes = job->map.classes;
    if (found * (int64_t)LANE_COUNT < t->cells)
        clear_rows(job->args->scores.output, t);
    // Only a few planes are read at a time, so that hardware prefetching can follow them.
    for (int64_t label = 0; label < classes; label += LANE_COUNT) {
        const int labels = LANE(lanes_for)(classes - label);
        for (int i = 0; i < found; i++) {
            if (active[i].count == LANE_COUNT && labels == LANE_COUNT)
                LANE(score_square)(job, t, dtype, &active[i], LANE_COUNT, label, LANE_COUNT);
            else
                LANE(score_square)(job, t, dtype, &active[i], active[i].count, label, labels);
        }
    }
}

#undef BOX
#undef XYWH
#undef CELLS
#undef YOLO_GRID
