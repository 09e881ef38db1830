#include "args.h"
#include "ops/suppression/suppression_ref.h"

typedef struct cell {
    int64_t image, level, anchor, row, column;
} cell;

static double load(oar_arg input, int64_t i) {
    return oar_load_f64(oar_tensor_data(input.tensor), input.tensor->dtype, i);
}

static double entry(const oar_yolo_box_post_args *args, cell at, int64_t which) {
    const int64_t *shape = args->boxes[at.level].tensor->shape;
    const int64_t channel = at.image * shape[1] + at.anchor * (5 + args->class_num.integer) + which;
    return load(args->boxes[at.level], (channel * shape[2] + at.row) * shape[3] + at.column);
}

static oar_box_f64 decode(const oar_yolo_box_post_args *args, cell at) {
    const oar_tensor *map = args->boxes[at.level].tensor;
    const int64_t *anchor = args->anchors[at.level].integers + 2 * at.anchor;
    const int64_t ratio = args->downsample_ratio[at.level].integer;
    double v[4], size[2];
    for (int i = 0; i < 4; i++)
        v[i] = entry(args, at, i);
    for (int i = 0; i < 2; i++)
        size[i] = oar_as_computed(map->dtype, load(args->image_shape, 2 * at.image + i)) /
                  oar_as_computed(map->dtype, load(args->image_scale, 2 * at.image + i));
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
        const int64_t *shape = args->boxes[level].tensor->shape, plane = shape[2] * shape[3];
        for (int64_t i = 0; i < args->anchors[level].count / 2 * plane; i++, number++) {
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
