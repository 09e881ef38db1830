// Operators that decode a detector's raw outputs. A box is (x1, y1, x2, y2). docs/detectors.md has
// the formulas and the named heads; operator.h says how every call treats its outputs.
//
// f16 and bf16 are computed in f32, and real attributes are rounded to the type computed in.
#ifndef OARLOCK_HEADS_H
#define OARLOCK_HEADS_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// What a cell's box channels hold. From OAR_BOX_GRID_EXP on they are relative to the cell.
typedef enum oar_box_coding {
    OAR_BOX_CORNERS = 0,   // x1, y1, x2, y2
    OAR_BOX_CENTRE,        // x, y, width, height
    OAR_BOX_GRID_EXP,      // an offset and the size's logarithm, in strides, as in YOLOX
    OAR_BOX_DISTANCES,     // to the left, top, right and bottom, in strides, as in YOLOv8
    OAR_BOX_ANCHOR_EXP,    // as in YOLOv3
    OAR_BOX_ANCHOR_SQUARE, // as in YOLOv5
    OAR_BOX_CODING_COUNT
} oar_box_coding;

// What is still to be applied to the scores. The anchor codings, too, are taken as activated
// already under OAR_ACTIVATION_NONE.
typedef enum oar_activation {
    OAR_ACTIVATION_NONE = 0,
    OAR_ACTIVATION_SIGMOID,
    OAR_ACTIVATION_SOFTMAX, // over the classes and the background
    OAR_ACTIVATION_COUNT
} oar_activation;

typedef enum oar_suppression {
    OAR_SUPPRESS_PER_CLASS = 0,
    OAR_SUPPRESS_AGNOSTIC,
    OAR_SUPPRESS_NONE,
    OAR_SUPPRESSION_COUNT
} oar_suppression;

// How a model's outputs are read. Copy a preset and alter it, or start from zeros.
typedef struct oar_head {
    const char *name; // for messages
    // The shapes of one level's tensors, such as "[B, N, box] [B, classes, N]". The axes are B, A
    // (anchors), either N or H and W, and one of channels. That one joins any of box, objectness,
    // classes, background, score, label and extra with +, and is written A*(...) if it holds them
    // for each anchor in turn. A ? after a last tensor of `extra` alone lets it be left out.
    const char *layout;
    oar_box_coding box_coding;
    oar_activation activation;
    // Input pixels per cell, by level. Levels that are joined along N come in this order. Corners
    // and centres need none; if they have some, `input_size` checks the number of cells.
    const int64_t *strides;
    int32_t level_count;
    // (width, height) pairs in input pixels, level after level, for the anchor codings.
    int32_t anchor_values;
    const double *anchors;
    int64_t bins;      // above 1, each distance is the mean of a softmax over so many channels
    double scale_xy;   // how far an anchor's centre may move, in cells; 0 is the coding's usual
    bool from_corner;  // distances start at the cell's top left corner instead of its centre
    bool normalized;   // corners and centres are fractions of the input's size
    bool pixel_offset; // suppression counts each side of a box one pixel longer
    bool by_kind;      // the outputs hold a tensor's levels together, not a level's tensors
    bool multi_label;  // a cell offers each of its classes instead of its best
    oar_suppression suppression;
    int64_t num_classes; // 0 takes it from the shapes
    int64_t num_extra;   // channels of `extra` in a tensor that holds other parts too
} oar_head;

// The named heads. NULL past the last, and for an unknown name, of which oar_last_error and
// oar_detect then tell.
OAR_API const oar_head *oar_head_at(int32_t position);
OAR_API const oar_head *oar_head_find(const char *name);

// The names that Python and the by-name call use; "unknown" for any other value.
OAR_API const char *oar_box_coding_name(oar_box_coding coding);
OAR_API const char *oar_activation_name(oar_activation activation);
OAR_API const char *oar_suppression_name(oar_suppression suppression);

typedef struct oar_detect_options {
    double score_threshold; // a score, and an objectness, must be greater
    double iou_threshold;   // a box is dropped if it overlaps a better one by more
    int64_t max_detections; // per image; with -1 the result has a row for every candidate
    int64_t max_candidates; // only so many of an image's best enter suppression; negative for all
    int64_t input_size[2];  // the network's (height, width), or zeros
    // NULL, or float32 [B, 8] from oar_letterbox: boxes are then in the source image, clipped.
    const oar_tensor *transform;
    const int64_t *classes; // NULL, or the only labels wanted
    int32_t class_count;
    // The model was given a mask of the padding, so a normalized head's boxes are fractions of the
    // picture instead of the whole input. Needs `transform`.
    bool pixel_mask;
    // NULL, or one for each output: an integer q stands for (q - zero_point) * scale.
    const double *scales;
    const int64_t *zero_points;
} oar_detect_options;

// Thresholds of 0.25 and 0.45, 300 detections, and nothing else.
OAR_API oar_detect_options oar_detect_defaults(void);

// Each image's detections come first, best first; the rest is 0, or -1 in labels and indices.
typedef struct oar_detections {
    oar_tensor boxes;   // float32 [B, max_detections, 4]: x1, y1, x2, y2
    oar_tensor scores;  // float32 [B, max_detections]
    oar_tensor labels;  // int64 [B, max_detections]
    oar_tensor indices; // int64 [B, max_detections]: the cell, by level, anchor, row and column
    oar_tensor counts;  // int32 [B]
} oar_detections;

// `outputs` are floats or integers, and are read in place whatever their strides. They may come in
// any order, without a batch axis and beside others, if their shapes allow only one reading. NULL
// `options` are the defaults.
OAR_API oar_status oar_detect(const oar_context *context, const oar_tensor *outputs,
                              int32_t output_count, const oar_head *head,
                              const oar_detect_options *options, oar_detections *detections);

typedef struct oar_yolo_level {
    const oar_tensor *boxes; // from oar_yolo_box_head
    const int64_t *anchors;  // (width, height) pairs
    int32_t anchor_values;
    int64_t downsample_ratio;
} oar_yolo_level;

// Decodes the cells of three activated YOLO maps whose objectness is at least `conf_thresh` into an
// image of `image_shape` / `image_scale` (both [N, 2], height first), gives each its best class,
// and runs greedy NMS per class. `out` is [R, 6] as (label, objectness, box) by ascending class
// and image after image. `nms_rois_num` [N], int32, counts the rows in use; the rest are 0.
OAR_API oar_status oar_yolo_box_post(const oar_context *context, const oar_yolo_level levels[3],
                                     const oar_tensor *image_shape, const oar_tensor *image_scale,
                                     int64_t class_num, double conf_thresh, bool clip_bbox,
                                     double scale_x_y, double nms_threshold, oar_tensor *out,
                                     oar_tensor *nms_rois_num);

// From here, `make generate` writes this file.

// Activate a YOLO head `x` of shape [N, A * (5 + class_num), H, W].
//
// Each anchor's width and height channels take exp, and all others the sigmoid. `anchors` holds A
// (width, height) pairs, of which only the number matters.
OAR_API oar_status oar_yolo_box_head(const oar_context *context, const oar_tensor *x,
                                     const int64_t *anchors, int32_t anchors_count,
                                     int64_t class_num, oar_tensor *out);

// Decode the YOLO logits `x` [N, A * (5 + class_num), H, W] into boxes and scores.
//
// `img_size` is [N, 2], height first, and `anchors` holds A (width, height) pairs. With
// `iou_aware`, A more channels come first. Returns boxes [N, A * H * W, 4] and scores
// [N, A * H * W, class_num]. A row of both is 0 unless its confidence is at least `conf_thresh`.
OAR_API oar_status oar_yolo_box(const oar_context *context, const oar_tensor *x,
                                const oar_tensor *img_size, const int64_t *anchors,
                                int32_t anchors_count, int64_t class_num, double conf_thresh,
                                int64_t downsample_ratio, bool clip_bbox, double scale_x_y,
                                bool iou_aware, double iou_aware_factor, oar_tensor *boxes,
                                oar_tensor *scores);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
