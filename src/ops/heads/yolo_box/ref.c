#include <math.h>

#include "args.h"
#include "ops/suppression/suppression_ref.h"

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
