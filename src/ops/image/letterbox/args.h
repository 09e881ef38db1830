// The arguments of letterbox, and where they put each image.
#pragma once

#include <oarlock/image.h>

#include "math/bilinear.h"
#include "ops/image/args.h"
#include "ops/image/transform.h"

// Every size up to this is exact in the transform's f32.
enum { OAR_LETTERBOX_MAX_SIDE = 1 << 24 };

// -1 for a name that is none.
static inline int oar_letterbox_mode_named(const char *name) {
    return strcmp(name, "center") == 0    ? OAR_LETTERBOX_CENTER
           : strcmp(name, "corner") == 0  ? OAR_LETTERBOX_CORNER
           : strcmp(name, "stretch") == 0 ? OAR_LETTERBOX_STRETCH
                                          : -1;
}

static inline double oar_letterbox_usual_scale(oar_dtype dtype) {
    return dtype == OAR_U8 ? 1 : 1.0 / 255;
}

// The dense batch, and how grey levels become its values.
typedef struct oar_canvas {
    void *data;
    float *transform;
    oar_dtype dtype;
    int32_t height, width, channels;
    bool channels_last;
    uint8_t fill[3];
    float mean[3], scale[3];
} oar_canvas;

static inline oar_canvas oar_canvas_of(const oar_letterbox_args *args) {
    const oar_tensor *batch = args->batch.output;
    const bool last = strcmp(args->layout.text, "NHWC") == 0;
    oar_canvas canvas = {oar_tensor_data(batch),
                         (float *)oar_tensor_data(args->transform.output),
                         batch->dtype,
                         (int32_t)batch->shape[last ? 1 : 2],
                         (int32_t)batch->shape[last ? 2 : 3],
                         (int32_t)batch->shape[last ? 3 : 1],
                         last};
    for (int c = 0; c < canvas.channels; c++) {
        canvas.fill[c] = (uint8_t)args->fill.integers[args->fill.count > 1 ? c : 0];
        canvas.mean[c] = (float)args->mean.reals[args->mean.count > 1 ? c : 0];
        canvas.scale[c] = (float)(args->scale.kind == OAR_ARG_ABSENT
                                      ? oar_letterbox_usual_scale(batch->dtype)
                                      : args->scale.reals[args->scale.count > 1 ? c : 0]);
    }
    return canvas;
}

OAR_SHARED float oar_canvas_value(const oar_canvas *canvas, int channel, int32_t level) {
    return ((float)level - canvas->mean[channel]) * canvas->scale[channel];
}

// One axis of an image, and its place on the canvas.
typedef struct oar_picture_axis {
    int64_t stride;
    double step;
    int32_t source, resized, pad;
    float gain;
} oar_picture_axis;

// One tensor of `images`. Channel c of the canvas reads `data + c * channel_stride`.
typedef struct oar_picture {
    const uint8_t *data;
    int64_t image_stride, channel_stride;
    oar_picture_axis rows, columns;
} oar_picture;

static inline int oar_picture_row_axis(const oar_tensor *image) { return image->rank == 4; }

static inline int64_t oar_picture_count(const oar_tensor *image) {
    return image->rank == 4 ? image->shape[0] : 1;
}

static inline int64_t oar_picture_channels(const oar_tensor *image) {
    return image->rank == 2 ? 1 : image->shape[image->rank - 1];
}

static inline oar_picture_axis oar_picture_axis_of(const oar_letterbox_args *args, int mode,
                                                   const oar_tensor *image, int axis, double gain,
                                                   int32_t room) {
    const int32_t source = (int32_t)image->shape[axis];
    const double wanted = mode == OAR_LETTERBOX_STRETCH ? room
                          : args->round_down.integer    ? source * gain
                                                        : rint(source * gain);
    const int32_t resized = wanted < 1 ? 1 : (int32_t)wanted;
    const oar_picture_axis placed = {source > 1 ? image->strides[axis] : 0,
                                     oar_bilinear_step(source, resized),
                                     source,
                                     resized,
                                     mode == OAR_LETTERBOX_CENTER ? (room - resized) / 2 : 0,
                                     (float)((double)resized / source)};
    return placed;
}

static inline oar_picture oar_picture_of(const oar_letterbox_args *args, const oar_canvas *canvas,
                                         const oar_tensor *image) {
    const int mode = oar_letterbox_mode_named(args->mode.text), axis = oar_picture_row_axis(image);
    const double down = canvas->height / (double)image->shape[axis];
    const double across = canvas->width / (double)image->shape[axis + 1];
    const double fitting = down < across ? down : across;
    const double gain = fitting > 1 && !args->upscale.integer ? 1 : fitting;
    const int64_t stride = oar_picture_channels(image) > 1 ? image->strides[axis + 2] : 0;
    const bool swap = args->swap_rb.integer;
    const oar_picture picture = {
        (const uint8_t *)oar_tensor_data(image) + (swap ? 2 * stride : 0),
        oar_picture_count(image) > 1 ? image->strides[0] : 0, swap ? -stride : stride,
        oar_picture_axis_of(args, mode, image, axis, gain, canvas->height),
        oar_picture_axis_of(args, mode, image, axis + 1, gain, canvas->width)};
    return picture;
}

OAR_SHARED void oar_picture_write_transform(const oar_picture *picture, const oar_canvas *canvas,
                                            int64_t image) {
    float *row = canvas->transform + image * OAR_TRANSFORM_COLUMNS;
    row[OAR_TRANSFORM_GAIN_X] = picture->columns.gain;
    row[OAR_TRANSFORM_GAIN_Y] = picture->rows.gain;
    row[OAR_TRANSFORM_LEFT] = (float)picture->columns.pad;
    row[OAR_TRANSFORM_TOP] = (float)picture->rows.pad;
    row[OAR_TRANSFORM_RESIZED_WIDTH] = (float)picture->columns.resized;
    row[OAR_TRANSFORM_RESIZED_HEIGHT] = (float)picture->rows.resized;
    row[OAR_TRANSFORM_SOURCE_WIDTH] = (float)picture->columns.source;
    row[OAR_TRANSFORM_SOURCE_HEIGHT] = (float)picture->rows.source;
}

// For the canvas's row or column `at`, which must lie in the picture.
OAR_SHARED oar_bilinear_tap oar_picture_tap(const oar_picture_axis *axis, int32_t at) {
    return oar_bilinear_tap_at(at - axis->pad, axis->step, axis->source);
}

OAR_SHARED bool oar_picture_covers(const oar_picture_axis *axis, int32_t at) {
    return at >= axis->pad && at < axis->pad + axis->resized;
}

// The grey level between the taps, in the plane that begins at `plane`.
OAR_SHARED int32_t oar_picture_level(const oar_picture *picture, const uint8_t *plane,
                                     oar_bilinear_tap y, oar_bilinear_tap x) {
    const uint8_t *upper = plane + y.first * picture->rows.stride;
    const uint8_t *lower = plane + y.second * picture->rows.stride;
    const int64_t left = x.first * picture->columns.stride;
    const int64_t right = x.second * picture->columns.stride;
    return oar_bilinear_down(oar_bilinear_across(upper[left], upper[right], x.weight),
                             oar_bilinear_across(lower[left], lower[right], x.weight), y.weight);
}
