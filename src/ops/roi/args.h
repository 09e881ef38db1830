// The family's arguments, and the one form in which its kernels take them.
#pragma once

#include "engines/index/counts.h"
#include "ops/roi/geometry.h"

#define OAR_FAMILY "ops/roi/operators.def"
#include "ops/structs.h"

// A tensor of rank 4. Strides are in elements.
typedef struct oar_roi_maps {
    void *data;
    int32_t height, width;
    int64_t item_stride, channel_stride, row_stride, column_stride;
} oar_roi_maps;

typedef struct oar_roi_pooling {
    oar_roi_maps features; // x or its gradient: an item is an image
    oar_roi_maps pooled;   // out or its gradient: an item is a box
    int64_t channels;
    oar_dtype dtype, box_dtype;
    const void *boxes; // dense
    oar_counts counts;
    oar_roi_rule rule;
} oar_roi_pooling;

// An axis of extent 1 gets the stride that it would have in a dense tensor.
static inline oar_roi_maps oar_roi_maps_of(const oar_tensor *tensor) {
    int64_t strides[5] = {0, 0, 0, 0, 1};
    for (int axis = 3; axis >= 0; axis--)
        strides[axis] = tensor->shape[axis] > 1 ? tensor->strides[axis]
                        : axis == 3             ? 1
                                                : strides[axis + 1] * tensor->shape[axis + 1];
    const oar_roi_maps maps = {oar_tensor_data(tensor),
                               (int32_t)tensor->shape[2],
                               (int32_t)tensor->shape[3],
                               strides[0],
                               strides[1],
                               strides[2],
                               strides[3]};
    return maps;
}

static inline oar_roi_pooling oar_roi_pooling_of(const oar_tensor *features,
                                                 const oar_tensor *pooled, const oar_tensor *boxes,
                                                 const oar_tensor *boxes_num, bool padded,
                                                 oar_roi_rule rule) {
    rule.single = features->dtype != OAR_F64;
    rule.coarse = boxes_num != NULL; // boxes that name their image are torchvision's form
    oar_counts counts = oar_counts_of(boxes_num, boxes->shape[0], padded,
                                      OAR_COUNTS_MESSAGES("boxes_num", "boxes"));
    counts.mixed = !boxes_num;
    counts.images = features->shape[0];
    const oar_roi_pooling pooling = {oar_roi_maps_of(features),
                                     oar_roi_maps_of(pooled),
                                     features->shape[1],
                                     features->dtype,
                                     boxes->dtype,
                                     oar_tensor_data(boxes),
                                     counts,
                                     rule};
    return pooling;
}

static inline oar_roi_pooling oar_roi_align_pooling(const oar_call *call) {
    const oar_roi_align_args *args = (const oar_roi_align_args *)call->args;
    const oar_roi_rule rule = {args->spatial_scale.real, args->sampling_ratio.integer,
                               args->aligned.integer != 0};
    return oar_roi_pooling_of(args->x.tensor, args->out.output, args->boxes.tensor,
                              args->boxes_num.tensor, args->padded.integer, rule);
}

static inline oar_roi_pooling oar_roi_align_grad_pooling(const oar_call *call) {
    const oar_roi_align_grad_args *args = (const oar_roi_align_grad_args *)call->args;
    const oar_roi_rule rule = {args->spatial_scale.real, args->sampling_ratio.integer,
                               args->aligned.integer != 0};
    return oar_roi_pooling_of(args->x_grad.output, args->out_grad.tensor, args->boxes.tensor,
                              args->boxes_num.tensor, args->padded.integer, rule);
}

static inline oar_roi_pooling oar_roi_pool_pooling(const oar_call *call) {
    const oar_roi_pool_args *args = (const oar_roi_pool_args *)call->args;
    const oar_roi_rule rule = {args->spatial_scale.real, 0, false, /* maximum */ true};
    return oar_roi_pooling_of(args->x.tensor, args->out.output, args->boxes.tensor,
                              args->boxes_num.tensor, args->padded.integer, rule);
}

static inline oar_roi_pooling oar_roi_pool_grad_pooling(const oar_call *call) {
    const oar_roi_pool_grad_args *args = (const oar_roi_pool_grad_args *)call->args;
    const oar_roi_rule rule = {args->spatial_scale.real, 0, false, /* maximum */ true};
    return oar_roi_pooling_of(args->x_grad.output, args->out_grad.tensor, args->boxes.tensor,
                              args->boxes_num.tensor, args->padded.integer, rule);
}

// Unlike oar_load_f64, this is small enough to inline and is quickest for f32.
OAR_SHARED double oar_roi_coordinate(const oar_roi_pooling *pooling, int64_t i) {
    if (pooling->box_dtype == OAR_F32)
        return ((const float *)pooling->boxes)[i];
    if (pooling->box_dtype == OAR_F64)
        return ((const double *)pooling->boxes)[i];
    const uint16_t half = ((const uint16_t *)pooling->boxes)[i];
    return pooling->box_dtype == OAR_F16 ? oar_f16_to_f32(half) : oar_bf16_to_f32(half);
}

// With mixed rows: the image that a box names, or -1 if there is no such.
OAR_SHARED int32_t oar_roi_named_image(const oar_roi_pooling *pooling, int64_t box) {
    const double named = oar_roi_coordinate(pooling, 5 * box);
    return named >= 0 && named < (double)pooling->counts.images ? (int32_t)named : -1;
}

// The image to read for a box, given the one that the counts say. A box without one reads nothing.
OAR_SHARED int32_t oar_roi_image(const oar_roi_pooling *pooling, int64_t box, int32_t counted) {
    const int32_t image = pooling->counts.mixed ? oar_roi_named_image(pooling, box) : counted;
    return image < 0 ? 0 : image;
}

// For a box among the image's rows.
OAR_SHARED bool oar_roi_belongs(const oar_roi_pooling *pooling, int64_t box, int64_t image) {
    return !pooling->counts.mixed || oar_roi_named_image(pooling, box) == image;
}

// Once the counts are checked: for each image, a span of rows that holds all its boxes.
static inline oar_status oar_roi_rows_by_image(const oar_call *call, const oar_roi_pooling *pooling,
                                               const oar_roi_span **found) {
    const oar_counts *counts = &pooling->counts;
    oar_roi_span *spans;
    OAR_WORKSPACE(call, spans, counts->images);
    for (int32_t image = 0, end = 0; image < counts->images; image++) {
        spans[image].begin = end;
        spans[image].end = end += counts->mixed ? 0 : (int32_t)oar_count_at(counts, image);
    }
    for (int32_t box = 0; counts->mixed && box < counts->rows; box++) {
        const int32_t image = oar_roi_named_image(pooling, box);
        if (image < 0)
            continue;
        spans[image].begin = spans[image].end ? spans[image].begin : box;
        spans[image].end = box + 1;
    }
    *found = spans;
    return OAR_OK;
}

// A kernel may pass `pooling->rule` with its flags replaced by constants.
OAR_SHARED oar_roi_axis oar_roi_box_axis(const oar_roi_pooling *pooling, oar_roi_rule rule,
                                         int64_t box, bool vertical) {
    const bool mixed = pooling->counts.mixed;
    const int64_t low = (mixed ? 5 * box + 1 : 4 * box) + vertical;
    const bool stray = mixed && oar_roi_named_image(pooling, box) < 0;
    return oar_roi_axis_of(rule, stray ? NAN : oar_roi_coordinate(pooling, low),
                           oar_roi_coordinate(pooling, low + 2),
                           vertical ? pooling->pooled.height : pooling->pooled.width,
                           vertical ? pooling->features.height : pooling->features.width);
}
