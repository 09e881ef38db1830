// The columns of a transform: f32 [images, OAR_TRANSFORM_COLUMNS], written by letterbox.
//
//     network x = source x * GAIN_X + LEFT        network y = source y * GAIN_Y + TOP
//
// LEFT and TOP are the whole pixels of padding that were applied. Each gain is its axis's resized
// size over its source size.
#pragma once

enum {
    OAR_TRANSFORM_GAIN_X,
    OAR_TRANSFORM_GAIN_Y,
    OAR_TRANSFORM_LEFT,
    OAR_TRANSFORM_TOP,
    OAR_TRANSFORM_RESIZED_WIDTH,
    OAR_TRANSFORM_RESIZED_HEIGHT,
    OAR_TRANSFORM_SOURCE_WIDTH,
    OAR_TRANSFORM_SOURCE_HEIGHT,
    OAR_TRANSFORM_COLUMNS
};
