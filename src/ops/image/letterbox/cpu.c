#include "math/scalar.h"
#include "simd.h"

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
