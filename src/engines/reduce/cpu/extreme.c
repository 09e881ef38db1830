#include "engines/reduce/cpu/extreme_simd.h"

// Work is counted as the bytes of a long row that take as long.
enum {
    GRAIN_BYTES = 1 << 18,
    ITEM_BYTES = 512,       // for starting and ending a long row or a tile
    CACHED_BYTES = 1 << 20, // up to which prefetching only takes the place of loads
    LEAST_TRANSPOSED =
        16, // elements for each output; with fewer, scattering costs more than a copy
    LEAST_STEPPED = 512,
    LONGEST_PART = 1 << 30 // positions within a part are held in 32-bit lanes
};

// Where neither `stride` nor `inner_stride` is 1, the columns may lie along `outer`, or each be a
// long row with a step. False if they are neither.
static bool find_columns(oar_extreme *e, bool *transposed) {
    if (e->stride == 1 || e->inner_stride == 1)
        return true;
    if (e->outer > 1 ? e->outer_stride != 1 || e->length < LEAST_TRANSPOSED
                     : e->length < LEAST_STEPPED)
        return false;
    const int64_t columns = e->outer;
    e->outer = e->inner, e->outer_stride = e->inner_stride;
    e->inner = columns, e->inner_stride = 1;
    *transposed = columns > 1;
    return true;
}

// Vectors would be nearly empty on a few columns that have wide gaps between their rows.
bool oar_extreme_in_place_on_cpu(int32_t index, const oar_arg *args) {
    oar_extreme e;
    bool transposed;
    if (!oar_extreme_extents((const oar_extreme_args *)args, &e) || !find_columns(&e, &transposed))
        return false;
    return e.stride == 1 || e.inner >= 4 || (e.stride >= e.inner && e.stride <= 4 * e.inner);
}

static void merge_parts(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_extreme_job *job = opaque;
    const int64_t outputs = job->problem.outer * job->problem.inner;
    for (int64_t output = begin; output < end; output++) {
        oar_candidate best = job->candidates[output];
        for (int64_t part = 1; part < job->parts; part++)
            if (job->candidates[part * outputs + output].key > best.key)
                best = job->candidates[part * outputs + output];
        oar_extreme_answer(&job->problem, output, best.position);
    }
}

oar_status oar_extreme_cpu(const oar_call *call, bool least) {
    oar_extreme_job job = {oar_extreme_of(call, least), 1, .tiles = 1, .tile_width = 1};
    const oar_extreme *e = &job.problem;
    const bool rows = e->stride == 1;
    find_columns(&job.problem, &job.transposed);
    int64_t bytes = e->length * e->size;
    job.prefetch = bytes * e->outer * e->inner > CACHED_BYTES;
    const int vector = call->isa == OAR_ISA_AVX512 ? 64 : 32; // or fewer bytes
    if (rows && (bytes < vector || (bytes <= 2 * vector && e->inner * e->size >= vector / 2))) {
        oar_parallel_for(call, e->outer * e->inner,
                         oar_round_up(GRAIN_BYTES / (4 * bytes + 64), 64),
                         OAR_SIMD_SELECT(call, oar_extreme_short_rows), &job);
        return OAR_OK;
    }
    if (!rows) {
        job.tiles = oar_max_i64(oar_ceil_div(e->inner * e->size, OAR_EXTREME_TILE), 1);
        job.tile_width = oar_min_i64(oar_round_up(oar_ceil_div(e->inner, job.tiles), 64), e->inner);
        bytes *= 2 * job.tile_width;
    }
    const int64_t items = e->outer * (rows ? e->inner : job.tiles);
    job.part_length = e->length;
    if (bytes >= 2 * GRAIN_BYTES) {
        const int64_t wanted = call->threads > 1 ? oar_ceil_div(4 * call->threads, items) : 1;
        const int64_t parts = oar_max_i64(oar_min_i64(wanted, bytes / GRAIN_BYTES),
                                          oar_ceil_div(e->length, LONGEST_PART));
        job.part_length = oar_ceil_div(e->length, parts);
        job.parts = oar_ceil_div(e->length, job.part_length);
        bytes /= job.parts;
    }
    if (job.parts > 1)
        OAR_WORKSPACE(call, job.candidates, job.parts * e->outer * e->inner);
    oar_parallel_for(call, items * job.parts, oar_ceil_div(GRAIN_BYTES, bytes + ITEM_BYTES),
                     rows ? OAR_SIMD_SELECT(call, oar_extreme_long_rows)
                          : OAR_SIMD_SELECT(call, oar_extreme_columns),
                     &job);
    if (job.parts > 1)
        oar_parallel_for(call, e->outer * e->inner, oar_ceil_div(16384, job.parts), merge_parts,
                         &job);
    return OAR_OK;
}
