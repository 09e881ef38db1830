// The CPU kernels hold one pixel, or one bin, of several channels in each vector. These move such
// vectors to and from tensors of any layout.
#pragma once

#include "ops/roi/args.h"
#include "simd/dispatch.h"

// Part of one item of a tensor: as many channels as a vector has lanes, or fewer.
typedef struct oar_roi_window {
    const oar_roi_maps *maps;
    oar_dtype dtype;
    int32_t channels;
    int64_t item, first_channel;
    int32_t top, left, height, width;
} oar_roi_window;

static inline char *oar_roi_window_data(const oar_roi_window *window) {
    const oar_roi_maps *maps = window->maps;
    return (char *)maps->data +
           (window->item * maps->item_stride + window->first_channel * maps->channel_stride +
            window->top * maps->row_stride + window->left * maps->column_stride) *
               oar_dtype_size(window->dtype);
}

// `vectors` are row-major and aligned, f64 for f64 and f32 otherwise. Spare lanes load as 0.
typedef void oar_roi_move_fn(const oar_roi_window *window, void *vectors);
OAR_SIMD_DECLARE(oar_roi_move_fn, oar_roi_load_window);
OAR_SIMD_DECLARE(oar_roi_move_fn, oar_roi_store_window);

// Copies with streaming stores, except in the cache lines that `to` shares with its neighbours. A
// thread must call oar_roi_end_streams after its last copy.
typedef void oar_roi_stream_fn(char *to, const char *from, int64_t bytes);
typedef void oar_roi_end_streams_fn(void);
OAR_SIMD_DECLARE(oar_roi_stream_fn, oar_roi_stream);
OAR_SIMD_DECLARE(oar_roi_end_streams_fn, oar_roi_end_streams);

// This one takes any number of channels.
void oar_roi_zero_window(const oar_roi_window *window);
