// A reading says which of a call's tensors holds each level and kind of its head, a kind being one
// of the layout's tensors. This file measures a reading and tests it; matching.h finds one.
#pragma once

#include "ops/heads/detect/heads.h"
#include "ops/heads/detect/layout.h"
#include "ops/heads/detect/plan.h"

enum { OAR_DETECT_MOST_SIDE = 1 << 24 }; // of the input, and so of a stride

typedef struct oar_reading {
    const oar_detect_args *args;
    const oar_preset *preset; // of the head's name, or NULL
    oar_head head;
    oar_layout layout;

    int levels, anchors; // `anchors` is per cell
    int kinds;           // how many of the layout's tensors are present
    bool joined;         // each tensor holds all levels
    bool batched;        // the tensors have the axis B
    // Positions in the list of outputs. Here, as below, levels are in the order of the strides.
    int numbers[OAR_DETECT_MOST_LEVELS][OAR_LAYOUT_MOST_TENSORS];

    int64_t images;
    int64_t classes; // below 1 if the channels are too few
    int64_t rows[OAR_DETECT_MOST_LEVELS], columns[OAR_DETECT_MOST_LEVELS];
} oar_reading;

static inline bool oar_is_flat(const oar_reading *r) {
    return oar_has_axis(&r->layout.tensors[0], OAR_AXIS_N);
}

// How many tensors there are of each kind.
static inline int oar_tensor_levels(const oar_reading *r) { return r->joined ? 1 : r->levels; }

static inline int oar_output_number(const oar_reading *r, int level, int kind) {
    return r->numbers[r->joined ? 0 : level][kind];
}

static inline const oar_tensor *oar_output_of(const oar_reading *r, int level, int kind) {
    return &r->args->outputs.tensor[oar_output_number(r, level, kind)];
}

// How many levels come before this one in the list of outputs.
static inline int oar_level_place(const oar_reading *r, int level) {
    int place = r->joined ? level : 0;
    for (int other = 0; !r->joined && other < r->levels; other++)
        place += r->numbers[other][0] < r->numbers[level][0];
    return place;
}

// Where the head lists a tensor of the level in that place.
static inline int oar_listed_number(const oar_reading *r, int place, int kind) {
    return r->head.by_kind ? kind * oar_tensor_levels(r) + place : place * r->kinds + kind;
}

static inline void oar_count_levels(oar_reading *r) {
    r->levels = oar_has_grid(r->head.box_coding) ? r->head.level_count : 1;
    r->anchors = oar_has_anchors(r->head.box_coding) ? r->head.anchor_values / 2 / r->levels : 1;
}

// A tensor of one value for each cell may lack its axis of channels.
static inline bool oar_has_rank(const oar_reading *r, int kind, const oar_tensor *output) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int lacking = layout->rank - !r->batched - output->rank;
    return lacking == 0 || (lacking == 1 && oar_is_one_channel(layout));
}

// For a tensor of the right rank. -1 for an axis that it lacks.
static inline int oar_axis_position(const oar_reading *r, int kind, const oar_tensor *output,
                                    int axis) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int at = layout->position[axis];
    if (output->rank == layout->rank || at < 0)
        return at;
    const bool squeezed = output->rank + !r->batched < layout->rank;
    if (axis == OAR_AXIS_B ? !r->batched : axis == OAR_AXIS_CHANNELS && squeezed)
        return -1;
    return at - (!r->batched && layout->position[OAR_AXIS_B] < at) -
           (squeezed && layout->position[OAR_AXIS_CHANNELS] < at);
}

// 1 for an axis that the tensor lacks.
static inline int64_t oar_extent_of(const oar_reading *r, int kind, const oar_tensor *output,
                                    int axis) {
    const int position = oar_axis_position(r, kind, output, axis);
    return position < 0 ? 1 : output->shape[position];
}

// Of N, H or W, bounded so that no product of them overflows.
static inline int64_t oar_side_of(const oar_reading *r, int kind, const oar_tensor *output,
                                  int axis) {
    return oar_min_i64(oar_extent_of(r, kind, output, axis),
                       axis == OAR_AXIS_N ? OAR_NMS_MOST : OAR_DETECT_MOST_SIDE);
}

static inline int64_t oar_part_channels(const oar_reading *r, int part) {
    switch (part) {
    case OAR_PART_BOX: return 4 * oar_max_i64(r->head.bins, 1);
    case OAR_PART_CLASSES: return r->classes;
    case OAR_PART_EXTRA: return r->head.num_extra;
    default: return 1;
    }
}

// The channels, per anchor, that come before `part`: all of them for OAR_PARTS.
static inline int64_t oar_channels_before(const oar_reading *r, int kind, int part) {
    const oar_tensor_layout *tensor = &r->layout.tensors[kind];
    int64_t channels = 0;
    for (int i = 0; i < tensor->part_count && tensor->parts[i] != part; i++)
        channels += oar_part_channels(r, tensor->parts[i]);
    return channels;
}

static inline int oar_anchors_in_channels(const oar_reading *r, int kind) {
    return r->layout.tensors[kind].anchors_in_channels ? r->anchors : 1;
}

// A tensor that names no anchors has them along N.
static inline int oar_anchors_along_n(const oar_reading *r, int kind) {
    const oar_tensor_layout *tensor = &r->layout.tensors[kind];
    return tensor->anchors_in_channels || oar_has_axis(tensor, OAR_AXIS_A) ? 1 : r->anchors;
}

// The rows times the columns of the levels [first, end).
static inline int64_t oar_positions(const oar_reading *r, int first, int end) {
    int64_t count = 0;
    for (int level = first; level < end; level++)
        count += r->rows[level] * r->columns[level];
    return count;
}

// The height for axis 0 and the width for axis 1. One number is both.
static inline int64_t oar_input_side(oar_arg input_size, int axis) {
    return input_size.integers[input_size.count > 1 ? axis : 0];
}

static inline int oar_finest_level(const oar_reading *r) {
    int finest = 0;
    for (int level = 1; level < r->levels; level++)
        finest = r->head.strides[level] < r->head.strides[finest] ? level : finest;
    return finest;
}

// Sets the number of images and each level's rows and columns, given a tensor of the finest level.
// Its shape tells the input's size unless that is an argument.
static inline void oar_measure_grids(oar_reading *r, int kind, const oar_tensor *finest) {
    r->images = oar_extent_of(r, kind, finest, OAR_AXIS_B);
    if (!oar_has_grid(r->head.box_coding)) {
        r->rows[0] = oar_side_of(r, kind, finest, OAR_AXIS_H);
        r->columns[0] = oar_side_of(r, kind, finest, oar_is_flat(r) ? OAR_AXIS_N : OAR_AXIS_W);
        return;
    }
    int64_t size[2];
    for (int i = 0; i < 2; i++)
        size[i] = oar_is_given(r->args->input_size) ? oar_input_side(r->args->input_size, i)
                                                    : oar_side_of(r, kind, finest, OAR_AXIS_H + i) *
                                                          r->head.strides[oar_finest_level(r)];
    for (int level = 0; level < r->levels; level++) {
        r->rows[level] = oar_ceil_div(size[0], r->head.strides[level]);
        r->columns[level] = oar_ceil_div(size[1], r->head.strides[level]);
    }
}

// The kind whose shape tells the most: the one with the classes, or else the one with the boxes.
static inline int oar_telling_kind(const oar_reading *r) {
    const int *home = r->layout.home;
    return home[OAR_PART_CLASSES] >= 0 ? home[OAR_PART_CLASSES] : home[OAR_PART_BOX];
}

// Counts the classes, given a tensor of the telling kind.
static inline void oar_measure_classes(oar_reading *r, const oar_tensor *output) {
    const int kind = r->layout.home[OAR_PART_CLASSES];
    r->classes = kind < 0 ? 1 : r->head.num_classes;
    if (r->classes == 0)
        r->classes =
            oar_extent_of(r, kind, output, OAR_AXIS_CHANNELS) / oar_anchors_in_channels(r, kind) -
            oar_channels_before(r, kind, OAR_PARTS);
}

// What a measured reading asks of a tensor's axis.
static inline int64_t oar_wanted_extent(const oar_reading *r, int level, int kind, int axis) {
    switch (axis) {
    case OAR_AXIS_B: return r->images;
    case OAR_AXIS_A: return r->anchors;
    case OAR_AXIS_N:
        return oar_anchors_along_n(r, kind) *
               oar_positions(r, level, r->joined ? r->levels : level + 1);
    case OAR_AXIS_H: return r->rows[level];
    case OAR_AXIS_W: return r->columns[level];
    default: return oar_anchors_in_channels(r, kind) * oar_channels_before(r, kind, OAR_PARTS);
    }
}

static inline bool oar_has_shape(const oar_reading *r, int level, int kind,
                                 const oar_tensor *output) {
    if (!oar_has_rank(r, kind, output) || (!oar_is_flat(r) && oar_anchors_along_n(r, kind) > 1))
        return false;
    const int axes = oar_is_all_extra(&r->layout.tensors[kind]) ? OAR_AXIS_CHANNELS : OAR_AXES;
    for (int axis = 0; axis < axes; axis++) {
        const int position = oar_axis_position(r, kind, output, axis);
        if (position >= 0 && output->shape[position] != oar_wanted_extent(r, level, kind, axis))
            return false;
    }
    return true;
}

static inline bool oar_is_float(const oar_tensor *output) {
    return OAR_DTYPE(output->dtype) & OAR_DTYPES_FLOAT;
}

// Tells a tensor of scores from one of labels, which has the same shape: integers without a scale
// can only be labels.
static inline bool oar_has_dtype(const oar_reading *r, int level, int kind,
                                 const oar_tensor *output) {
    const int *home = r->layout.home;
    if (home[OAR_PART_SCORE] == home[OAR_PART_LABEL] || oar_is_given(r->args->scales))
        return true;
    if (!oar_is_float(output))
        return kind != home[OAR_PART_SCORE];
    const oar_arg outputs = r->args->outputs;
    for (int i = 0; kind == home[OAR_PART_LABEL] && i < outputs.count; i++)
        if (!oar_is_float(&outputs.tensor[i]) && oar_has_shape(r, level, kind, &outputs.tensor[i]))
            return false;
    return true;
}

static inline bool oar_fits(const oar_reading *r, int level, int kind, const oar_tensor *output) {
    return oar_has_shape(r, level, kind, output) && oar_has_dtype(r, level, kind, output);
}
