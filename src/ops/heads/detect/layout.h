// Parsing the layout of an oar_head.
#pragma once

#include "math/shared.h"

enum { OAR_AXIS_B, OAR_AXIS_A, OAR_AXIS_N, OAR_AXIS_H, OAR_AXIS_W, OAR_AXIS_CHANNELS, OAR_AXES };

enum {
    OAR_PART_BOX,
    OAR_PART_OBJECTNESS,
    OAR_PART_CLASSES,
    OAR_PART_BACKGROUND,
    OAR_PART_SCORE,
    OAR_PART_LABEL,
    OAR_PART_EXTRA,
    OAR_PARTS
};

enum { OAR_LAYOUT_MOST_TENSORS = 8 };

typedef struct oar_tensor_layout {
    const char *text; // from its [ on
    int length, rank, part_count;
    int position[OAR_AXES]; // -1 for an axis that it lacks
    int parts[OAR_PARTS];
    bool anchors_in_channels;
} oar_tensor_layout;

typedef struct oar_layout {
    oar_tensor_layout tensors[OAR_LAYOUT_MOST_TENSORS];
    int count;
    bool last_is_optional;
    int home[OAR_PARTS]; // the tensor that holds each part, or -1
} oar_layout;

static inline bool oar_layout_has(const oar_layout *layout, int part) {
    return layout->home[part] >= 0;
}
static inline bool oar_has_axis(const oar_tensor_layout *tensor, int axis) {
    return tensor->position[axis] >= 0;
}
static inline bool oar_is_all_extra(const oar_tensor_layout *tensor) {
    return tensor->part_count == 1 && tensor->parts[0] == OAR_PART_EXTRA;
}
static inline bool oar_is_one_channel(const oar_tensor_layout *tensor) {
    const int part = tensor->parts[0];
    return tensor->part_count == 1 && !tensor->anchors_in_channels &&
           (part == OAR_PART_OBJECTNESS || part == OAR_PART_SCORE || part == OAR_PART_LABEL);
}

// Moves past `token`, and the spaces before it, if that comes next.
static inline bool oar_take_token(const char **text, const char *token) {
    const char *at = *text;
    while (*at == ' ')
        at++;
    for (; *token; at++, token++)
        if (*at != *token)
            return false;
    *text = at;
    return true;
}

// Like the parsers below, this returns NULL, or what is wrong.
static inline const char *oar_parse_channels(const char **text, oar_layout *layout,
                                             oar_tensor_layout *tensor) {
    static const char *const names[OAR_PARTS] = {"box",   "objectness", "classes", "background",
                                                 "score", "label",      "extra"};
    if (tensor->part_count > 0)
        return "has a tensor with two axes of channels";
    do {
        int part = 0;
        while (part < OAR_PARTS && !oar_take_token(text, names[part]))
            part++;
        if (part == OAR_PARTS)
            return "has a word that is none of B, A, N, H, W, box, objectness, classes, "
                   "background, score, label and extra";
        if (part == OAR_PART_EXTRA ? layout->home[part] == layout->count
                                   : oar_layout_has(layout, part))
            return "names a part twice";
        layout->home[part] = layout->count;
        tensor->parts[tensor->part_count++] = part;
    } while (oar_take_token(text, "+"));
    return !tensor->anchors_in_channels || oar_take_token(text, ")") ? NULL : "lacks a )";
}

static inline const char *oar_parse_axis(const char **text, oar_layout *layout,
                                         oar_tensor_layout *tensor) {
    static const char names[OAR_AXIS_CHANNELS][2] = {"B", "A", "N", "H", "W"};
    int axis = 0;
    while (axis < OAR_AXIS_CHANNELS && !oar_take_token(text, names[axis]))
        axis++;
    if (axis == OAR_AXIS_A && oar_take_token(text, "*")) {
        if (!oar_take_token(text, "("))
            return "lacks a ( after A*";
        tensor->anchors_in_channels = true;
        axis = OAR_AXIS_CHANNELS;
    }
    const char *fault = axis == OAR_AXIS_CHANNELS    ? oar_parse_channels(text, layout, tensor)
                        : oar_has_axis(tensor, axis) ? "names an axis twice in one tensor"
                                                     : NULL;
    tensor->position[axis] = tensor->rank++;
    return fault;
}

static inline const char *oar_parse_tensor(const char **text, oar_layout *layout) {
    oar_tensor_layout *tensor = &layout->tensors[layout->count];
    memset(tensor, 0, sizeof *tensor);
    memset(tensor->position, -1, sizeof tensor->position);
    tensor->text = *text - 1;
    do {
        const char *fault = oar_parse_axis(text, layout, tensor);
        if (fault)
            return fault;
    } while (oar_take_token(text, ","));
    if (!oar_take_token(text, "]"))
        return "lacks a ] or a comma";
    tensor->length = (int)(*text - tensor->text);
    layout->count++;

    const bool flat = oar_has_axis(&layout->tensors[0], OAR_AXIS_N);
    if (!oar_has_axis(tensor, OAR_AXIS_B) || tensor->part_count == 0)
        return "has a tensor without B or without channels";
    if (oar_has_axis(tensor, OAR_AXIS_N) != flat || oar_has_axis(tensor, OAR_AXIS_H) == flat ||
        oar_has_axis(tensor, OAR_AXIS_W) == flat)
        return "must give every tensor N, or every tensor H and W";
    if (tensor->anchors_in_channels && oar_has_axis(tensor, OAR_AXIS_A))
        return "names an axis twice in one tensor";
    return NULL;
}

// Where the background is among the channels: -1 before the classes, 1 after them, else 0.
static inline int oar_background_side(const oar_layout *layout) {
    if (!oar_layout_has(layout, OAR_PART_BACKGROUND))
        return 0;
    const oar_tensor_layout *tensor = &layout->tensors[layout->home[OAR_PART_BACKGROUND]];
    for (int i = 1; i < tensor->part_count; i++) {
        if (tensor->parts[i - 1] == OAR_PART_BACKGROUND && tensor->parts[i] == OAR_PART_CLASSES)
            return -1;
        if (tensor->parts[i - 1] == OAR_PART_CLASSES && tensor->parts[i] == OAR_PART_BACKGROUND)
            return 1;
    }
    return 0;
}

static inline const char *oar_parse_layout(const char *text, oar_layout *layout) {
    layout->count = 0;
    layout->last_is_optional = false;
    for (int part = 0; part < OAR_PARTS; part++)
        layout->home[part] = -1;
    while (oar_take_token(&text, "[")) {
        const char *fault = layout->count == OAR_LAYOUT_MOST_TENSORS
                                ? "has more than 8 tensors"
                                : oar_parse_tensor(&text, layout);
        if (fault)
            return fault;
    }
    layout->last_is_optional = layout->count > 0 &&
                               oar_is_all_extra(&layout->tensors[layout->count - 1]) &&
                               oar_take_token(&text, "?");
    oar_take_token(&text, "");
    if (*text)
        return "has something outside its brackets";
    const bool labelled = oar_layout_has(layout, OAR_PART_LABEL);
    if (!oar_layout_has(layout, OAR_PART_BOX) ||
        oar_layout_has(layout, OAR_PART_CLASSES) == labelled ||
        oar_layout_has(layout, OAR_PART_SCORE) != labelled)
        return "needs box, and either classes or both score and label";
    if (oar_layout_has(layout, OAR_PART_BACKGROUND) && oar_background_side(layout) == 0)
        return "must have background beside classes";
    return NULL;
}
