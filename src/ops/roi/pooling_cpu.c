#include "ops/roi/pooling_cpu.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GRAIN_LOADS = 20000,
    // From this size on, the result is written with streaming stores, one box's block at a time.
    // Plain stores would read it from memory only to overwrite it, and would evict the features.
    STREAMED_BYTES = 24 << 20,
    LEAST_STAGED_BYTES = 1024,
    MOST_STAGED_BYTES = 16384,
};

// An item is one band of one box in one block of channels. Items go by group of boxes, then by
// block, box and band: a group's boxes share what a block's pixels brought into the cache.
typedef struct job {
    const oar_roi_pooling *pooling;
    const oar_roi_plan *plans;
    const uint64_t *order; // each low 32 bits are a box; NULL for the given order
    int64_t group_boxes, blocks, bands, stagger;
    int32_t lanes;
    oar_roi_source source;              // at the first image and channel
    int64_t image_stride, block_stride; // bytes
    char *scratch;
    int64_t line_bytes, worker_bytes;
    int64_t stage_bytes; // at the end of a worker's scratch; 0 unless the result is streamed
    oar_roi_band_fn *pool_band;
    oar_roi_move_fn *store;
    oar_roi_stream_fn *stream;
    oar_roi_end_streams_fn *end_streams;
    bool prefetch, few_channels;
} job;

static void pool_box(const job *j, int64_t box, int64_t block, int64_t first_band, int64_t end_band,
                     char *scratch) {
    const oar_roi_pooling *pooling = j->pooling;
    const oar_roi_maps *pooled = &pooling->pooled;
    const oar_roi_plan *plan = &j->plans[box];
    const int32_t channels = (int32_t)oar_min_i64(j->lanes, pooling->channels - block * j->lanes);
    oar_roi_window window = {pooled, pooling->dtype,   channels,
                             box,    block * j->lanes, .width = pooled->width};
    oar_roi_band band = {pooling->rule.maximum, .width = pooled->width, .lines = scratch,
                         .bins = scratch + j->line_bytes,
                         .direct = j->few_channels ? &window : NULL};
    oar_roi_source source = j->source;
    source.channels = channels;
    if (plan->run_count > 0)
        source.data += plan->image * j->image_stride + block * j->block_stride;
    char *to = oar_roi_window_data(&window);
    const int64_t bytes = channels * pooled->channel_stride * oar_dtype_size(pooling->dtype);
    const bool streams = j->stage_bytes > 0 && end_band - first_band == j->bands;
    oar_roi_maps stage = *pooled;
    if (streams) {
        stage.data = scratch + j->worker_bytes - j->stage_bytes;
        window = (oar_roi_window){&stage, pooling->dtype, channels, .width = pooled->width};
    } else if (j->prefetch) {
        for (int64_t at = 0; first_band == 0 && at < bytes && bytes < 16384; at += 64)
            __builtin_prefetch(to + at, 1, 2);
    }
    for (int64_t each = first_band; each < end_band; each++) {
        band.top = window.top = (int32_t)each * OAR_ROI_BAND;
        band.height = window.height = (int32_t)oar_min_i64(OAR_ROI_BAND, pooled->height - band.top);
        if (plan->run_count == 0) {
            oar_roi_zero_window(&window);
            continue;
        }
        j->pool_band(&source, plan, &band);
        if (!band.direct)
            j->store(&window, band.bins);
    }
    if (streams)
        j->stream(to, stage.data, bytes);
}

static int64_t box_at(const job *j, int64_t nth) {
    return j->order ? (uint32_t)j->order[nth] : nth;
}

// The plan is probably in the cache of another core, which made it.
static void prefetch_plan(const oar_roi_plan *plan) {
    if (plan->run_count == 0)
        return;
    const char *taps = (const char *)plan->taps,
               *end = (const char *)(plan->runs + plan->run_count);
    for (int64_t at = 0; at < end - taps && at < 2048; at += 64)
        __builtin_prefetch(taps + at);
}

static void pool_items(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const int64_t rows = j->pooling->counts.rows, per_box = j->blocks * j->bands;
    char *scratch = j->scratch + worker * j->worker_bytes;
    int64_t first = begin / (j->group_boxes * per_box) * j->group_boxes;
    int64_t boxes = oar_min_i64(j->group_boxes, rows - first);
    const int64_t within = (begin - first * per_box) / j->bands;
    int64_t block = within / boxes, nth = within % boxes, band = begin % j->bands;
    for (int64_t item = begin; item < end; band = 0) {
        const int64_t count = oar_min_i64(j->bands - band, end - item);
        // Each block begins at another box, so that threads do not write side by side.
        const int64_t turned = nth + block * j->stagger,
                      own = turned - (turned < boxes ? 0 : boxes);
        if (own + 1 < boxes)
            prefetch_plan(&j->plans[box_at(j, first + own + 1)]);
        pool_box(j, box_at(j, first + own), block, band, band + count, scratch);
        item += count;
        if (++nth < boxes)
            continue;
        nth = 0;
        if (++block < j->blocks)
            continue;
        block = 0;
        first += boxes;
        boxes = oar_min_i64(j->group_boxes, rows - first);
    }
    if (j->stage_bytes > 0)
        j->end_streams();
}

static int compare_keys(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

// Each image's boxes in strips from top to bottom, so that neighbours come one after another.
static oar_status order_boxes(const oar_call *call, job *j) {
    const oar_counts *counts = &j->pooling->counts;
    uint64_t *order;
    OAR_WORKSPACE(call, order, counts->rows);
    const int strip = 32;
    for (int64_t box = 0; box < counts->rows; box++) {
        const oar_roi_plan *plan = &j->plans[box];
        const uint32_t y = (uint32_t)(plan->rows.begin + plan->rows.end) / 2 / strip;
        const uint32_t x = (uint32_t)(plan->columns.begin + plan->columns.end) / 2 & 0xFFFF;
        order[box] = (uint64_t)(y << 16 | (y % 2 ? 0xFFFF - x : x)) << 32 | (uint64_t)box;
    }
    for (int64_t first = 0, end = 0; first < counts->rows; first = end) {
        while (end < counts->rows && j->plans[end].image == j->plans[first].image)
            end++;
        qsort(order + first, (size_t)(end - first), sizeof *order, compare_keys);
    }
    j->order = order;
    return OAR_OK;
}

typedef struct packing {
    const oar_roi_pooling *pooling;
    int32_t lanes;
    int64_t blocks, row_bytes;
    char *packed;
    oar_roi_move_fn *load;
} packing;

static void pack_rows(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const packing *p = opaque;
    const oar_roi_maps *features = &p->pooling->features;
    while (begin < end) {
        const int64_t plane = begin / features->height, first = plane % p->blocks * p->lanes;
        const int32_t top = (int32_t)(begin % features->height);
        const oar_roi_window window = {features,
                                       p->pooling->dtype,
                                       (int32_t)oar_min_i64(p->lanes, p->pooling->channels - first),
                                       plane / p->blocks,
                                       first,
                                       top,
                                       0,
                                       (int32_t)oar_min_i64(features->height - top, end - begin),
                                       features->width};
        p->load(&window, p->packed + begin * p->row_bytes);
        begin += window.height;
    }
}

// Copies the features to [image][block][row][column] vectors, and reads those instead.
static oar_status pack_features(const oar_call *call, job *j) {
    const oar_roi_pooling *pooling = j->pooling;
    const oar_roi_maps *features = &pooling->features;
    const oar_dtype dtype = pooling->dtype == OAR_F64 ? OAR_F64 : OAR_F32;
    const int64_t size = oar_dtype_size(dtype), pixel_bytes = j->lanes * size;
    const int64_t rows = pooling->counts.images * j->blocks * features->height;
    packing p = {pooling, j->lanes, j->blocks, features->width * pixel_bytes,
                 .load = OAR_SIMD_SELECT(call, oar_roi_load_window)};
    OAR_WORKSPACE(call, p.packed, rows * p.row_bytes);
    oar_parallel_for(call, rows, 1 + 4096 / features->width, pack_rows, &p);
    j->source = (oar_roi_source){p.packed, dtype, .channel_stride = size, .row_stride = p.row_bytes,
                                 .column_stride = pixel_bytes};
    j->block_stride = features->height * p.row_bytes;
    j->image_stride = j->blocks * j->block_stride;
    return OAR_OK;
}

static void read_in_place(job *j) {
    const oar_roi_maps *features = &j->pooling->features;
    const int64_t size = oar_dtype_size(j->pooling->dtype);
    j->source = (oar_roi_source){
        features->data,
        j->pooling->dtype,
        .by_rows = features->column_stride == 1 && features->channel_stride != 1,
        .run_width = (int32_t)oar_min_i64(j->lanes, features->width),
        .channel_stride = features->channel_stride * size,
        .row_stride = features->row_stride * size,
        .column_stride = features->column_stride * size,
    };
    j->block_stride = j->lanes * j->source.channel_stride;
    j->image_stride = features->item_stride * size;
}

// The system zeroes a page at its first touch, which leaves it in the cache. Plain stores are then
// faster than streaming ones.
static bool is_resident(const char *address) {
    const uintptr_t page = (uintptr_t)address & -(uintptr_t)sysconf(_SC_PAGESIZE);
    unsigned char state;
    return mincore((void *)page, 1, &state) == 0 && (state & 1);
}

static int64_t stage_bytes(const job *j) {
    const oar_roi_pooling *pooling = j->pooling;
    const oar_roi_maps *pooled = &pooling->pooled;
    const int64_t bins = (int64_t)pooled->height * pooled->width;
    if (pooled->column_stride != 1 || pooled->row_stride != pooled->width ||
        pooled->channel_stride != bins)
        return 0;
    const int64_t plane = bins * oar_dtype_size(pooling->dtype);
    const int64_t bytes = oar_min_i64(j->lanes, pooling->channels) * plane;
    const bool repays = pooling->counts.rows * pooling->channels * plane >= STREAMED_BYTES &&
                        bytes >= LEAST_STAGED_BYTES && bytes <= MOST_STAGED_BYTES;
    const char *middle = (const char *)pooled->data + pooling->counts.rows / 2 *
                                                          pooled->item_stride *
                                                          oar_dtype_size(pooling->dtype);
    return repays && is_resident(middle) ? oar_round_up(bytes, 128) : 0;
}

oar_status oar_roi_pool_on_cpu(const oar_call *call, oar_roi_pooling *pooling) {
    const oar_roi_maps *features = &pooling->features, *pooled = &pooling->pooled;
    const int64_t rows = pooling->counts.rows;
    oar_roi_plans plans;
    OAR_TRY(oar_roi_plans_create(call, pooling, &plans));
    job j = {pooling,
             plans.boxes,
             .bands = oar_ceil_div(pooled->height, OAR_ROI_BAND),
             .lanes = oar_roi_lanes(call, pooling),
             .pool_band = OAR_SIMD_SELECT(call, oar_roi_pool_band),
             .store = OAR_SIMD_SELECT(call, oar_roi_store_window),
             .stream = OAR_SIMD_SELECT(call, oar_roi_stream),
             .end_streams = OAR_SIMD_SELECT(call, oar_roi_end_streams)};
    j.blocks = oar_ceil_div(pooling->channels, j.lanes);
    j.prefetch = pooled->row_stride == pooled->width;

    const double area = (double)features->height * features->width;
    read_in_place(&j);
    j.few_channels = oar_roi_has_few_channels(call, pooling, features);
    const bool packing_repays =
        !j.few_channels && plans.pixels > 8 * area * (double)pooling->counts.images;
    if (packing_repays)
        OAR_TRY(pack_features(call, &j));
    const int64_t slots = oar_roi_plans_fill(call, pooling, j.source.by_rows ? j.lanes : 1, &plans);
    j.group_boxes = j.source.by_rows || packing_repays ? rows : 1;
    j.stagger = j.group_boxes / j.blocks;
    if (j.blocks > 1 && !packing_repays)
        OAR_TRY(order_boxes(call, &j));

    const int64_t vector_bytes = j.lanes * (pooling->dtype == OAR_F64 ? 8 : 4);
    j.line_bytes = OAR_ROI_BAND * slots * vector_bytes;
    j.stage_bytes = stage_bytes(&j);
    j.worker_bytes = oar_round_up(j.line_bytes + OAR_ROI_BAND * vector_bytes * pooled->width, 128) +
                     j.stage_bytes;
    const int64_t items = rows * j.blocks * j.bands;
    const double loads = plans.pixels / (double)(rows * j.bands) + 80.0 * pooled->width;
    const int64_t grain = 1 + (int64_t)(GRAIN_LOADS / loads);
    OAR_WORKSPACE(call, j.scratch, j.worker_bytes * (items > grain ? call->threads : 1));
    oar_parallel_for(call, items, grain, pool_items, &j);
    return OAR_OK;
}
