// Chooses the tiles, and shares them among the threads.
#include "engines/normalize/cpu/normalize.h"

#include "engines/iterate/iterate.h"
#include "engines/normalize/cpu/job.h"
#include "math/scalar.h"

// Sizes are of lanes.
enum {
    TILE_BYTES = 8 << 10,      // with its result and the next tile, it stays in the first cache
    STRIP_BYTES = 16 << 10,    // 19 channels come from memory 13% faster than in a tile's size
    WHOLE_ROW_BYTES = 1 << 20, // a row of 256K logits is read once
    FEW_ROWS = 4,
    SHARED_ROW_BYTES = 128 << 10, // few such rows are cut up, so that threads share them
    ROW_PART_BYTES = 16 << 10,
    WHOLE_COLUMN_STEPS = 1024, // a bundle of such columns stays in the second cache
    COLUMN_PART_STEPS = 64,    // its summaries are 6% of a part
    TURNED_ROW_STEPS = 48,     // rows of 16 are twice as fast turned, and rows of 77 are slower
    TURNED_SLAB_ELEMENTS = 256,
    ROUND_BYTES = 8 << 20, // parts are mapped while the last cache still has them
    GRAIN_BYTES = 64 << 10,
    CACHE_LINE = 64
};

static oar_status to_lanes(const oar_call *call, const oar_norm_job *job, const oar_tensor *given,
                           const void **lanes) {
    *lanes = given ? oar_tensor_data(given) : NULL;
    if (!given || given->dtype == job->load.to)
        return OAR_OK;
    float *widened;
    OAR_WORKSPACE(call, widened, job->n.affine.channels);
    job->convert(&job->load, *lanes, (char *)widened, job->n.affine.channels);
    *lanes = widened;
    return OAR_OK;
}

// Spares the loops a form with biases alone.
static oar_status weigh_by_one(const oar_call *call, oar_norm_job *job, int64_t size) {
    char *ones;
    OAR_WORKSPACE(call, ones, job->n.affine.channels * size);
    for (int64_t i = 0; i < job->n.affine.channels; i++)
        oar_store_f64(ones, job->load.to, i, 1);
    job->weights = ones;
    return OAR_OK;
}

static bool turns(const oar_call *call, const oar_normalization *n, int lanes) {
    const bool weighs_by_step =
        n->width == 1 && n->affine.run == 1 && n->affine.channels == n->length;
    return n->length * n->width <= TURNED_SLAB_ELEMENTS && n->pool == 1 &&
           (weighs_by_step || !oar_affine_is_given(&n->affine)) &&
           oar_route(call, "normalize.turn",
                     n->slabs >= lanes && (n->width == 1 ? n->length < TURNED_ROW_STEPS
                                                         : n->width < OAR_NORM_BUNDLE * lanes));
}

static void cut_tiles(const oar_call *call, oar_norm_job *job, int lanes, int64_t size) {
    const oar_normalization *n = &job->n;
    const int64_t slab_bytes = n->length * n->width * size,
                  bundle = (int64_t)OAR_NORM_BUNDLE * lanes;
    const bool is_long = slab_bytes > (n->slabs < FEW_ROWS ? SHARED_ROW_BYTES : WHOLE_ROW_BYTES);
    int64_t table_lines, buffers = 1;
    job->tile_slabs = 1;
    job->tile_steps = n->length;
    job->tile_columns = n->width;
    if (turns(call, n, lanes)) {
        job->form = OAR_TILE_TURNED;
        job->tile_slabs = oar_round_up(oar_min_i64(TILE_BYTES / slab_bytes, n->slabs), bundle);
        table_lines = job->tile_slabs * n->width;
        job->buffer_bytes = job->tile_slabs * oar_round_up(slab_bytes, 16) + 16;
        buffers = 2;
    } else if (n->width == 1) {
        job->form = OAR_TILE_ROWS;
        if (is_long)
            job->tile_steps = ROW_PART_BYTES / size;
        table_lines = job->tile_slabs = oar_min_i64(oar_ceil_div(TILE_BYTES, slab_bytes), n->slabs);
        job->buffer_bytes = n->dtype == job->load.to ? 0 : table_lines * job->tile_steps * size;
    } else if (n->width < bundle &&
               oar_route(call, "normalize.narrow", 2 * n->width <= bundle && n->length >= bundle)) {
        job->form = OAR_TILE_NARROW;
        if (slab_bytes > SHARED_ROW_BYTES)
            job->tile_steps = oar_round_up(TILE_BYTES / (n->width * size), bundle);
        table_lines = n->width;
        job->buffer_bytes =
            oar_round_up(job->tile_steps, lanes) * oar_round_up(n->width * size, 16) + 16;
        buffers = 2;
    } else {
        job->form = OAR_TILE_COLUMNS;
        if (n->length > WHOLE_COLUMN_STEPS)
            job->tile_steps = COLUMN_PART_STEPS;
        table_lines = job->tile_columns = oar_round_up(
            oar_min_i64(oar_ceil_div(STRIP_BYTES, job->tile_steps * size), n->width), bundle);
        job->buffer_bytes = table_lines * job->tile_steps * size;
    }
    job->part_count = oar_ceil_div(n->length, job->tile_steps);
    job->strips = oar_ceil_div(n->width, job->tile_columns);
    job->table_pitch = oar_round_up(table_lines, CACHE_LINE / size);
    job->buffer_bytes = oar_round_up(job->buffer_bytes, CACHE_LINE);
    job->scratch_bytes = OAR_NORM_FIELDS * job->table_pitch * size + job->buffer_bytes * buffers;
}

static int64_t count_tiles(const oar_norm_job *job) {
    return oar_ceil_div(job->slabs, job->tile_slabs) * job->part_count * job->strips;
}

static oar_status run_in_parts(const oar_call *call, oar_norm_job *job, const oar_norm_loops *loops,
                               int64_t size, int64_t grain) {
    enum { MERGES_IN_GRAIN = 2048 };
    const oar_normalization *n = &job->n;
    const int64_t round =
        oar_min_i64(oar_ceil_div(ROUND_BYTES, n->length * n->width * size), n->slabs);
    job->parts.pitch = oar_round_up(round * n->width, loops->lanes);
    const int64_t field_bytes = job->part_count * job->parts.pitch * size;
    char *parts;
    OAR_WORKSPACE(call, parts, (OAR_NORM_FIELDS + 1) * field_bytes);
    job->parts.lanes = parts;
    if (n->kind == OAR_NORM_SOFTMAX && n->width == 1 && n->dtype == job->load.to)
        job->part_centres = parts + OAR_NORM_FIELDS * field_bytes;
    for (; job->first_slab < n->slabs; job->first_slab += round) {
        job->slabs = oar_min_i64(round, n->slabs - job->first_slab);
        const int64_t lines = job->slabs * n->width;
        job->stage = OAR_STAGE_SUMMARIZE;
        oar_parallel_for(call, count_tiles(job), grain, loops->tiles, job);
        oar_parallel_for(call, oar_ceil_div(lines, loops->lanes),
                         oar_ceil_div(MERGES_IN_GRAIN, job->part_count), loops->merge_parts, job);
        oar_parallel_for(call, lines / n->pool, oar_ceil_div(MERGES_IN_GRAIN, n->pool),
                         loops->settle, job);
        job->stage = OAR_STAGE_MAP;
        oar_parallel_for(call, count_tiles(job), grain, loops->tiles, job);
    }
    return OAR_OK;
}

oar_status oar_normalize_cpu(const oar_call *call, const oar_normalization *request) {
    const oar_dtype lane = oar_norm_lane(request->dtype);
    const int64_t size = oar_element_bytes(lane);
    const oar_norm_loops *loops = lane == OAR_F64 ? OAR_SIMD_SELECT(call, oar_norm_loops_f64)
                                                  : OAR_SIMD_SELECT(call, oar_norm_loops_f32);
    oar_norm_job job = {.n = *request,
                        .convert = OAR_SIMD_SELECT(call, oar_cast_elements),
                        .load = oar_cast_plan_of(request->dtype, lane),
                        .store = oar_cast_plan_of(lane, request->dtype),
                        .slabs = request->slabs};
    OAR_TRY(to_lanes(call, &job, request->affine.weight, &job.weights));
    OAR_TRY(to_lanes(call, &job, request->affine.bias, &job.biases));
    if (job.biases && !job.weights)
        OAR_TRY(weigh_by_one(call, &job, size));
    cut_tiles(call, &job, loops->lanes, size);

    const int64_t tiles = count_tiles(&job);
    const int64_t grain =
        oar_ceil_div(GRAIN_BYTES, job.tile_slabs * job.tile_steps * job.tile_columns * size);
    OAR_WORKSPACE(call, job.scratch,
                  oar_min_i64(call->threads, oar_ceil_div(tiles, grain)) * job.scratch_bytes);
    if (job.part_count > 1 || oar_norm_has_channel_columns(request))
        return run_in_parts(call, &job, loops, size, grain);
    oar_parallel_for(call, tiles, grain, loops->tiles, &job);
    return OAR_OK;
}
