#include <math.h>

#include "args.h"
#include "check/case.h"
#include "math/scalar.h"
#include "math/shared.h"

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

static void draw_sides(oar_case *c, int64_t area, int64_t sides[2]) {
    const int longer = oar_case_chance(c, 0.7);
    sides[!longer] = 1 + oar_case_extent(c, (int64_t)sqrt((double)area));
    sides[longer] =
        1 + oar_case_extent(c, oar_min_i64(area / sides[!longer], 4 * sides[!longer] + 99));
}

static oar_tensor draw_image(oar_case *c, int64_t area, bool grey) {
    const int64_t channels = grey ? 1 : (int64_t[]){1, 3, 3, 3, 4}[oar_case_int(c, 0, 4)];
    int64_t shape[] = {oar_case_int(c, 0, 3), 0, 0, channels};
    draw_sides(c, area, shape + 1);
    const bool many = oar_case_chance(c, 0.2);
    const int rank = many ? 4 : channels == 1 && oar_case_chance(c, 0.5) ? 2 : 3;
    return *oar_case_tensor(c, OAR_U8, rank, shape + !many, OAR_FILL_BITS);
}

static void draw_terms(oar_case *c, const char *name, int count, double low, double high) {
    double *values = oar_case_memory(c, 3 * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = oar_case_real(c, low, high);
    if (oar_case_chance(c, 0.7))
        oar_case_set(c, name, oar_arg_floats(values, count));
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int count = (int)oar_case_int(c, 1, oar_case_chance(c, 0.9) ? 3 : 90);
    const int64_t area = oar_case_budget(c) / count + 16;
    const bool grey = oar_case_chance(c, 0.2);
    oar_tensor *images = oar_case_memory(c, count * sizeof *images);
    for (int i = 0; i < count; i++)
        images[i] = draw_image(c, 4 * area, grey);
    int64_t *size = oar_case_memory(c, 5 * sizeof *size), *fill = size + 2;
    draw_sides(c, area, size);
    for (int i = 0; i < 3; i++)
        fill[i] = oar_case_int(c, 0, 255);
    const int64_t mode = oar_case_int(c, 0, 2);
    const oar_dtype result = oar_case_dtype(c, OAR_DTYPE(OAR_U8) | OAR_DTYPE(OAR_F16) |
                                                   OAR_DTYPE(OAR_BF16) | OAR_DTYPE(OAR_F32));

    oar_case_set(c, "images", oar_arg_tensors(images, count));
    oar_case_set(c, "size", oar_arg_ints(size, 2));
    oar_case_set(c, "mode", oar_arg_text((const char *[]){"center", "corner", "stretch"}[mode]));
    oar_case_set(c, "fill", oar_arg_ints(fill, grey ? 1 : 3));
    oar_case_set(c, "swap_rb", oar_arg_bool(oar_case_chance(c, 0.5)));
    oar_case_set(c, "layout", oar_arg_text(oar_case_chance(c, 0.5) ? "NCHW" : "NHWC"));
    oar_case_set(c, "dtype", oar_arg_dtype(result));
    oar_case_set(c, "upscale", oar_arg_bool(mode == 2 || oar_case_chance(c, 0.8)));
    oar_case_set(c, "round_down", oar_arg_bool(oar_case_chance(c, 0.3)));
    if (!grey)
        oar_case_set(c, "channels", oar_arg_int(3));
    if (result != OAR_U8) {
        draw_terms(c, "mean", grey ? 1 : 3, 0, 255);
        draw_terms(c, "scale", grey ? 1 : 3, -0.1, 1);
    }
}

// sizes: images, height, width, the side of the batch, its dtype, channels last.
static void build(oar_case *c, const int64_t *sizes) {
    const int64_t shape[] = {sizes[0], sizes[1], sizes[2], 3};
    oar_case_set(c, "images",
                 oar_arg_tensors(oar_case_tensor(c, OAR_U8, 4, shape, OAR_FILL_BITS), 1));
    oar_case_set(c, "size", oar_arg_ints(sizes + 3, 1));
    oar_case_set(c, "swap_rb", oar_arg_bool(true));
    oar_case_set(c, "dtype", oar_arg_dtype((oar_dtype)sizes[4]));
    oar_case_set(c, "layout", oar_arg_text(sizes[5] ? "NHWC" : "NCHW"));
}

static const oar_workload workloads[] = {
    {"375x500 to 640 f32", build, {1, 375, 500, 640, OAR_F32}},
    {"1080x1920 to 640 f32", build, {1, 1080, 1920, 640, OAR_F32}},
    {"1080x1920 to 416 u8 NHWC", build, {1, 1080, 1920, 416, OAR_U8, true}},
    {"16x720x1280 to 640 f16", build, {16, 720, 1280, 640, OAR_F16}},
    {0},
};

const oar_cases oar_letterbox_cases = {draw, .workloads = workloads};
