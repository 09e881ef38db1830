#include <math.h>

#include "args.h"
#include "check/case.h"
#include "math/scalar.h"
#include "ops/suppression/check.h"

static double logit(const oar_yolo_box_args *args, int64_t i) {
    return oar_load_f64(oar_tensor_data(args->x.tensor), args->x.tensor->dtype, i);
}

static double confidence_of(const oar_yolo_box_args *args, double objectness, double iou) {
    if (args->x.tensor->dtype == OAR_F64)
        return oar_confidence_f64(objectness, iou, oar_yolo_iou_factor(args));
    return oar_confidence_f32(objectness, iou, oar_yolo_iou_factor(args));
}

static oar_box_f64 decode(const oar_yolo_box_args *args, const oar_yolo_map *map, int64_t image,
                          oar_xywh_f64 t, oar_xywh_f64 cell) {
    const double scale = args->scale_x_y.real;
    const bool clip = args->clip_bbox.integer;
    if (args->x.tensor->dtype == OAR_F64)
        return oar_decode_yolo_logits_f64(t, cell, oar_grid_over_f64(map, image, scale), clip);
    return oar_ref_widen(oar_decode_yolo_logits_f32((oar_xywh_f32){t.x, t.y, t.w, t.h},
                                                    (oar_xywh_f32){cell.x, cell.y, cell.w, cell.h},
                                                    oar_grid_over_f32(map, image, scale), clip));
}

oar_status oar_yolo_box_ref(const oar_call *call) {
    const oar_yolo_box_args *args = (const void *)call->args;
    const oar_tensor *boxes = args->boxes.output, *scores = args->scores.output;
    const oar_yolo_map map = oar_yolo_map_of(args);
    const int64_t plane = map.plane;
    oar_ref_fill(boxes, 0);
    oar_ref_fill(scores, 0);
    for (int64_t row = 0, rows = oar_tensor_count(boxes) / 4; row < rows; row++) {
        const int64_t image = row / plane / map.anchors, anchor = row / plane % map.anchors;
        const int64_t cell = row % plane, at = oar_yolo_entries_at(&map, image, anchor) + cell;
        const double iou = logit(args, oar_yolo_iou_at(&map, image, anchor) + cell);
        const double confidence = confidence_of(args, logit(args, at + 4 * plane), iou);
        if (!(confidence >= oar_as_computed(boxes->dtype, args->conf_thresh.real)))
            continue;
        const int64_t *size = args->anchors.integers + 2 * anchor;
        const int64_t x = cell % map.width, y = cell / map.width;
        const oar_xywh_f64 logits = {logit(args, at), logit(args, at + plane),
                                     logit(args, at + 2 * plane), logit(args, at + 3 * plane)};
        oar_ref_store_box(
            boxes, 4 * row,
            decode(args, &map, image, logits, (oar_xywh_f64){x, y, size[0], size[1]}));
        for (int64_t k = 0; k < map.classes; k++)
            oar_store_f64(oar_tensor_data(scores), scores->dtype, row * map.classes + k,
                          confidence / (1 + exp(-logit(args, at + (5 + k) * plane))));
    }
    return OAR_OK;
}

// `grid` is the images, rows and columns. Returns `x`.
static oar_tensor *set_map(oar_case *c, oar_dtype dtype, const int64_t *grid, int64_t anchors,
                           int64_t classes, bool iou_aware, oar_fill fill) {
    static const int64_t sizes[] = {116, 90, 156, 198, 373, 326, 30, 61};
    const int64_t shape[] = {grid[0], anchors * (5 + classes + iou_aware), grid[1], grid[2]};
    oar_tensor *x = oar_case_tensor(c, dtype, 4, shape, fill);
    const oar_dtype size_dtype = oar_case_chance(c, 0.7) ? OAR_I32 : OAR_F32;
    oar_tensor *images = oar_case_tensor(c, size_dtype, 2, (int64_t[]){grid[0], 2}, OAR_FILL_ZERO);
    for (int64_t i = 0; i < 2 * grid[0]; i++)
        oar_store_f64(oar_tensor_data(images), size_dtype, i, oar_case_real(c, 200, 1400));
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "img_size", oar_arg_tensor(images));
    oar_case_set(c, "anchors", oar_arg_ints(sizes, (int32_t)(2 * anchors)));
    oar_case_set(c, "class_num", oar_arg_int(classes));
    oar_case_set(c, "iou_aware", oar_arg_bool(iou_aware));
    oar_case_set(c, "downsample_ratio", oar_arg_int(8 << oar_case_int(c, 0, 2)));
    return x;
}

static void draw(oar_case *c, oar_dtype dtype) {
    static const double thresholds[] = {0, 0.01, 0.5, 0.9, 0.99, 1}, factors[] = {0, 0.4, 0.5, 1};
    const int64_t anchors = oar_case_int(c, 1, 4);
    const int64_t classes = oar_case_extent(c, oar_case_chance(c, 0.8) ? 100 : 1300);
    int64_t grid[3];
    oar_case_shape(c, 3, oar_case_budget(c) / (anchors * (5 + classes)) + 8, grid);
    const bool iou_aware = oar_case_chance(c, 0.3);
    const oar_fill fill = oar_case_chance(c, 0.5) ? OAR_FILL_USUAL : OAR_FILL_ANY;
    set_map(c, dtype, grid, anchors, classes, iou_aware, fill);
    oar_case_set(c, "conf_thresh", oar_arg_float(thresholds[oar_case_int(c, 0, 5)]));
    oar_case_set(c, "clip_bbox", oar_arg_bool(oar_case_chance(c, 0.6)));
    oar_case_set(c, "scale_x_y", oar_arg_float(oar_case_chance(c, 0.5) ? 1 : 1.05));
    oar_case_set(c, "iou_aware_factor", oar_arg_float(factors[oar_case_int(c, 0, 3)]));
}

// sizes: dtype, images, rows, columns, cells that pass per thousand.
static void build(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x = set_map(c, (oar_dtype)sizes[0], sizes + 1, 3, 80, false, OAR_FILL_USUAL);
    const int64_t plane = sizes[2] * sizes[3];
    for (int64_t i = 0; i < 3 * sizes[1] * plane; i++)
        oar_store_f64(oar_tensor_data(x), x->dtype, (i / plane * 85 + 4) * plane + i % plane,
                      oar_case_chance(c, (double)sizes[4] / 1000) ? 1 : -9);
    oar_case_set(c, "conf_thresh", oar_arg_float(0.005));
}

static const oar_workload workloads[] = {
    {"1x255x19x19 f32, 2% pass", build, {OAR_F32, 1, 19, 19, 20}},
    {"1x255x76x76 f32, 2% pass", build, {OAR_F32, 1, 76, 76, 20}},
    {"1x255x76x76 f32, all pass", build, {OAR_F32, 1, 76, 76, 1000}},
    {"16x255x76x76 f32, 2% pass", build, {OAR_F32, 16, 76, 76, 20}},
    {"16x255x76x76 f16, all pass", build, {OAR_F16, 16, 76, 76, 1000}},
    {0},
};

// The floor lets a sigmoid below the normal range of f32 come out as 0.
const oar_cases oar_yolo_box_cases = {draw, .ulps = 8, .floor = 1e-31, .workloads = workloads};
