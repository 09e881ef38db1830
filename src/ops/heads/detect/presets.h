// The named heads. docs/detectors.md says what each was checked against.
#pragma once

#include <oarlock/heads.h>
#include <string.h>

typedef enum oar_form_stage {
    OAR_FORM_ALIKE,   // only its layout differs
    OAR_FORM_DECODED, // centres in pixels, and probabilities
    OAR_FORM_FINAL    // corners in pixels, and probabilities, that need no suppression
} oar_form_stage;

// Another export of a model, which the shapes tell from the usual one.
typedef struct oar_form {
    const char *layout;
    oar_form_stage stage;
    bool preferred; // whether it wins where the outputs also fit the head's own layout
} oar_form;

enum { OAR_MOST_FORMS = 2 };

typedef struct oar_preset {
    oar_head head;
    const oar_form *forms[OAR_MOST_FORMS];
    bool lacks_stride_4; // no model of its family has that level
} oar_preset;

static const oar_form oar_anchor_axis_form = {"[B, A, H, W, box+objectness+classes+extra]"};
static const oar_form oar_decoded_form = {"[B, N, box+objectness+classes+extra]", OAR_FORM_DECODED,
                                          true};
static const oar_form oar_rows_form = {"[B, N, box+score+label+extra]", OAR_FORM_FINAL, true};
static const oar_form oar_columns_form = {"[B, N, box] [B, N, score] [B, N, label]",
                                          OAR_FORM_FINAL};
static const oar_form oar_spare_class_form = {"[B, N, box] [B, N, classes+background]"};

static const int64_t oar_usual_strides[] = {8, 16, 32, 64};
// What the models' authors clustered from COCO.
static const double oar_yolo_anchors[] = {10, 13, 16,  30,  33, 23,  30,  61,  62,
                                          45, 59, 119, 116, 90, 156, 198, 373, 326};
static const double oar_yolov7_anchors[] = {12, 16, 19,  36,  40,  28,  36,  75,  76,
                                            55, 72, 146, 142, 110, 192, 243, 459, 401};

#define THREE_LEVELS .strides = oar_usual_strides, .level_count = 3
#define ANCHORED(label, coding, applies, sizes)                                                    \
    .name = (label), .layout = "[B, A*(box+objectness+classes+extra), H, W]",                      \
    .box_coding = (coding), .activation = (applies), THREE_LEVELS, .anchor_values = 18,            \
    .anchors = (sizes)
#define YOLOV5(label)                                                                              \
    .name = (label), .layout = "[B, N, box+objectness+classes+extra]",                             \
    .box_coding = OAR_BOX_CENTRE, THREE_LEVELS
#define YOLOV8(label)                                                                              \
    .name = (label), .layout = "[B, box+classes+extra, N]", .box_coding = OAR_BOX_CENTRE,          \
    THREE_LEVELS
#define SPLIT(label, applies)                                                                      \
    .name = (label), .layout = "[B, box, H, W] [B, classes, H, W] [B, extra, H, W]?",              \
    .box_coding = OAR_BOX_DISTANCES, .activation = (applies), THREE_LEVELS
#define QUERIES(label, tensors, applies)                                                           \
    .name = (label), .layout = (tensors), .box_coding = OAR_BOX_CENTRE, .activation = (applies),   \
    .normalized = true
#define END2END(label)                                                                             \
    .name = (label), .layout = "[B, N, box+score+label+extra]", .suppression = OAR_SUPPRESS_NONE

enum { OAR_MASK_COEFFICIENTS = 32, OAR_KEYPOINT_VALUES = 17 * 3 };

// oar_head_at counts them, so new ones go last.
static const oar_preset oar_presets[] = {
    {{ANCHORED("yolov3", OAR_BOX_ANCHOR_EXP, OAR_ACTIVATION_SIGMOID, oar_yolo_anchors)},
     {&oar_anchor_axis_form}},
    {{YOLOV5("yolov5")}},
    {{ANCHORED("yolov5-raw", OAR_BOX_ANCHOR_SQUARE, OAR_ACTIVATION_SIGMOID, oar_yolo_anchors)},
     {&oar_anchor_axis_form}},
    {{YOLOV8("yolov8")}},
    {{SPLIT("yolov8-split", OAR_ACTIVATION_SIGMOID), .bins = 16}},
    {.head = {.name = "yolox",
              .layout = "[B, N, box+objectness+classes+extra]",
              .box_coding = OAR_BOX_GRID_EXP,
              THREE_LEVELS,
              .pixel_offset = true},
     .lacks_stride_4 = true},
    {{.name = "ppyoloe", .layout = "[B, N, box] [B, classes, N]", .multi_label = true}},
    {.head = {.name = "picodet",
              .layout = "[B, N, classes] [B, N, box]",
              .box_coding = OAR_BOX_DISTANCES,
              .strides = oar_usual_strides,
              .level_count = 4,
              .bins = 8,
              .by_kind = true,
              .multi_label = true},
     .lacks_stride_4 = true},
    {{QUERIES("detr", "[B, N, classes+background] [B, N, box]", OAR_ACTIVATION_SOFTMAX),
      .suppression = OAR_SUPPRESS_NONE}},
    {{QUERIES("rtdetr", "[B, N, classes] [B, N, box]", OAR_ACTIVATION_SIGMOID), .multi_label = true,
      .suppression = OAR_SUPPRESS_NONE},
     {&oar_columns_form}},
    {{END2END("end2end")}, {&oar_columns_form}},
    {{YOLOV5("yolov5-seg"), .num_extra = OAR_MASK_COEFFICIENTS}},
    {{ANCHORED("yolov5-rknn", OAR_BOX_ANCHOR_SQUARE, OAR_ACTIVATION_NONE, oar_yolo_anchors)}},
    {{ANCHORED("yolov7", OAR_BOX_ANCHOR_SQUARE, OAR_ACTIVATION_SIGMOID, oar_yolov7_anchors)},
     {&oar_decoded_form, &oar_anchor_axis_form}},
    {{ANCHORED("yolov7-tiny", OAR_BOX_ANCHOR_SQUARE, OAR_ACTIVATION_SIGMOID, oar_yolo_anchors)},
     {&oar_decoded_form, &oar_anchor_axis_form}},
    {{YOLOV8("yolov8-seg"), .num_extra = OAR_MASK_COEFFICIENTS}},
    {{YOLOV8("yolov8-pose"), .num_extra = OAR_KEYPOINT_VALUES}},
    {{YOLOV8("yolov8-tflite"), .normalized = true}},
    {{SPLIT("yolov8-rknn", OAR_ACTIVATION_NONE), .bins = 16}},
    {{YOLOV8("yolov9")}},
    {{END2END("yolov10")}},
    {{YOLOV8("yolo11")}},
    {{YOLOV8("yolo11-seg"), .num_extra = OAR_MASK_COEFFICIENTS}},
    {{YOLOV8("yolo11-pose"), .num_extra = OAR_KEYPOINT_VALUES}},
    {{YOLOV8("yolo12")}},
    {{YOLOV8("yolo26")}, {&oar_rows_form}},
    {{YOLOV8("yolo26-seg"), .num_extra = OAR_MASK_COEFFICIENTS}, {&oar_rows_form}},
    {{YOLOV8("yolo26-pose"), .num_extra = OAR_KEYPOINT_VALUES}, {&oar_rows_form}},
    {{SPLIT("yolo26-split", OAR_ACTIVATION_SIGMOID)}},
    {.head = {YOLOV5("yolox-decoded"), .pixel_offset = true}, .lacks_stride_4 = true},
    {{.name = "ppyoloe-joined", .layout = "[B, N, box+classes]", .multi_label = true}},
    {{QUERIES("rtdetr-ultralytics", "[B, N, box+score+label]", OAR_ACTIVATION_NONE),
      .suppression = OAR_SUPPRESS_NONE}},
    {{QUERIES("rfdetr", "[B, N, box] [B, N, classes]", OAR_ACTIVATION_SIGMOID), .multi_label = true,
      .suppression = OAR_SUPPRESS_NONE},
     {&oar_spare_class_form}},
};
enum { OAR_HEAD_COUNT = sizeof oar_presets / sizeof oar_presets[0] };

#undef THREE_LEVELS
#undef ANCHORED
#undef YOLOV5
#undef YOLOV8
#undef SPLIT
#undef QUERIES
#undef END2END

static inline const oar_preset *oar_preset_named(const char *name) {
    for (int i = 0; i < OAR_HEAD_COUNT; i++)
        if (oar_presets[i].head.name[0] == name[0] && strcmp(oar_presets[i].head.name, name) == 0)
            return &oar_presets[i];
    return NULL;
}
