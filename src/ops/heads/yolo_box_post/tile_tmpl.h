// Finding a tile's candidates. Only vectors of cells that hold one are read beyond the objectness.
#define BOX LANE(box)
#define XYWH LANE(xywh)
#define CELLS LANE(cells)
#define YOLO_GRID LANE_ONE(yolo_grid)

typedef struct CELLS {
    LANE_REAL objectness, best, label;
    int first, count; // within the tile
    uint32_t passing;
} CELLS;

LANE_FUNCTION LANE_SCALAR LANE(image_extent)(const oar_yolo_box_post_args *args, int64_t i) {
    const oar_tensor *shape = args->image_shape.tensor, *scale = args->image_scale.tensor;
    return (LANE_SCALAR)oar_load_f64(oar_tensor_data(shape), shape->dtype, i) /
           (LANE_SCALAR)oar_load_f64(oar_tensor_data(scale), scale->dtype, i);
}

// Class by class, so that the reads of one plane are near each other and independent.
LANE_FUNCTION void LANE(classify)(CELLS *active, int count, const void *data, oar_dtype dtype,
                                  int64_t first, int64_t plane, int64_t classes) {
    for (int64_t label = 0; label < classes; label++, first += plane) {
        const LANE_REAL number = LANE(splat)((LANE_SCALAR)label);
        for (CELLS *cells = active; cells < active + count; cells++) {
            const LANE_REAL product =
                LANE(elements)(data, dtype, first + cells->first, cells->count) * cells->objectness;
            cells->label = LANE(select)(LANE(lt)(cells->best, product), number, cells->label);
            cells->best = LANE(max)(product, cells->best);
        }
    }
}

// `first` is the element of the tile's first centre.
LANE_FUNCTION BOX LANE(decode_cells)(const oar_yolo_box_post_args *args, const oar_yolo_tile *tile,
                                     const CELLS *cells, int64_t first, YOLO_GRID grid) {
    const oar_tensor *map = oar_yolo_post_level(args, tile->level).boxes;
    const int64_t *anchor = oar_yolo_post_level(args, tile->level).anchors + 2 * tile->anchor;
    const int64_t width = map->shape[3], plane = map->shape[2] * width;
    LANE_REAL entries[4];
    for (int k = 0; k < 4; k++)
        entries[k] = LANE(elements)(oar_tensor_data(map), map->dtype,
                                    first + k * plane + cells->first, cells->count);
    const XYWH at = LANE(cells_from)(tile->first + cells->first, width, anchor);
    return LANE(decode_yolo_cell)((XYWH){entries[0], entries[1], entries[2], entries[3]}, at.x,
                                  at.y, at.w, at.h, grid, args->clip_bbox.integer);
}

static int64_t LANE(find_candidates)(const oar_yolo_box_post_args *args, int64_t image,
                                     const oar_yolo_tile *tile, const oar_yolo_candidates *to,
                                     int64_t first_slot) {
    const oar_tensor *map = oar_yolo_post_level(args, tile->level).boxes;
    const void *data = oar_tensor_data(map);
    const int64_t plane = map->shape[2] * map->shape[3], classes = args->class_num.integer;
    const int64_t first =
        (image * map->shape[1] + tile->anchor * (5 + classes)) * plane + tile->first;
    const LANE_REAL least = LANE(splat)((LANE_SCALAR)args->conf_thresh.real);
    CELLS active[OAR_YOLO_TILE / LANE_COUNT];
    int count = 0;
    for (int i = 0; i < tile->count; i += LANE_COUNT) {
        const int lanes = (int)oar_min_i64(tile->count - i, LANE_COUNT);
        const LANE_REAL objectness = LANE(elements)(data, map->dtype, first + 4 * plane + i, lanes);
        const uint32_t passing = LANE_BITS(LANE(le)(least, objectness)) & LANE(first_lanes)(lanes);
        active[count] = (CELLS){objectness, LANE(splat)(0), LANE(splat)(-1), i, lanes, passing};
        count += passing != 0;
    }
    if (count == 0)
        return 0;
    LANE(classify)(active, count, data, map->dtype, first + 5 * plane, plane, classes);

    const YOLO_GRID grid = LANE_ONE(yolo_grid_of)(
        LANE(image_extent)(args, 2 * image + 1), LANE(image_extent)(args, 2 * image), map->shape[3],
        map->shape[2], oar_yolo_post_level(args, tile->level).downsample_ratio,
        (LANE_SCALAR)args->scale_x_y.real);
    int64_t slot = first_slot;
    for (const CELLS *cells = active; cells < active + count; cells++) {
        const BOX boxes = LANE(decode_cells)(args, tile, cells, first, grid);
        for (uint32_t lanes = cells->passing; lanes; lanes &= lanes - 1, slot++) {
            const int lane = __builtin_ctz(lanes);
            const LANE_SCALAR box[] = {boxes.x1[lane], boxes.y1[lane], boxes.x2[lane],
                                       boxes.y2[lane]};
            memcpy((LANE_SCALAR *)to->boxes + 4 * slot, box, sizeof box);
            ((LANE_SCALAR *)to->scores)[slot] =
                cells->label[lane] < 0 ? cells->objectness[lane] : cells->best[lane];
            ((LANE_SCALAR *)to->objectness)[slot] = cells->objectness[lane];
            to->labels[slot] = (int32_t)cells->label[lane];
        }
    }
    return slot - first_slot;
}

#undef BOX
#undef XYWH
#undef CELLS
#undef YOLO_GRID
