#include <float.h>

#include "args.h"
#include "math/scalar.h"
#include "ops/describe.h"
#include "simd.h"

static oar_status check_image(const oar_tensor *image, int32_t i, int64_t channels) {
    const int axis = oar_picture_row_axis(image);
    const int64_t own = image->rank < 2 || image->rank > 4 ? 0 : oar_picture_channels(image);
    if (own != 1 && own != 3 && own != 4)
        return oar_fail(OAR_BAD_VALUE,
                        "images[%d] has shape %s; it must be [H, W], [H, W, C] or [N, H, W, C] "
                        "with 1, 3 or 4 channels",
                        i, oar_format_shape(image).text);
    for (int side = axis; side < axis + 2; side++)
        if (image->shape[side] < 1 || image->shape[side] > OAR_LETTERBOX_MAX_SIDE)
            return oar_fail(OAR_BAD_VALUE,
                            "images[%d] has shape %s; its height and width must be from 1 to %d", i,
                            oar_format_shape(image).text, OAR_LETTERBOX_MAX_SIDE);
    if (own > 1 && channels == 1)
        return oar_fail(OAR_BAD_VALUE, "channels is 1, but images[%d] has %" PRId64, i, own);
    return OAR_OK;
}

static oar_status check_per_channel(const char *name, const oar_arg *list, int64_t channels) {
    if (list->count == 1 || list->count == 3) {
        bool alike = true;
        for (int c = 1; c < list->count; c++)
            alike &= list->kind == OAR_ARG_INTS ? list->integers[c] == list->integers[0]
                                                : list->reals[c] == list->reals[0];
        if (alike || channels == 3)
            return OAR_OK;
    }
    return oar_fail(OAR_BAD_VALUE, "%s has %d values, but the batch has %" PRId64 " channel%s",
                    name, list->count, channels, channels == 1 ? "" : "s");
}

static oar_status check_terms(const char *name, const oar_arg *list, int64_t channels,
                              oar_dtype dtype, double neutral) {
    for (int c = 0; c < list->count; c++) {
        const double value = list->reals[c];
        if (!(fabs(value) <= FLT_MAX))
            return oar_fail(OAR_BAD_VALUE, "%s is %g; it must be finite in float32", name, value);
        if (dtype == OAR_U8 && value != neutral)
            return oar_fail(OAR_BAD_VALUE, "%s is %g; for dtype uint8 it must be %g", name, value,
                            neutral);
    }
    return check_per_channel(name, list, channels);
}

static oar_status check_values(const oar_letterbox_args *args, int64_t channels) {
    const oar_dtype dtype = (oar_dtype)args->dtype.integer;
    if (dtype != OAR_F32 && dtype != OAR_F16 && dtype != OAR_BF16 && dtype != OAR_U8)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be float32, float16, bfloat16 or uint8",
                        oar_dtype_name(dtype));
    OAR_TRY(check_per_channel("fill", &args->fill, channels));
    for (int c = 0; c < args->fill.count; c++)
        OAR_TRY(oar_check_range("fill", args->fill.integers[c], 0, UINT8_MAX));
    OAR_TRY(check_terms("mean", &args->mean, channels, dtype, 0));
    return args->scale.kind == OAR_ARG_ABSENT
               ? OAR_OK
               : check_terms("scale", &args->scale, channels, dtype, 1);
}

static oar_status check_placing(const oar_letterbox_args *args) {
    if (args->size.count != 1 && args->size.count != 2)
        return oar_fail(OAR_BAD_VALUE, "size has %d values; it needs one, or (height, width)",
                        args->size.count);
    for (int side = 0; side < args->size.count; side++)
        OAR_TRY(oar_check_range("size", args->size.integers[side], 1, OAR_LETTERBOX_MAX_SIDE));
    const int mode = oar_letterbox_mode_named(args->mode.text);
    if (mode < 0)
        return oar_fail(OAR_BAD_VALUE, "mode is '%s'; it must be 'center', 'corner' or 'stretch'",
                        args->mode.text);
    if (mode == OAR_LETTERBOX_STRETCH && !args->upscale.integer)
        return oar_fail(OAR_BAD_VALUE, "upscale is false, but mode 'stretch' always fills size");
    return OAR_OK;
}

oar_status oar_letterbox_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_letterbox_args *args = (const void *)list;
    const bool given = args->channels.kind != OAR_ARG_ABSENT;
    int64_t images = 0, channels = given ? args->channels.integer : 1;
    if (channels != 1 && channels != 3)
        return oar_fail(OAR_BAD_VALUE, "channels is %" PRId64 "; it must be 1 or 3", channels);
    for (int32_t i = 0; i < args->images.count; i++) {
        const oar_tensor *image = &args->images.tensor[i];
        OAR_TRY(check_image(image, i, given ? channels : 3));
        channels = oar_picture_channels(image) > 1 ? 3 : channels;
        if (__builtin_add_overflow(images, oar_picture_count(image), &images))
            return oar_fail(OAR_BAD_VALUE, "the number of images overflows");
    }
    OAR_TRY(check_placing(args));
    OAR_TRY(check_values(args, channels));

    const int64_t height = args->size.integers[0];
    const int64_t width = args->size.integers[args->size.count - 1];
    const oar_dtype dtype = (oar_dtype)args->dtype.integer;
    if (strcmp(args->layout.text, "NCHW") == 0)
        oar_tensor_set_shape(&outputs[0], dtype, OAR_SHAPE(images, channels, height, width));
    else if (strcmp(args->layout.text, "NHWC") == 0)
        oar_tensor_set_shape(&outputs[0], dtype, OAR_SHAPE(images, height, width, channels));
    else
        return oar_fail(OAR_BAD_VALUE, "layout is '%s'; it must be 'NCHW' or 'NHWC'",
                        args->layout.text);
    oar_tensor_set_shape(&outputs[1], OAR_F32, OAR_SHAPE(images, OAR_TRANSFORM_COLUMNS));
    return OAR_OK;
}

enum { GRAIN_SAMPLES = 49152 };

static void fill_padding(const oar_letterbox_job *job, char *padding) {
    const oar_canvas *canvas = &job->canvas;
    const int64_t pixel_bytes = (int64_t)job->period * oar_dtype_size(canvas->dtype);
    const int64_t row_bytes = canvas->width * pixel_bytes;
    for (int p = 0; p < job->planes; p++, padding += row_bytes) {
        for (int i = 0; i < job->period; i++)
            oar_store_f64(padding, canvas->dtype, i,
                          oar_canvas_value(canvas, p + i, canvas->fill[p + i]));
        for (int64_t done = pixel_bytes; done < row_bytes; done *= 2)
            memcpy(padding + done, padding, (size_t)oar_min_i64(done, row_bytes - done));
    }
}

static oar_status run(const oar_call *call) {
    const oar_letterbox_args *args = (const void *)call->args;
    oar_letterbox_job job = {args, oar_canvas_of(args)};
    const oar_canvas *canvas = &job.canvas;
    job.period = canvas->channels_last ? canvas->channels : 1;
    job.planes = canvas->channels / job.period;
    job.slots = oar_round_up((int64_t)canvas->width * job.period, OAR_LETTERBOX_SLOT_STEP);

    const int64_t row_samples = (int64_t)canvas->width * canvas->channels;
    const int64_t rows = args->batch.output->shape[0] * canvas->height;
    const int64_t grain = oar_ceil_div(GRAIN_SAMPLES, row_samples);
    const int64_t workers = oar_min_i64(call->threads, oar_ceil_div(rows, grain));
    int64_t *first_images;
    char *padding;
    OAR_WORKSPACE(call, first_images, args->images.count);
    OAR_WORKSPACE(call, padding, row_samples * oar_dtype_size(canvas->dtype));
    OAR_WORKSPACE(call, job.workers, workers);
    OAR_WORKSPACE(call, job.scratch, workers * job.slots * OAR_LETTERBOX_SCRATCH);

    first_images[0] = 0;
    for (int32_t i = 1; i < args->images.count; i++)
        first_images[i] = first_images[i - 1] + oar_picture_count(&args->images.tensor[i - 1]);
    fill_padding(&job, padding);
    for (int64_t worker = 0; worker < workers; worker++)
        job.workers[worker].tensor = -1;
    job.first_images = first_images;
    job.padding = padding;
    oar_parallel_for(call, rows, grain, OAR_SIMD_SELECT(call, oar_letterbox_paint), &job);
    return OAR_OK;
}

const oar_kernel oar_letterbox_cpu_kernels[] = {
    {"letterbox", "letterbox_simd", run, OAR_DTYPE(OAR_U8),
     .strided = OAR_STRIDED(oar_letterbox_args, images)},
    {0},
};
