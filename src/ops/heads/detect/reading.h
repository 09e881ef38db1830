// How a call's tensors divide into the levels and parts of its head. Shape inference takes these
// steps one by one, and checks before each what it assumes.
#pragma once

#include "ops/heads/detect/heads.h"
#include "ops/heads/detect/layout.h"
#include "ops/heads/detect/plan.h"

typedef struct oar_reading {
    const oar_detect_args *args;
    oar_head head;
    oar_layout layout;

    // Set by oar_group_outputs.
    int levels, anchors; // the latter per cell
    int kinds;           // the layout's tensors that are present
    bool joined;         // each tensor holds all levels

    // Set by oar_measure_outputs.
    bool reversed;   // the outputs' levels are in the opposite order to the head's
    int64_t classes; // below 1 if the channels are too few
    int64_t rows[OAR_DETECT_MOST_LEVELS], columns[OAR_DETECT_MOST_LEVELS];
} oar_reading;

static inline bool oar_is_flat(const oar_reading *r) {
    return oar_has_axis(&r->layout.tensors[0], OAR_AXIS_N);
}

// False if the head cannot have so many outputs.
static inline bool oar_group_outputs(oar_reading *r) {
    const int count = r->args->outputs.count;
    r->levels = oar_has_grid(r->head.box_coding) ? r->head.level_count : 1;
    r->anchors = oar_has_anchors(r->head.box_coding) ? r->head.anchor_values / 2 / r->levels : 1;
    for (r->kinds = r->layout.count;; r->kinds--) {
        r->joined = oar_is_flat(r) && count == r->kinds;
        if (r->joined || count == r->kinds * r->levels)
            return true;
        if (!r->layout.last_is_optional || r->kinds < r->layout.count)
            return false;
    }
}

static inline int oar_output_number(const oar_reading *r, int level, int kind) {
    return r->joined ? kind : r->head.by_kind ? kind * r->levels + level : level * r->kinds + kind;
}

// 1 for an axis that the tensor lacks.
static inline int64_t oar_output_extent(const oar_reading *r, int level, int kind, int axis) {
    const int position = r->layout.tensors[kind].position[axis];
    const oar_tensor *output = &r->args->outputs.tensor[oar_output_number(r, level, kind)];
    return position < 0 ? 1 : output->shape[position];
}

// The place in the head's strides and anchors of one of the outputs' levels, and the other way.
static inline int oar_head_level(const oar_reading *r, int level) {
    return r->reversed ? r->levels - 1 - level : level;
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

static inline int64_t oar_given_cells(const oar_reading *r, int level) {
    return oar_output_extent(r, level, 0, OAR_AXIS_N) * oar_output_extent(r, level, 0, OAR_AXIS_H) *
           oar_output_extent(r, level, 0, OAR_AXIS_W);
}

// The height for axis 0 and the width for axis 1. One number is both.
static inline int64_t oar_input_side(oar_arg input_size, int axis) {
    return input_size.integers[input_size.count > 1 ? axis : 0];
}

// Without `input_size`, the finest level tells it.
static inline void oar_measure_grids(oar_reading *r) {
    const int64_t *strides = r->head.strides;
    const int last = r->levels - 1;
    const int64_t growth = oar_given_cells(r, last) - oar_given_cells(r, 0);
    r->reversed = growth != 0 && (growth > 0) == (strides[last] > strides[0]);
    int finest = 0;
    for (int level = 1; level <= last; level++)
        finest = strides[level] < strides[finest] ? level : finest;
    int64_t size[2];
    for (int i = 0; i < 2; i++)
        size[i] = oar_is_given(r->args->input_size)
                      ? oar_input_side(r->args->input_size, i)
                      : oar_output_extent(r, oar_head_level(r, finest), 0, OAR_AXIS_H + i) *
                            strides[finest];
    for (int level = 0; level <= last; level++) {
        r->rows[level] = oar_ceil_div(size[0], strides[oar_head_level(r, level)]);
        r->columns[level] = oar_ceil_div(size[1], strides[oar_head_level(r, level)]);
    }
}

// For outputs of the layout's ranks.
static inline void oar_measure_outputs(oar_reading *r) {
    r->reversed = false;
    if (oar_has_grid(r->head.box_coding)) {
        oar_measure_grids(r);
    } else {
        r->rows[0] = oar_output_extent(r, 0, 0, OAR_AXIS_H);
        r->columns[0] = oar_output_extent(r, 0, 0, oar_is_flat(r) ? OAR_AXIS_N : OAR_AXIS_W);
    }
    const int kind = r->layout.home[OAR_PART_CLASSES];
    r->classes = kind < 0 ? 1 : r->head.num_classes;
    if (r->classes == 0)
        r->classes =
            oar_output_extent(r, 0, kind, OAR_AXIS_CHANNELS) / oar_anchors_in_channels(r, kind) -
            oar_channels_before(r, kind, OAR_PARTS);
}
