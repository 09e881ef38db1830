// A thread owns a strip of rows of one image in one block of channels, and adds up what the boxes
// give it in their order. So the result does not depend on the threads.
#include "simd.h"

enum { STRIP_BYTES = 512 << 10, GRAIN_VECTORS = 10000 };

typedef struct job {
    const oar_roi_pooling *pooling;
    const oar_roi_plan *plans;
    const oar_roi_span *rows; // of each image's boxes
    int64_t blocks, strips;
    int32_t lanes, vector_bytes, strip_height;
    char *scratch; // for each worker: sums, gradient, line
    int64_t sums_bytes, gradient_bytes, worker_bytes;
    bool cleared; // the output, beforehand
    oar_roi_move_fn *load, *store;
    oar_roi_spread_fn *spread;
} job;

static bool reaches(const oar_roi_plan *plan, const oar_roi_window *window) {
    return plan->run_count > 0 && plan->image == window->item &&
           plan->rows.begin < window->top + window->height && plan->rows.end > window->top;
}

static bool row_reaches(const oar_roi_plan *plan, int32_t row, const oar_roi_window *window) {
    const int32_t first = plan->down[row], end = plan->down[row + 1];
    return first < end && plan->taps[first].at < window->top + window->height &&
           plan->taps[end - 1].at >= window->top;
}

// The part of the strip that any box reaches.
static oar_roi_window reached_part(const job *j, const oar_roi_window *strip) {
    int64_t top = INT32_MAX, bottom = 0, left = INT32_MAX, right = 0;
    for (int64_t box = j->rows[strip->item].begin; box < j->rows[strip->item].end; box++) {
        const oar_roi_plan *plan = &j->plans[box];
        if (!reaches(plan, strip))
            continue;
        top = oar_min_i64(top, plan->rows.begin);
        bottom = oar_max_i64(bottom, plan->rows.end);
        left = oar_min_i64(left, plan->columns.begin);
        right = oar_max_i64(right, plan->columns.end);
    }
    oar_roi_window part = *strip;
    part.height = 0;
    if (right == 0)
        return part;
    part.top = (int32_t)oar_max_i64(top, strip->top);
    part.height = (int32_t)oar_min_i64(bottom, strip->top + strip->height) - part.top;
    if (2 * (right - left) < strip->width) {
        part.left = (int32_t)left;
        part.width = (int32_t)(right - left);
    }
    return part;
}

static void spread_box(const job *j, int64_t box, const oar_roi_window *pixels, char *scratch) {
    const oar_roi_plan *plan = &j->plans[box];
    const oar_roi_maps *pooled = &j->pooling->pooled;
    oar_roi_window bins = {pooled, pixels->dtype,         pixels->channels,
                           box,    pixels->first_channel, .width = pooled->width};
    char *gradient = scratch + j->sums_bytes;
    const oar_roi_spreading spreading = {&bins, pixels, gradient, scratch,
                                         gradient + j->gradient_bytes};
    while (bins.top < pooled->height) {
        bins.height = 0;
        while (bins.height < OAR_ROI_BAND && bins.top + bins.height < pooled->height &&
               row_reaches(plan, bins.top + bins.height, pixels))
            bins.height++;
        if (bins.height > 0) {
            j->load(&bins, gradient);
            j->spread(plan, &spreading);
        }
        bins.top += bins.height > 0 ? bins.height : 1;
    }
}

static void sum_strips(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const oar_roi_pooling *pooling = j->pooling;
    const oar_roi_maps *features = &pooling->features;
    char *scratch = j->scratch + worker * j->worker_bytes;
    for (int64_t item = begin; item < end; item++) {
        // Whichever is adjacent in memory comes next.
        const int64_t image = item / (j->blocks * j->strips);
        const bool last = features->channel_stride == 1;
        const int64_t block = (last ? item : item / j->strips) % j->blocks;
        const int64_t top = (last ? item / j->blocks : item) % j->strips * j->strip_height;
        const oar_roi_window strip = {
            features,
            pooling->dtype,
            (int32_t)oar_min_i64(j->lanes, pooling->channels - block * j->lanes),
            image,
            block * j->lanes,
            (int32_t)top,
            0,
            (int32_t)oar_min_i64(j->strip_height, features->height - top),
            features->width};
        const oar_roi_window part = reached_part(j, &strip);
        if (!j->cleared && (part.height < strip.height || part.width < strip.width))
            oar_roi_zero_window(&strip);
        if (part.height == 0)
            continue;
        memset(scratch, 0, (size_t)part.height * (size_t)part.width * (size_t)j->vector_bytes);
        for (int64_t box = j->rows[image].begin; box < j->rows[image].end; box++)
            if (reaches(&j->plans[box], &part))
                spread_box(j, box, &part, scratch);
        j->store(&part, scratch);
    }
}

// Rows are numbered through all images, and have all channels.
static void clear_rows(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_roi_pooling *pooling = ((const job *)opaque)->pooling;
    const oar_roi_maps *features = &pooling->features;
    while (begin < end) {
        const int32_t top = (int32_t)(begin % features->height);
        const oar_roi_window rows = {features,
                                     pooling->dtype,
                                     (int32_t)pooling->channels,
                                     begin / features->height,
                                     .top = top,
                                     .height =
                                         (int32_t)oar_min_i64(features->height - top, end - begin),
                                     .width = features->width};
        oar_roi_zero_window(&rows);
        begin += rows.height;
    }
}

// As high as fits in the cache, unless that leaves threads without work.
static int32_t strip_height(const oar_call *call, const job *j) {
    const oar_roi_maps *features = &j->pooling->features;
    const int64_t fits = 1 + STRIP_BYTES / ((int64_t)features->width * j->vector_bytes);
    const int64_t wanted = oar_ceil_div(call->threads > 1 ? 3 * call->threads : 1,
                                        j->pooling->counts.images * j->blocks);
    return (int32_t)oar_ceil_div(features->height,
                                 oar_max_i64(wanted, oar_ceil_div(features->height, fits)));
}

static oar_status run(const oar_call *call) {
    oar_roi_pooling pooling = oar_roi_align_grad_pooling(call);
    const oar_roi_maps *features = &pooling.features, *pooled = &pooling.pooled;
    const int64_t images = pooling.counts.images;
    oar_roi_plans plans;
    const oar_roi_span *rows;
    OAR_TRY(oar_roi_plans_create(call, &pooling, &plans));
    OAR_TRY(oar_roi_rows_by_image(call, &pooling, &rows));
    const int64_t slots = oar_roi_plans_fill(call, &pooling, 1, &plans);

    job j = {&pooling,
             plans.boxes,
             rows,
             .lanes = oar_roi_lanes(call, &pooling),
             .load = OAR_SIMD_SELECT(call, oar_roi_load_window),
             .store = OAR_SIMD_SELECT(call, oar_roi_store_window),
             .spread = OAR_SIMD_SELECT(call, oar_roi_spread)};
    j.vector_bytes = j.lanes * (pooling.dtype == OAR_F64 ? 8 : 4);
    j.blocks = oar_ceil_div(pooling.channels, j.lanes);
    j.strip_height = strip_height(call, &j);
    j.strips = oar_ceil_div(features->height, j.strip_height);
    j.sums_bytes = (int64_t)j.strip_height * features->width * j.vector_bytes;
    j.gradient_bytes = (int64_t)OAR_ROI_BAND * pooled->width * j.vector_bytes;
    j.worker_bytes = oar_round_up(j.sums_bytes + j.gradient_bytes + slots * j.vector_bytes, 128);

    const int64_t items = images * j.blocks * j.strips;
    const double spread = plans.pixels + 10.0 * (double)plans.used * pooled->height * pooled->width;
    const double vectors =
        spread / (double)(images * j.strips) + (double)j.strip_height * features->width;
    const int64_t grain = 1 + (int64_t)(GRAIN_VECTORS / vectors);
    OAR_WORKSPACE(call, j.scratch, j.worker_bytes * (items > grain ? call->threads : 1));
    // With channels last, a block's pixels are small scattered pieces, which are slow to clear. If
    // the boxes cover little, the whole output is cleared first.
    j.cleared = features->channel_stride == 1 && j.blocks > 1 && pooling.channels <= INT32_MAX &&
                plans.pixels < (double)images * features->height * features->width;
    if (j.cleared)
        oar_parallel_for(call, images * features->height,
                         1 + GRAIN_VECTORS / (j.blocks * features->width), clear_rows, &j);
    oar_parallel_for(call, items, grain, sum_strips, &j);
    return OAR_OK;
}

const oar_kernel oar_roi_align_grad_cpu_kernels[] = {
    {"roi_align_grad", "roi_align_grad_simd", run, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_roi_align_grad_args, x) |
                OAR_STRIDED(oar_roi_align_grad_args, out_grad) |
                OAR_STRIDED(oar_roi_align_grad_args, x_grad)},
    {0},
};
