// How one YOLO map lies over one image. Scalars, whatever the cells are decoded in.
#define YOLO_GRID LANE(yolo_grid)

typedef struct YOLO_GRID {
    LANE_SCALAR scale, bias;    // of a centre within its cell
    LANE_SCALAR step_x, step_y; // image pixels per cell
    LANE_SCALAR gain_x, gain_y; // image pixels per pixel of the network's input
    LANE_SCALAR right, bottom;  // the last pixel
} YOLO_GRID;

LANE_FUNCTION YOLO_GRID LANE(yolo_grid_of)(LANE_SCALAR image_width, LANE_SCALAR image_height,
                                           int64_t columns, int64_t rows, int64_t downsample_ratio,
                                           LANE_SCALAR scale_x_y) {
    const YOLO_GRID grid = {scale_x_y,
                            (1 - scale_x_y) / 2,
                            image_width / (LANE_SCALAR)columns,
                            image_height / (LANE_SCALAR)rows,
                            image_width / (LANE_SCALAR)(columns * downsample_ratio),
                            image_height / (LANE_SCALAR)(rows * downsample_ratio),
                            image_width - 1,
                            image_height - 1};
    return grid;
}

#undef YOLO_GRID
