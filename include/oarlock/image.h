// Operators that prepare images for a network. operator.h says how every call treats its outputs.
#ifndef OARLOCK_IMAGE_H
#define OARLOCK_IMAGE_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum oar_letterbox_mode {
    OAR_LETTERBOX_CENTER, // keeps the aspect; an odd pixel of padding goes to the right or bottom
    OAR_LETTERBOX_CORNER, // keeps the aspect, and pads on the right and at the bottom
    OAR_LETTERBOX_STRETCH
} oar_letterbox_mode;

// Start from oar_letterbox_defaults. Each array is in the order of the batch's channels.
typedef struct oar_letterbox_options {
    int64_t height, width; // of the network's input
    oar_letterbox_mode mode;
    oar_dtype dtype;    // f32, f16, bf16 or u8
    bool channels_last; // NHWC rather than NCHW
    bool swap_rb;       // BGR to RGB, or back
    bool upscale;       // if false, an image that fits keeps its size
    bool round_down;    // the resized sizes, which otherwise round to nearest
    int32_t channels;   // 1 or 3; with 0 it is 1 if every image is grey
    int64_t fill[3];    // the padding's grey levels
    // A grey level becomes (level - mean) * scale. For u8 they must be 0 and 1.
    double mean[3], scale[3];
} oar_letterbox_options;

// Centred, padded with 114, NCHW, and for a float dtype scaled to [0, 1].
OAR_API oar_letterbox_options oar_letterbox_defaults(int64_t height, int64_t width,
                                                     oar_dtype dtype);

// Resizes, pads and normalises u8 images into one `batch`. Each of the `count` tensors is [H, W],
// [H, W, C] or [N, H, W, C], with any strides and with 1, 3 or 4 channels; a fourth is ignored.
//
// `transform` is f32 [B, 8], each row (gain_x, gain_y, left, top, resized_width, resized_height,
// source_width, source_height): a point of the source lies at point * gain + (left, top).
OAR_API oar_status oar_letterbox(const oar_context *context, const oar_tensor *images,
                                 int32_t count, const oar_letterbox_options *options,
                                 oar_tensor *batch, oar_tensor *transform);

// From here, `make generate` writes this file.
// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
