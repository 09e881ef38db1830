// Chooses the tiles, and shares them among the threads.
#include "engines/normalize/cpu/normalize.h"

#include "engines/iterate/iterate.h"
#include "engines/normalize/cpu/job.h"

// Sizes are of lanes.
enum {
    TILE_BYTES = 8 << 10,      // with its result and the next tile, it stays in the first cache
    WHOLE_ROW_BYTES = 1 << 20, // a row of 256K logits is read once
    ROW_PART_BYTES = 32 << 10,
    LEAST_STRIP_BYTES = 512,   // shorter runs are slow to come from memory
    WHOLE_COLUMN_STEPS = 1024, // such a strip stays in the second cache
    LEAST_PART_STEPS = 64,     // its summaries are 6% of a part
    TURNED_ROW_STEPS = 32,     // longer rows fill enough of their own vectors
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

static bool turns(const oar_call *call, const oar_normalization *n, int lanes) {
    const bool weighs_by_step =
        n->width == 1 && n->affine.run == 1 && n->affine.channels == n->length;
    return n->length * n->width <= TURNED_SLAB_ELEMENTS && n->pool == 1 &&
           (weighs_by_step || !oar_affine_is_given(&n->affine)) &&
           oar_route(call, "normalize.turn",
                     n->slabs >= lanes &&
                         (n->width == 1 ? n->length < TURNED_ROW_STEPS : n->width < lanes));
}

static void cut_tiles(const oar_call *call, oar_norm_job *job, int lanes, int64_t size) {
    const oar_normalization *n = &job->n;
    const int64_t line_bytes = n->length * size;
    int64_t table_lines;
    job->tile_slabs = job->tile_columns = 1;
    job->tile_steps = n->length;
    if (turns(call, n, lanes)) {
        const int64_t slab_bytes = line_bytes * n->width;
        job->form = OAR_TILE_TURNED;
        job->tile_slabs = oar_round_up(oar_min_i64(TILE_BYTES / slab_bytes, n->slabs), lanes);
        job->tile_columns = n->width;
        table_lines = job->tile_slabs * n->width;
        job->buffer_bytes = job->tile_slabs * slab_bytes + (int64_t)lanes * lanes * size;
    } else if (n->width == 1) {
        job->form = OAR_TILE_ROWS;
        if (line_bytes > WHOLE_ROW_BYTES)
            job->tile_steps = ROW_PART_BYTES / size;
        table_lines = job->tile_slabs = oar_min_i64(oar_ceil_div(TILE_BYTES, line_bytes), n->slabs);
        job->buffer_bytes = n->dtype == job->load.to ? 0 : table_lines * job->tile_steps * size;
    } else {
        job->form = OAR_TILE_COLUMNS;
        const int64_t strip_bytes = oar_max_i64(TILE_BYTES / n->length, LEAST_STRIP_BYTES);
        const int64_t strips = oar_max_i64(n->width * size / strip_bytes, 1);
        table_lines = job->tile_columns =
            oar_round_up(oar_ceil_div(n->width, strips), strips > 1 ? CACHE_LINE / size : lanes);
        if (n->length > WHOLE_COLUMN_STEPS)
            job->tile_steps = oar_max_i64(TILE_BYTES / (table_lines * size), LEAST_PART_STEPS);
        job->buffer_bytes = table_lines * (job->tile_steps | 1) * size;
    }
    job->part_count = oar_ceil_div(n->length, job->tile_steps);
    job->strips = oar_ceil_div(n->width, job->tile_columns);
    job->table_pitch = oar_round_up(table_lines, CACHE_LINE / size);
    job->buffer_bytes = oar_round_up(job->buffer_bytes, CACHE_LINE);
    job->scratch_bytes = OAR_NORM_FIELDS * job->table_pitch * size +
                         job->buffer_bytes * (job->form == OAR_TILE_TURNED ? 2 : 1);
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
    char *parts;
    OAR_WORKSPACE(call, parts, job->part_count * OAR_NORM_FIELDS * job->parts.pitch * size);
    job->parts.lanes = parts;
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
