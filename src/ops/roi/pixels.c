#include "ops/roi/pixels.h"

#include <inttypes.h>

typedef struct axis {
    int64_t extent, stride; // bytes
} axis;

static void order(axis *outer, axis *inner) {
    if (imaxabs(outer->stride) >= imaxabs(inner->stride))
        return;
    const axis swapped = *outer;
    *outer = *inner;
    *inner = swapped;
}

static void merge(axis *outer, axis *inner) {
    if (outer->stride != inner->extent * inner->stride)
        return;
    inner->extent *= outer->extent;
    outer->extent = 1;
}

void oar_roi_zero_window(const oar_roi_window *window) {
    const oar_roi_maps *maps = window->maps;
    const int64_t size = oar_dtype_size(window->dtype);
    if (window->height == 0 || window->width == 0)
        return;
    axis outer = {window->channels, maps->channel_stride * size};
    axis middle = {window->height, maps->row_stride * size};
    axis inner = {window->width, maps->column_stride * size};
    order(&outer, &middle);
    order(&middle, &inner);
    order(&outer, &middle);
    merge(&middle, &inner);
    if (middle.extent == 1)
        merge(&outer, &inner);
    const int64_t at_once = inner.stride == size ? inner.extent : 1;
    char *data = oar_roi_window_data(window);
    for (int64_t i = 0; i < outer.extent; i++)
        for (int64_t j = 0; j < middle.extent; j++)
            for (int64_t k = 0; k < inner.extent; k += at_once)
                memset(data + i * outer.stride + j * middle.stride + k * inner.stride, 0,
                       (size_t)(at_once * size));
}
