#include "args.h"
#include "math/scalar.h"

static void paint(const oar_canvas *canvas, const oar_picture *picture, const uint8_t *source,
                  int64_t image) {
    for (int c = 0; c < canvas->channels; c++) {
        for (int32_t y = 0; y < canvas->height; y++) {
            for (int32_t x = 0; x < canvas->width; x++) {
                int32_t level = canvas->fill[c];
                if (oar_picture_covers(&picture->rows, y) &&
                    oar_picture_covers(&picture->columns, x))
                    level = oar_picture_level(picture, source + c * picture->channel_stride,
                                              oar_picture_tap(&picture->rows, y),
                                              oar_picture_tap(&picture->columns, x));
                const int64_t at =
                    canvas->channels_last
                        ? ((image * canvas->height + y) * canvas->width + x) * canvas->channels + c
                        : ((image * canvas->channels + c) * canvas->height + y) * canvas->width + x;
                oar_store_f64(canvas->data, canvas->dtype, at, oar_canvas_value(canvas, c, level));
            }
        }
    }
}

oar_status oar_letterbox_ref(const oar_call *call) {
    const oar_letterbox_args *args = (const void *)call->args;
    const oar_canvas canvas = oar_canvas_of(args);
    int64_t image = 0;
    for (int32_t i = 0; i < args->images.count; i++) {
        const oar_picture picture = oar_picture_of(args, &canvas, &args->images.tensor[i]);
        for (int64_t n = 0; n < oar_picture_count(&args->images.tensor[i]); n++, image++) {
            paint(&canvas, &picture, picture.data + n * picture.image_stride, image);
            oar_picture_write_transform(&picture, &canvas, image);
        }
    }
    return OAR_OK;
}
