// The named heads, and the head that a call's arguments describe. Like all that leads from the
// arguments to a plan, this is inline, because plug-ins link nothing of the library's.
#pragma once

#include <oarlock/detect.h>

#include "ops/heads/detect/args.h"

static const char *const oar_box_coding_names[OAR_BOX_CODING_COUNT] = {
    "corners", "centre", "grid-exp", "distances", "anchor-exp", "anchor-square"};
static const char *const oar_activation_names[OAR_ACTIVATION_COUNT] = {"none", "sigmoid",
                                                                       "softmax"};
static const char *const oar_suppression_names[OAR_SUPPRESSION_COUNT] = {"per-class", "agnostic",
                                                                         "none"};

static const int64_t oar_usual_strides[] = {8, 16, 32, 64};
// What both models' authors clustered from COCO.
static const double oar_yolo_anchors[] = {10, 13, 16,  30,  33, 23,  30,  61,  62,
                                          45, 59, 119, 116, 90, 156, 198, 373, 326};

static const oar_head oar_heads[] = {
    {.name = "yolov3",
     .layout = "[B, A*(box+objectness+classes+extra), H, W]",
     .box_coding = OAR_BOX_ANCHOR_EXP,
     .activation = OAR_ACTIVATION_SIGMOID,
     .strides = oar_usual_strides,
     .level_count = 3,
     .anchor_values = 18,
     .anchors = oar_yolo_anchors},
    {.name = "yolov5",
     .layout = "[B, N, box+objectness+classes+extra]",
     .box_coding = OAR_BOX_CENTRE},
    {.name = "yolov5-raw",
     .layout = "[B, A*(box+objectness+classes+extra), H, W]",
     .box_coding = OAR_BOX_ANCHOR_SQUARE,
     .activation = OAR_ACTIVATION_SIGMOID,
     .strides = oar_usual_strides,
     .level_count = 3,
     .anchor_values = 18,
     .anchors = oar_yolo_anchors},
    {.name = "yolov8", .layout = "[B, box+classes+extra, N]", .box_coding = OAR_BOX_CENTRE},
    {.name = "yolov8-split",
     .layout = "[B, box, H, W] [B, classes, H, W] [B, extra, H, W]?",
     .box_coding = OAR_BOX_DISTANCES,
     .activation = OAR_ACTIVATION_SIGMOID,
     .strides = oar_usual_strides,
     .level_count = 3,
     .bins = 16},
    {.name = "yolox",
     .layout = "[B, N, box+objectness+classes+extra]",
     .box_coding = OAR_BOX_GRID_EXP,
     .strides = oar_usual_strides,
     .level_count = 3,
     .pixel_offset = true},
    {.name = "ppyoloe", .layout = "[B, N, box] [B, classes, N]", .multi_label = true},
    {.name = "picodet",
     .layout = "[B, N, classes] [B, N, box]",
     .box_coding = OAR_BOX_DISTANCES,
     .strides = oar_usual_strides,
     .level_count = 4,
     .bins = 8,
     .by_kind = true,
     .multi_label = true},
    {.name = "detr",
     .layout = "[B, N, classes+background] [B, N, box]",
     .box_coding = OAR_BOX_CENTRE,
     .activation = OAR_ACTIVATION_SOFTMAX,
     .normalized = true,
     .suppression = OAR_SUPPRESS_NONE},
    {.name = "rtdetr",
     .layout = "[B, N, classes] [B, N, box]",
     .box_coding = OAR_BOX_CENTRE,
     .activation = OAR_ACTIVATION_SIGMOID,
     .normalized = true,
     .multi_label = true,
     .suppression = OAR_SUPPRESS_NONE},
    {.name = "end2end",
     .layout = "[B, N, box+score+label+extra]",
     .suppression = OAR_SUPPRESS_NONE},
};
enum { OAR_HEAD_COUNT = sizeof oar_heads / sizeof oar_heads[0] };

static inline const oar_head *oar_head_named(const char *name) {
    for (int i = 0; i < OAR_HEAD_COUNT; i++)
        if (strcmp(oar_heads[i].name, name) == 0)
            return &oar_heads[i];
    return NULL;
}

// The position of a text among `names`, `count` if it is not there, and `otherwise` if it is
// absent.
static inline int oar_choice(oar_arg text, const char *const *names, int count, int otherwise) {
    if (!oar_is_given(text))
        return otherwise;
    int choice = 0;
    while (choice < count && strcmp(names[choice], text.text) != 0)
        choice++;
    return choice;
}

static inline int64_t oar_integer_or(oar_arg arg, int64_t otherwise) {
    return oar_is_given(arg) ? arg.integer : otherwise;
}

static inline bool oar_has_grid(oar_box_coding coding) { return coding >= OAR_BOX_GRID_EXP; }
static inline bool oar_has_anchors(oar_box_coding coding) { return coding >= OAR_BOX_ANCHOR_EXP; }

// Its layout is NULL if there is no such preset.
static inline oar_head oar_head_of(const oar_detect_args *args) {
    oar_head head = {args->head.text};
    const oar_head *preset = oar_is_given(args->layout) ? NULL : oar_head_named(head.name);
    if (preset)
        head = *preset;
    else if (oar_is_given(args->layout))
        head.layout = args->layout.text;
    head.box_coding = (oar_box_coding)oar_choice(args->box_coding, oar_box_coding_names,
                                                 OAR_BOX_CODING_COUNT, head.box_coding);
    head.activation = (oar_activation)oar_choice(args->activation, oar_activation_names,
                                                 OAR_ACTIVATION_COUNT, head.activation);
    head.suppression = (oar_suppression)oar_choice(args->suppression, oar_suppression_names,
                                                   OAR_SUPPRESSION_COUNT, head.suppression);
    if (oar_is_given(args->strides))
        head.strides = args->strides.integers, head.level_count = args->strides.count;
    if (oar_is_given(args->anchors))
        head.anchors = args->anchors.reals, head.anchor_values = args->anchors.count;
    if (oar_is_given(args->scale_xy))
        head.scale_xy = args->scale_xy.real;
    head.bins = oar_integer_or(args->bins, head.bins);
    head.from_corner = oar_integer_or(args->from_corner, head.from_corner);
    head.normalized = oar_integer_or(args->normalized, head.normalized);
    head.pixel_offset = oar_integer_or(args->pixel_offset, head.pixel_offset);
    head.by_kind = oar_integer_or(args->by_kind, head.by_kind);
    head.multi_label = oar_integer_or(args->multi_label, head.multi_label);
    head.num_classes = oar_integer_or(args->num_classes, head.num_classes);
    head.num_extra = oar_integer_or(args->num_extra, head.num_extra);
    return head;
}
