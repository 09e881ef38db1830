// Scatters on the CPU.
#include "cpu/device.h"
#include "crowded.h"
#include "engines/index/cpu/bounds.h"
#include "engines/map/cpu/map.h"
#include "plan.h"
#include "simd.h"

enum {
    GRAIN_BYTES = 131072,
    VALUE_BYTES = 16, // one value's cost, in bytes copied
    BATCH_BYTES = 16384,
    LEAST_ROW = 4,            // elements; points of 3 are faster one by one
    WIDE_TILE_BYTES = 1024,   // in narrower ones, threads fetch each other's lines
    SPARSE_ELEMENTS = 32,     // converting so many in order costs as much as finding one
    BAND_BYTES = 32768,       // of a band that is dealt its updates; it stays in the first cache
    CACHED_BYTES = 256 << 10, // more widened halves would leave the second cache
    VALUES_PER_TALLY = 8      // for each element of a thread's own copy
};

static oar_status copy_array(const oar_call *call, const oar_put *put) {
    const oar_tensor from = oar_put_elements(put, put->arr), to = oar_put_elements(put, put->out);
    return oar_cpu_relayout(call, &from, &to);
}

static bool adds_halves(const oar_put *put) {
    return put->reduce == OAR_PUT_ADD && (put->dtype == OAR_F16 || put->dtype == OAR_BF16);
}

static void cut_bands(oar_put_job *job, int64_t bands) {
    job->band_rows = oar_ceil_div(job->put.length, bands);
    job->tiles = oar_ceil_div(job->put.length, job->band_rows);
}

// Cuts each outer position into at least `wanted` tiles, if it can.
static void cut_tiles(const oar_call *call, oar_put_job *job, int64_t wanted) {
    const oar_put *put = &job->put;
    if (wanted == 1)
        return;
    const int64_t bytes =
        oar_round_up(oar_ceil_div(put->inner, wanted) * put->size, OAR_LINE_BYTES);
    if (job->in_rows &&
        oar_route(call, "put.bands",
                  bytes < WIDE_TILE_BYTES && put->inner * put->size >= OAR_LINE_BYTES)) {
        cut_bands(job, wanted);
    } else {
        job->tile_width = oar_min_i64(bytes / put->size, put->inner);
        job->tiles = oar_ceil_div(put->inner, job->tile_width);
    }
}

// Where all outer positions share their indices, those can be dealt out to many small bands.
static oar_status deal_to_bands(const oar_call *call, oar_put_job *job) {
    oar_put *put = &job->put;
    const int64_t row_bytes = put->inner * (adds_halves(put) ? 4 : put->size);
    // Other dtypes lose by it: rows of 64 f32 take 40% longer.
    const bool pays = adds_halves(put) && put->length * row_bytes > CACHED_BYTES;
    const bool is_shared = put->index_strides.along == 1 && put->indices.count == put->count;
    const int band_bits = 63 - __builtin_clzll((uint64_t)(BAND_BYTES / row_bytes) | 1);
    if (!job->in_rows || !is_shared || put->length >> band_bits < 2 ||
        oar_max_i64(put->length, put->count) > INT32_MAX || !oar_route(call, "put.deal", pays))
        return OAR_OK;
    OAR_TRY(oar_put_deal(call, &put->indices, band_bits, &job->dealt));
    put->indices.data = job->dealt.rows, put->indices.dtype = OAR_I32;
    job->band_rows = INT64_C(1) << band_bits;
    job->tiles = oar_ceil_div(put->length, job->band_rows);
    return OAR_OK;
}

static void plan_walk(const oar_call *call, oar_put_job *job) {
    const oar_put *put = &job->put;
    const oar_put_strides values = put->value_strides, indices = put->index_strides;
    const bool in_sums = adds_halves(put);
    const int64_t size = oar_dtype_size(put->value_dtype),
                  index_size = oar_dtype_size(put->indices.dtype);
    oar_walk *walk = &job->walk;
    walk->indices = &put->indices;
    walk->size = in_sums ? 4 : put->size;
    walk->step = (in_sums ? job->tile_width : put->inner) * walk->size;
    const int64_t slab = put->length * walk->step;
    walk->axes[0] = (oar_walk_axis){job->tile_width, walk->size, values.inner * size,
                                    indices.inner * index_size};
    walk->axes[1] = (oar_walk_axis){put->count, 0, values.along * size, indices.along * index_size};
    walk->axes[2] =
        (oar_walk_axis){put->outer, slab, values.outer * size, indices.outer * index_size};
    oar_walk_plan(call, walk, put->arr == put->out && !in_sums ? put->outer * slab : slab,
                  !in_sums && job->tiles == 1 ? OAR_LINE_BYTES / OAR_WALK_GROUP : 0);
}

static oar_status put_tiles(const oar_call *call, const oar_put *put) {
    oar_put_job job = {*put, .tiles = 1, .tile_width = put->inner, .band_rows = put->length};
    job.in_rows = put->index_strides.inner == 0 && put->value_strides.inner == 1 &&
                  oar_route(call, "put.rows", put->inner >= LEAST_ROW);
    const int64_t slab_bytes = put->length * put->inner * put->size;
    const int64_t cost = slab_bytes + put->count * put->inner * VALUE_BYTES;
    // Two grains are done before a thread could help.
    const bool shares = call->threads > 1 && cost * put->outer > 2 * GRAIN_BYTES;
    const bool few = shares && put->outer < 2 * call->threads;
    OAR_TRY(deal_to_bands(call, &job));
    if (!job.dealt.starts)
        cut_tiles(call, &job, few ? oar_ceil_div(call->threads, put->outer) : 1);
    const int64_t items = put->outer * job.tiles;
    plan_walk(call, &job);
    // A sweep fetches the next batch. Without one, long copies are the faster.
    const int64_t batch_bytes = job.walk.pace ? OAR_WALK_SWEEP : BATCH_BYTES;
    job.batch = job.tiles > 1 ? 1 : oar_min_i64(oar_ceil_div(batch_bytes, slab_bytes), items);
    if (adds_halves(put)) {
        const int64_t run = put->index_strides.inner == 0 ? job.tile_width : 1;
        job.sparse_sums = oar_route(call, "put.touched",
                                    put->count * (2 * run + SPARSE_ELEMENTS) < put->length * run);
        job.sums_by_item = items < call->threads && job.batch == 1;
        OAR_WORKSPACE(call, job.sums,
                      (job.sums_by_item ? items : call->threads) * job.batch * job.band_rows *
                          job.tile_width);
    }
    // Otherwise each item copies its own part, which is then in its cache.
    if (few && put->arr != put->out && job.band_rows == put->length &&
        (!job.sums || job.sparse_sums)) {
        OAR_TRY(copy_array(call, put));
        job.put.arr = put->out;
    }
    oar_parallel_for(call, items, shares ? oar_ceil_div(GRAIN_BYTES * job.tiles, cost) : items,
                     OAR_SIMD_SELECT(call, oar_put_tiles), &job);
    return atomic_load(&job.failed) ? oar_cpu_refuse_indices(call, &put->indices) : OAR_OK;
}

// Integers add up alike in any order. So each of `parts` shares of the values is tallied in an
// array of its own, and those are then added to the result as rows.
static oar_status tally_apart(const oar_call *call, const oar_put *put, int64_t parts) {
    const int64_t elements = put->length * put->inner;
    const int64_t rows =
        oar_ceil_div(OAR_LINE_BYTES, put->inner * put->size); // between two tallies
    oar_put first = *put, shares = *put;
    first.count = put->count % parts;
    OAR_TRY(put_tiles(call, &first));

    const int64_t skipped = first.count * put->index_strides.along;
    shares.indices.data =
        (const char *)put->indices.data + skipped * oar_dtype_size(put->indices.dtype);
    shares.indices.count -= skipped;
    if (put->values)
        shares.values += first.count * put->value_strides.along * put->size;
    shares.outer = parts;
    shares.length += rows;
    shares.count = put->count / parts;
    shares.index_strides.outer = shares.count * put->index_strides.along;
    shares.value_strides.outer = shares.count * put->value_strides.along;
    const int64_t pitch = shares.length * put->inner;
    OAR_WORKSPACE(call, shares.out, parts * pitch * put->size);
    shares.arr = memset(shares.out, 0, (size_t)(parts * pitch * put->size));
    OAR_TRY(put_tiles(call, &shares));

    static const int32_t zero = 0;
    const oar_put total = {.arr = put->out,
                           .out = put->out,
                           .values = shares.out,
                           .indices = {&zero, OAR_I32, 1, 0, 1, put->indices.message},
                           .value_strides = {0, pitch, 1},
                           .outer = 1,
                           .length = 1,
                           .inner = elements,
                           .count = parts,
                           .dtype = put->dtype,
                           .value_dtype = put->dtype,
                           .size = put->size,
                           .reduce = OAR_PUT_ADD,
                           .include_self = true};
    return put_tiles(call, &total);
}

static oar_status put_values(const oar_call *call, const oar_put *put) {
    if (!call->created)
        OAR_TRY(oar_cpu_check_indices(call, &put->indices));
    if (put->reduce == OAR_PUT_ADD && put->include_self && put->outer == 1 &&
        (OAR_DTYPE(put->dtype) & OAR_DTYPES_INTEGER)) {
        const int64_t worth = oar_min_i64(put->count / (VALUES_PER_TALLY * put->length),
                                          put->count * put->inner * VALUE_BYTES / GRAIN_BYTES / 2);
        if (call->threads > 1 && worth > 1 && oar_route(call, "put.tally", true))
            return tally_apart(call, put, oar_min_i64(worth, call->threads));
    }
    return put_tiles(call, put);
}

static oar_status put_in_f64(const oar_call *call, const oar_put_device *device,
                             const oar_put *put) {
    return put_values(call, put);
}

static const oar_put_device cpu;

static oar_status put_accurately(const oar_call *call, const oar_put *put) {
    bool crowded;
    OAR_TRY(oar_put_is_crowded(call, put, &crowded));
    return crowded ? oar_put_in(call, &cpu, put, OAR_F64, OAR_F32, put_in_f64)
                   : put_values(call, put);
}

static oar_status clear(const oar_call *call, void *memory, size_t bytes) {
    memset(memory, 0, bytes);
    return OAR_OK;
}

static oar_status divide(const oar_call *call, const oar_put_means *means) {
    oar_parallel_for(call, means->elements / means->run,
                     oar_ceil_div(GRAIN_BYTES / VALUE_BYTES, means->run),
                     OAR_SIMD_SELECT(call, oar_divide_runs), (void *)means);
    return OAR_OK;
}

static const oar_put_device cpu = {put_accurately, oar_cpu_relayout, oar_map_convert_cpu, clear,
                                   divide};

oar_status oar_scatter_cpu(const oar_call *call, const oar_scatter *s) {
    return oar_scatter_on(call, &cpu, s);
}
