// One cell of yolo_box, from its logits. The same rows are zero on every device.
#define BOX LANE(box)
#define XYWH LANE(xywh)
#define YOLO_GRID LANE_ONE(yolo_grid)

LANE_FUNCTION YOLO_GRID LANE(grid_over)(const oar_yolo_map *map, int64_t image,
                                        LANE_SCALAR scale_x_y) {
    return LANE_ONE(yolo_grid_of)(
        (LANE_SCALAR)oar_load_f64(map->sizes, map->sizes_dtype, 2 * image + 1),
        (LANE_SCALAR)oar_load_f64(map->sizes, map->sizes_dtype, 2 * image), map->width, map->height,
        map->downsample_ratio, scale_x_y);
}

// sigmoid(objectness)^(1 - factor) * sigmoid(iou)^factor, where anything to the power 0 is 1.
LANE_FUNCTION LANE_REAL LANE(confidence)(LANE_REAL objectness, LANE_REAL iou, LANE_SCALAR factor) {
    if (factor == 0 || factor == 1)
        return LANE(sigmoid)(factor == 0 ? objectness : iou);
    return LANE(exp)((1 - factor) * LANE(log_abs)(LANE(sigmoid)(objectness)) +
                     factor * LANE(log_abs)(LANE(sigmoid)(iou)));
}

// `cell` holds the column and row, and the anchor's size.
LANE_FUNCTION BOX LANE(decode_yolo_logits)(XYWH logits, XYWH cell, YOLO_GRID grid, bool clip) {
    const XYWH activated = {LANE(sigmoid)(logits.x), LANE(sigmoid)(logits.y), LANE(exp)(logits.w),
                            LANE(exp)(logits.h)};
    return LANE(decode_yolo_cell)(activated, cell.x, cell.y, cell.w, cell.h, grid, clip);
}

#undef BOX
#undef XYWH
#undef YOLO_GRID
