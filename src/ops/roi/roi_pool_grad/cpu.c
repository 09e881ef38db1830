// A thread owns one image's block of channels. It finds each bin's greatest pixels again, and adds
// to them in the boxes' order, so the result does not depend on the threads.
#include "ops/roi/plan.h"
#include "ops/roi/snapshot_cpu.h"
#include "simd.h"

enum { GRAIN_VECTORS = 10000 };

// The bins of a box along one axis, less those at its ends that lie outside the image.
typedef struct side {
    const oar_roi_span *spans;
    int32_t first, count;
} side;

typedef struct job {
    oar_roi_pooling pooling; // whose features are x_grad
    oar_roi_maps x;
    const oar_roi_span *rows; // of each image's boxes
    side *sides;              // of each box: across and down
    int64_t blocks, plane, block_channels, vector_bytes;
    char *scratch; // for each worker: pixels, winners, and for halves the sums
    int64_t pixel_bytes, winner_bytes, worker_bytes;
    bool by_planes;
    bool load_whole; // a block's pixels become vectors once, and not band by band
    oar_roi_move_fn *load;
    oar_roi_search_fn *add_to_winners;
} job;

static int32_t reach(const oar_roi_span *spans, int32_t count) {
    return count > 0 ? spans[count - 1].end - spans[0].begin : 0;
}

// The channels are about to be read side by side, a pattern that hardware does not prefetch.
static void prefetch_gradient(oar_roi_window bins) {
    const int64_t bytes = bins.channels * bins.maps->channel_stride * oar_dtype_size(bins.dtype);
    bins.top = bins.left = 0;
    for (int64_t at = 0; bins.maps->column_stride == 1 && at < bytes && bytes < 16384; at += 64)
        __builtin_prefetch(oar_roi_window_data(&bins) + at);
}

static void add_box(const job *j, int64_t box, oar_roi_search *search) {
    const side across = j->sides[2 * box], down = j->sides[2 * box + 1];
    oar_roi_window *window = &search->window;
    search->bins.item = box;
    search->bins.left = across.first;
    prefetch_gradient(search->bins);
    search->columns = across.spans;
    search->bins.width = across.count;
    for (int32_t top = 0; top < down.count && across.count > 0; top += OAR_ROI_BAND) {
        search->rows = down.spans + top;
        search->bins.height = (int32_t)oar_min_i64(OAR_ROI_BAND, down.count - top);
        if (!j->load_whole) {
            window->top = search->rows->begin;
            window->left = search->columns->begin;
            window->height = reach(search->rows, search->bins.height);
            window->width = reach(search->columns, search->bins.width);
            if (!j->by_planes)
                j->load(window, search->pixels);
        }
        search->bins.top = down.first + top;
        j->add_to_winners(search);
    }
}

static void sum_blocks(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const oar_roi_pooling *pooling = &j->pooling;
    const int64_t size = oar_dtype_size(pooling->dtype);
    char *scratch = j->scratch + worker * j->worker_bytes;
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / j->blocks, first = item % j->blocks * j->block_channels;
        const int32_t channels = (int32_t)oar_min_i64(j->block_channels, pooling->channels - first);
        oar_roi_search search = {
            {&j->x, pooling->dtype, channels, image, first, 0, 0, j->x.height, j->x.width},
            {&pooling->pooled, pooling->dtype, channels, .first_channel = first},
            .pixels = scratch,
            .by_planes = j->by_planes,
            .winners = scratch + j->pixel_bytes};
        char *out =
            (char *)pooling->features.data + (image * pooling->channels + first) * j->plane * size;
        void *sums = search.sums = size == 2 ? scratch + j->pixel_bytes + j->winner_bytes : out;
        if (j->load_whole)
            j->load(&search.window, search.pixels);
        memset(sums, 0, (size_t)(channels * j->plane * oar_max_i64(size, sizeof(float))));
        for (int64_t box = j->rows[image].begin; box < j->rows[image].end; box++)
            if (oar_roi_belongs(pooling, box, image))
                add_box(j, box, &search);
        for (int64_t i = 0; size == 2 && i < channels * j->plane; i++) {
            const float sum = ((const float *)sums)[i];
            ((uint16_t *)out)[i] =
                pooling->dtype == OAR_F16 ? oar_f32_to_f16(sum) : oar_f32_to_bf16(sum);
        }
    }
}

// Fills `spans`, which has room for all the bins.
static side side_of(const oar_roi_pooling *pooling, int64_t box, bool vertical,
                    oar_roi_span *spans) {
    const oar_roi_axis axis = oar_roi_box_axis(pooling, pooling->rule, box, vertical);
    side found = {spans, 0, 0};
    for (int32_t bin = 0; bin < (vertical ? pooling->pooled.height : pooling->pooled.width);
         bin++) {
        const oar_roi_span span = oar_roi_pool_span(&axis, bin);
        if (span.begin < span.end)
            spans[found.count++] = span;
        else if (found.count == 0)
            found.first++;
    }
    return found;
}

typedef struct coverage {
    double pixels;   // of all boxes
    int64_t largest; // the pixels of one
} coverage;

static oar_status list_bins(const oar_call *call, job *j, int64_t boxes, coverage *covered) {
    const oar_roi_maps *pooled = &j->pooling.pooled;
    oar_roi_span *spans;
    OAR_WORKSPACE(call, j->sides, 2 * boxes);
    OAR_WORKSPACE(call, spans, boxes * (pooled->width + pooled->height));
    for (int64_t box = 0; box < boxes; box++) {
        int64_t pixels = 1;
        for (int vertical = 0; vertical < 2; vertical++) {
            const side own = j->sides[2 * box + vertical] =
                side_of(&j->pooling, box, vertical, spans);
            spans += own.count;
            pixels *= reach(own.spans, own.count);
        }
        covered->pixels += (double)pixels;
        covered->largest = oar_max_i64(covered->largest, pixels);
    }
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    const oar_roi_pool_grad_args *args = (const void *)call->args;
    job j = {oar_roi_pool_grad_pooling(call), oar_roi_maps_of(args->x.tensor),
             .plane = oar_tensor_extent(args->x.tensor, 2, 4),
             .load = OAR_SIMD_SELECT(call, oar_roi_load_window),
             .add_to_winners = OAR_SIMD_SELECT(call, oar_roi_add_to_winners)};
    const oar_roi_pooling *pooling = &j.pooling;
    const double images = (double)pooling->counts.images;
    int64_t used;
    coverage covered = {0, 0};
    OAR_TRY(oar_roi_snapshot(call, &j.pooling));
    OAR_TRY(oar_counts_check(call, &pooling->counts, &used));
    OAR_TRY(oar_roi_rows_by_image(call, pooling, &j.rows));
    OAR_TRY(list_bins(call, &j, used, &covered));

    const int64_t lanes = oar_roi_lanes(call, pooling);
    j.by_planes = oar_roi_has_few_channels(call, pooling, &j.x);
    j.load_whole = !j.by_planes && covered.pixels > images * (double)j.plane;
    j.block_channels = j.by_planes ? 1 : lanes;
    j.blocks = oar_ceil_div(pooling->channels, j.block_channels);
    j.vector_bytes = lanes * (pooling->dtype == OAR_F64 ? 8 : 4);
    j.pixel_bytes = (j.by_planes    ? j.x.width + 1
                     : j.load_whole ? j.plane
                                    : covered.largest) *
                    j.vector_bytes;
    j.winner_bytes = OAR_ROI_BAND * j.vector_bytes * pooling->pooled.width;
    const int64_t sums =
        oar_min_i64(j.block_channels, pooling->channels) * j.plane * (int64_t)sizeof(float);
    j.worker_bytes = oar_round_up(
        j.pixel_bytes + j.winner_bytes + (oar_dtype_size(pooling->dtype) == 2 ? sums : 0), 128);

    const int64_t items = pooling->counts.images * j.blocks;
    const double bins = (double)used * pooling->pooled.height * pooling->pooled.width;
    const double pixels = covered.pixels / images + (double)j.plane;
    const double vectors = 20 * bins / images + pixels * (double)j.block_channels / (double)lanes;
    const int64_t grain = 1 + (int64_t)(GRAIN_VECTORS / vectors);
    OAR_WORKSPACE(call, j.scratch,
                  j.worker_bytes * oar_min_i64(call->threads, oar_ceil_div(items, grain)));
    oar_parallel_for(call, items, grain, sum_blocks, &j);
    return OAR_OK;
}

const oar_kernel oar_roi_pool_grad_cpu_kernels[] = {
    {"roi_pool_grad", "roi_pool_grad_simd", run, OAR_DTYPES_FLOAT,
     .strided =
         OAR_STRIDED(oar_roi_pool_grad_args, x) | OAR_STRIDED(oar_roi_pool_grad_args, out_grad)},
    {0},
};
