#include <math.h>

#include "args.h"
#include "math/scalar.h"
#include "ops/suppression/check.h"

typedef struct cell {
    int64_t image, level, anchor, row, column;
} cell;

static double load(const oar_tensor *input, int64_t i) {
    return oar_load_f64(oar_tensor_data(input), input->dtype, i);
}

static double entry(const oar_yolo_box_post_args *args, cell at, int64_t which) {
    const oar_tensor *map = oar_yolo_post_level(args, at.level).boxes;
    const int64_t *shape = map->shape;
    const int64_t channel = at.image * shape[1] + at.anchor * (5 + args->class_num.integer) + which;
    return load(map, (channel * shape[2] + at.row) * shape[3] + at.column);
}

static oar_box_f64 decode(const oar_yolo_box_post_args *args, cell at) {
    const oar_tensor *map = oar_yolo_post_level(args, at.level).boxes;
    const int64_t *anchor = oar_yolo_post_level(args, at.level).anchors + 2 * at.anchor;
    const int64_t ratio = oar_yolo_post_level(args, at.level).downsample_ratio;
    double v[4], size[2];
    for (int i = 0; i < 4; i++)
        v[i] = entry(args, at, i);
    for (int i = 0; i < 2; i++)
        size[i] = oar_as_computed(map->dtype, load(args->image_shape.tensor, 2 * at.image + i)) /
                  oar_as_computed(map->dtype, load(args->image_scale.tensor, 2 * at.image + i));
    if (map->dtype == OAR_F64)
        return oar_decode_yolo_cell_f64(
            (oar_xywh_f64){v[0], v[1], v[2], v[3]}, at.column, at.row, anchor[0], anchor[1],
            oar_yolo_grid_of_f64(size[1], size[0], map->shape[3], map->shape[2], ratio,
                                 args->scale_x_y.real),
            args->clip_bbox.integer);
    return oar_ref_widen(oar_decode_yolo_cell_f32(
        (oar_xywh_f32){v[0], v[1], v[2], v[3]}, at.column, at.row, anchor[0], anchor[1],
        oar_yolo_grid_of_f32(size[1], size[0], map->shape[3], map->shape[2], ratio,
                             args->scale_x_y.real),
        args->clip_bbox.integer));
}

// The label is the first class of the greatest positive product with the objectness, and the score
// is that product. Without one they are -1 and the objectness.
static oar_ref_box classify(const oar_yolo_box_post_args *args, cell at, int64_t number) {
    oar_ref_box box = {decode(args, at), 0, -1, number, number};
    for (int64_t label = 0; label < args->class_num.integer; label++) {
        const double product = oar_as_computed(args->out.output->dtype,
                                               entry(args, at, 5 + label) * entry(args, at, 4));
        if (product > box.score) {
            box.score = product;
            box.label = label;
        }
    }
    if (box.label < 0)
        box.score = entry(args, at, 4);
    return box;
}

static int64_t find_candidates(const oar_yolo_box_post_args *args, int64_t image,
                               oar_ref_box *boxes, double *objectness) {
    const double least = oar_as_computed(args->out.output->dtype, args->conf_thresh.real);
    int64_t found = 0, number = 0;
    for (int level = 0; level < OAR_YOLO_POST_LEVELS; level++) {
        const int64_t *shape = oar_yolo_post_level(args, level).boxes->shape,
                      plane = shape[2] * shape[3];
        for (int64_t i = 0; i < oar_yolo_post_level(args, level).anchor_values / 2 * plane;
             i++, number++) {
            const cell at = {image, level, i / plane, i % plane / shape[3], i % shape[3]};
            objectness[number] = entry(args, at, 4);
            if (objectness[number] >= least)
                boxes[found++] = classify(args, at, number);
        }
    }
    return found;
}

oar_status oar_yolo_box_post_ref(const oar_call *call) {
    const oar_yolo_box_post_args *args = (const void *)call->args;
    oar_ref_box *boxes;
    double *objectness;
    OAR_WORKSPACE(call, boxes, oar_yolo_post_cells(args));
    OAR_WORKSPACE(call, objectness, oar_yolo_post_cells(args));
    oar_ref_fill(args->out.output, 0);

    for (int64_t image = 0, row = 0; image < args->image_shape.tensor->shape[0]; image++) {
        int64_t count = find_candidates(args, image, boxes, objectness);
        oar_ref_sort_by_score(boxes, count);
        count = oar_ref_suppress(boxes, count, oar_yolo_post_rule(args));
        for (int64_t i = 0; i < count; i++) {
            boxes[i].order = i;
            boxes[i].score = objectness[boxes[i].index];
        }
        oar_ref_sort_by_label(boxes, count);
        oar_ref_write_rows(boxes, count, args->out.output, NULL, row);
        ((int32_t *)oar_tensor_data(args->nms_rois_num.output))[image] = (int32_t)count;
        row += count;
    }
    return OAR_OK;
}

enum { LEVELS = 3, MOST_CELLS = 2500 }; // per level: the reference takes quadratic time

typedef struct head {
    oar_dtype dtype;
    int64_t images, classes;
    double objects; // the share of cells with a high objectness
    double steps;   // values are multiples of 1 / steps, so that few steps give ties
} head;

static oar_tensor *activated(oar_case *c, const head *h, const int64_t *shape) {
    oar_tensor *map = oar_case_tensor(c, h->dtype, 4, shape, OAR_FILL_ZERO);
    for (int64_t i = 0; i < oar_tensor_count(map); i++) {
        const int64_t entry = i / (shape[2] * shape[3]) % (5 + h->classes);
        double value = floor(oar_case_real(c, 0, 1) * h->steps) / h->steps;
        if (entry == 2 || entry == 3)
            value = exp(2 * value - 0.5);
        else if (entry == 4 && !oar_case_chance(c, h->objects))
            value *= 0.004;
        oar_store_f64(oar_tensor_data(map), h->dtype, i, value);
    }
    return map;
}

static void set_level(oar_case *c, const head *h, int level, int64_t anchors, const int64_t *grid,
                      bool any_values) {
    static const char *const names[LEVELS][3] = {{"boxes0", "anchors0", "downsample_ratio0"},
                                                 {"boxes1", "anchors1", "downsample_ratio1"},
                                                 {"boxes2", "anchors2", "downsample_ratio2"}};
    static const int64_t sizes[LEVELS][8] = {{116, 90, 156, 198, 373, 326, 200, 90},
                                             {30, 61, 62, 45, 59, 119, 80, 80},
                                             {10, 13, 16, 30, 33, 23, 40, 40}};
    const int64_t shape[] = {h->images, anchors * (5 + h->classes), grid[0], grid[1]};
    oar_case_set(c, names[level][0],
                 oar_arg_tensor(any_values ? oar_case_tensor(c, h->dtype, 4, shape, OAR_FILL_ANY)
                                           : activated(c, h, shape)));
    oar_case_set(c, names[level][1], oar_arg_ints(sizes[level], (int32_t)(2 * anchors)));
    oar_case_set(c, names[level][2], oar_arg_int(32 >> level));
}

static oar_arg per_image(oar_case *c, oar_dtype dtype, int64_t images, double low, double high) {
    oar_tensor *tensor = oar_case_tensor(c, dtype, 2, (int64_t[]){images, 2}, OAR_FILL_ZERO);
    for (int64_t i = 0; i < 2 * images; i++)
        oar_store_f64(oar_tensor_data(tensor), dtype, i, oar_case_real(c, low, high));
    return oar_arg_tensor(tensor);
}

static void draw(oar_case *c, oar_dtype dtype) {
    static const double thresholds[] = {0, 0.002, 0.01, 0.25, 0.5, 0.9};
    head h = {dtype};
    h.images = oar_case_extent(c, oar_case_chance(c, 0.9) ? 3 : 20);
    h.classes = oar_case_extent(c, oar_case_chance(c, 0.7) ? 4 : 80);
    h.objects = pow(oar_case_real(c, 0, 1), 2);
    h.steps = oar_case_chance(c, 0.3) ? 4 : 1e9;
    const bool any_values = oar_case_chance(c, 0.2);
    for (int level = 0; level < LEVELS; level++) {
        const int64_t anchors = oar_case_int(c, 1, 4);
        const int64_t cells = oar_min_i64(oar_case_budget(c) / (5 + h.classes), MOST_CELLS);
        int64_t grid[2];
        oar_case_shape(c, 2, cells / (anchors * h.images + 1) + 2, grid);
        set_level(c, &h, level, anchors, grid, any_values);
    }
    oar_case_set(c, "image_shape",
                 per_image(c, oar_case_chance(c, 0.8) ? dtype : OAR_I32, h.images, 300, 700));
    oar_case_set(c, "image_scale", per_image(c, OAR_F32, h.images, 0.5, 2));
    oar_case_set(c, "class_num", oar_arg_int(h.classes));
    oar_case_set(c, "conf_thresh", oar_arg_float(thresholds[oar_case_int(c, 0, 5)]));
    oar_case_set(c, "clip_bbox", oar_arg_bool(oar_case_chance(c, 0.7)));
    oar_case_set(c, "scale_x_y", oar_arg_float(oar_case_chance(c, 0.5) ? 1 : 1.05));
    oar_case_set(c, "nms_threshold", oar_arg_float(oar_case_iou_threshold(c)));
}

// sizes: images, the input's side, cells with an object per thousand.
static void build(oar_case *c, const int64_t *sizes) {
    const head h = {OAR_F32, sizes[0], 80, (double)sizes[2] / 1000, 1e9};
    for (int level = 0; level < LEVELS; level++) {
        const int64_t side = sizes[1] / (32 >> level);
        set_level(c, &h, level, 3, (int64_t[]){side, side}, false);
    }
    oar_case_set(c, "image_shape",
                 per_image(c, OAR_F32, h.images, (double)sizes[1], (double)sizes[1]));
    oar_case_set(c, "image_scale", per_image(c, OAR_F32, h.images, 0.5, 2));
    oar_case_set(c, "class_num", oar_arg_int(h.classes));
    oar_case_set(c, "conf_thresh", oar_arg_float(0.005));
    oar_case_set(c, "clip_bbox", oar_arg_bool(true));
    oar_case_set(c, "scale_x_y", oar_arg_float(1));
    oar_case_set(c, "nms_threshold", oar_arg_float(0.45));
}

static const oar_workload workloads[] = {
    {"1 at 416, 1% objects", build, {1, 416, 10}},
    {"1 at 608, 1% objects", build, {1, 608, 10}},
    {"1 at 608, 30% objects", build, {1, 608, 300}},
    {"8 at 608, 1% objects", build, {8, 608, 10}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_yolo_box_post_cases = {draw, .ulps = 0.25, .workloads = workloads};
