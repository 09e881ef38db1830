// A call of detect as its kernels see it, whatever the head, and the formulas that they share.
//
// An image's cells are numbered by level, anchor, row and column. A candidate is a cell with one
// class whose score passes the threshold.
#pragma once

#include <math.h>
#include <oarlock/heads.h>

#include "engines/suppress/suppression.h"
#include "math/decode.h"
#include "math/half.h"
#include "math/sigmoid_floor.h"
#include "ops/image/transform.h"

enum {
    OAR_DETECT_MOST_LEVELS = 8,
    OAR_DETECT_MOST_ANCHORS = 64, // of all levels
    OAR_DETECT_MOST_BINS = 64,
    OAR_DETECT_MOST_LABELS = 1 << 24,
    // A softmax adds channel i to sum i mod 16, and then the upper half of the sums to the lower
    // until one is left, so that vectors and warps of any width get the same bits.
    OAR_SOFTMAX_SUMS = 16
};

// One part of one level.
typedef struct oar_field {
    const char *data;
    int64_t image, anchor, row, column, channel; // strides in bytes
    oar_dtype dtype;
    float scale, zero_point;
} oar_field;

typedef struct oar_level {
    oar_field box, objectness, scores, label;
    int32_t first; // cell
    int32_t rows, columns;
    int32_t first_anchor;
    float stride;
} oar_level;

typedef struct oar_box_rule {
    oar_box_coding coding;
    bool activated;
    int32_t bins;
    float scale_xy, cell_offset;
    float unit_x, unit_y; // pixels per unit of a corner or centre
} oar_box_rule;

typedef struct oar_detect_plan {
    int64_t images;
    int32_t level_count, anchors, cells; // `anchors` is per cell, and `cells` per image
    int32_t classes, label_bits;         // these are 1 and 0 for a labelled head
    int32_t background_side;             // -1 before the classes, 1 after them, 0 for none
    bool has_objectness, labelled, multi_label;
    bool pixel_mask; // boxes are fractions of the picture, not of the padded input
    oar_activation activation;
    oar_suppression suppression;
    float threshold;
    // A bound on raw values, so that most cells are dropped without an activation. An objectness
    // below it gives no candidate. Nor does a class score, unless that is multiplied by an
    // objectness that has no sigmoid and so may exceed 1.
    float floor;
    // A candidate whose score, class value or objectness is above this is an error, whatever its
    // label.
    float most_score;
    const char *excess_format; // of that error, on the host
    bool checks_fractions;     // any cell whose box lies beyond OAR_MOST_FRACTION is an error
    // Unless this is NULL, it is an error if one of its pictures does not fit the input.
    const float *checked_transform;
    int64_t input_height, input_width;
    int32_t most_candidates; // that an image can have
    int32_t most_ranked;     // of those, how many of the best can matter
    int64_t max_detections;
    oar_nms_rule nms;
    // If `filtered`, bit i of `wanted` lets label i pass, and none from `wanted_end` on does. The
    // kernel provides the bits.
    bool filtered;
    int32_t wanted_end;
    const uint32_t *wanted;
    oar_box_rule box;
    oar_level levels[OAR_DETECT_MOST_LEVELS];
    float anchor_sizes[OAR_DETECT_MOST_ANCHORS][2];
} oar_detect_plan;

typedef struct oar_cell {
    const oar_level *level;
    uint32_t anchor, row, column;
} oar_cell;

OAR_SHARED oar_cell oar_cell_in(const oar_level *level, uint32_t within) {
    const uint32_t line = within / (uint32_t)level->columns;
    const oar_cell cell = {level, line / (uint32_t)level->rows, line % (uint32_t)level->rows,
                           within % (uint32_t)level->columns};
    return cell;
}

OAR_SHARED oar_cell oar_cell_at(const oar_detect_plan *plan, int32_t number) {
    int level = 0;
    for (int next = 1; next < plan->level_count; next++)
        level += plan->levels[next].first <= number;
    return oar_cell_in(&plan->levels[level], (uint32_t)(number - plan->levels[level].first));
}

// The address of the cell's first channel.
OAR_SHARED const char *oar_field_at(const oar_field *field, int64_t image, oar_cell cell) {
    return field->data + image * field->image + cell.anchor * field->anchor +
           cell.row * field->row + cell.column * field->column;
}

OAR_SHARED float oar_dequantize(const oar_field *field, int32_t value) {
    return ((float)value - field->zero_point) * field->scale;
}

// The dtypes that no network computes in: they are read one element at a time.
OAR_SHARED bool oar_is_wide(oar_dtype dtype) {
    return dtype == OAR_F64 || dtype == OAR_I32 || dtype == OAR_U32 || dtype == OAR_I64 ||
           dtype == OAR_U64;
}

OAR_SHARED float oar_wide_value(const oar_field *field, const char *at) {
    if (field->dtype == OAR_F64)
        return (float)*(const double *)at;
    const float whole = field->dtype == OAR_I32   ? (float)*(const int32_t *)at
                        : field->dtype == OAR_U32 ? (float)*(const uint32_t *)at
                        : field->dtype == OAR_I64 ? (float)*(const int64_t *)at
                                                  : (float)*(const uint64_t *)at;
    return (whole - field->zero_point) * field->scale;
}

// `dtype` is the field's: pass a constant where speed matters.
OAR_SHARED float oar_field_value(const oar_field *field, oar_dtype dtype, const char *at) {
    switch (dtype) {
    case OAR_F32: return *(const float *)at;
    case OAR_F16: return oar_f16_to_f32(*(const uint16_t *)at);
    case OAR_BF16: return oar_bf16_to_f32(*(const uint16_t *)at);
    case OAR_I8: return oar_dequantize(field, *(const int8_t *)at);
    case OAR_U8: return oar_dequantize(field, *(const uint8_t *)at);
    case OAR_I16: return oar_dequantize(field, *(const int16_t *)at);
    case OAR_U16: return oar_dequantize(field, *(const uint16_t *)at);
    default: return oar_wide_value(field, at);
    }
}

OAR_SHARED float oar_cell_value(const oar_field *field, int64_t image, oar_cell cell,
                                int64_t channel) {
    return oar_field_value(field, field->dtype,
                           oar_field_at(field, image, cell) + channel * field->channel);
}

// Of a labelled head: the nearest whole number, or -1 if that is no label.
OAR_SHARED int32_t oar_cell_label(int64_t image, oar_cell cell) {
    const float label = rintf(oar_cell_value(&cell.level->label, image, cell, 0));
    return label >= 0 && label < (float)OAR_DETECT_MOST_LABELS ? (int32_t)label : -1;
}

OAR_SHARED bool oar_is_wanted(const oar_detect_plan *plan, int32_t label) {
    return label >= 0 && (!plan->filtered ||
                          (label < plan->wanted_end && plan->wanted[label / 32] >> label % 32 & 1));
}

// A candidate is one word, and the least is the best: by score, which is positive, then by cell,
// then by class. Its low half is its `slot`.
OAR_SHARED uint32_t oar_slot(const oar_detect_plan *plan, int32_t cell, int32_t label) {
    return (uint32_t)cell << plan->label_bits | (uint32_t)label;
}
OAR_SHARED uint64_t oar_candidate(float score, uint32_t slot) {
    return (uint64_t)~oar_f32_bits(score) << 32 | slot;
}
OAR_SHARED float oar_candidate_score(uint64_t candidate) {
    return oar_f32_from_bits(~(uint32_t)(candidate >> 32));
}
OAR_SHARED int32_t oar_candidate_cell(const oar_detect_plan *plan, uint64_t candidate) {
    return (int32_t)((uint32_t)candidate >> plan->label_bits);
}
OAR_SHARED int32_t oar_candidate_label(const oar_detect_plan *plan, int64_t image,
                                       uint64_t candidate) {
    if (plan->labelled)
        return oar_cell_label(image, oar_cell_at(plan, (int32_t)(uint32_t)candidate));
    return (int32_t)(candidate & ((1U << plan->label_bits) - 1));
}

// The label of a candidate. Another thread may have rewritten it since the scan accepted it, so a
// bad one becomes 0 here.
OAR_SHARED int32_t oar_listed_label(const oar_detect_plan *plan, int64_t image,
                                    uint64_t candidate) {
    const int32_t label = oar_candidate_label(plan, image, candidate);
    return label < 0 ? 0 : label;
}

// A positive value in hundredths, for a message.
OAR_SHARED int64_t oar_hundredths(float score) {
    return (int64_t)rintf(100 * (score < 1e9F ? score : 1e9F));
}

// How far a box's centre or first corner may lie, in sizes of the input, before it is taken for
// pixels. The formats are those of the errors, with the three integers that a GPU can report.
#define OAR_MOST_FRACTION 8.0F
#define OAR_PIXELS_FORMAT                                                                          \
    "the head takes boxes from 0 to 1, but image %lld of outputs has one at %lld.%02lld; pixels "  \
    "fit a head that is not normalized, such as 'end2end' or 'yolov8'"
#define OAR_MISFIT_FORMAT                                                                          \
    "input_size is too small for transform, whose image %lld needs a height of %lld and a width "  \
    "of %lld; give the (height, width) that letterbox was given"

typedef struct oar_picture_end {
    int64_t bottom, right;
} oar_picture_end;

// Where an image's picture ends in the input, for a plan with a `checked_transform`.
OAR_SHARED oar_picture_end oar_picture_end_of(const oar_detect_plan *plan, int64_t image) {
    const float *t = plan->checked_transform + OAR_TRANSFORM_COLUMNS * image;
    const float bottom = t[OAR_TRANSFORM_TOP] + t[OAR_TRANSFORM_RESIZED_HEIGHT];
    const float right = t[OAR_TRANSFORM_LEFT] + t[OAR_TRANSFORM_RESIZED_WIDTH];
    const oar_picture_end end = {bottom > 0 ? oar_hundredths(bottom) / 100 : 0,
                                 right > 0 ? oar_hundredths(right) / 100 : 0};
    return end;
}

OAR_SHARED bool oar_is_misfit(const oar_detect_plan *plan, oar_picture_end end) {
    return end.bottom > plan->input_height || end.right > plan->input_width;
}

#define LANE_TEMPLATE "ops/heads/detect/coding_tmpl.h"
#include "math/for_scalars.h"

// `values` are the box's four channels, or the means of its bins.
OAR_SHARED oar_box_f32 oar_cell_box(const oar_detect_plan *plan, oar_cell cell,
                                    const float values[4]) {
    const float *anchor = plan->anchor_sizes[cell.level->first_anchor + cell.anchor];
    const oar_site_f32 site = {(float)cell.column, (float)cell.row, cell.level->stride, anchor[0],
                               anchor[1]};
    return oar_decode_box_f32(&plan->box, values, site);
}

// Where the results go. `transform` is NULL or has a row for each image.
typedef struct oar_detect_results {
    const float *transform;
    float *boxes, *scores;
    int64_t *labels, *indices;
    int32_t *counts;
    uint32_t created; // as in oar_call
} oar_detect_results;

// `box` is in the network's input.
OAR_SHARED void oar_write_detection(const oar_detect_plan *plan, const oar_detect_results *to,
                                    int64_t image, int64_t rank, uint64_t candidate, int32_t label,
                                    oar_box_f32 box) {
    if (to->transform) {
        const float *t = to->transform + OAR_TRANSFORM_COLUMNS * image;
        const float width = t[OAR_TRANSFORM_SOURCE_WIDTH], height = t[OAR_TRANSFORM_SOURCE_HEIGHT];
        const bool masked = plan->pixel_mask;
        const float left = masked ? 0 : t[OAR_TRANSFORM_LEFT];
        const float top = masked ? 0 : t[OAR_TRANSFORM_TOP];
        const float gain_x = masked ? plan->box.unit_x / width : t[OAR_TRANSFORM_GAIN_X];
        const float gain_y = masked ? plan->box.unit_y / height : t[OAR_TRANSFORM_GAIN_Y];
        const oar_box_f32 source = {(box.x1 - left) / gain_x, (box.y1 - top) / gain_y,
                                    (box.x2 - left) / gain_x, (box.y2 - top) / gain_y};
        box = oar_clamp_box_f32(source, width, height);
    }
    const int64_t row = image * plan->max_detections + rank;
    ((oar_box_f32 *)to->boxes)[row] = box;
    to->scores[row] = oar_candidate_score(candidate);
    to->labels[row] = label;
    to->indices[row] = oar_candidate_cell(plan, candidate);
}
