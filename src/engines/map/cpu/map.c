// Threads share tiles of the output. An input that is not one run within a tile is gathered into a
// buffer. A tile whose dtypes are not the leaf's goes through it in chunks, which are converted in
// the first cache.
#include "engines/map/cpu/map.h"

#include "cpu/device.h"
#include "engines/copy/cpu/simd.h"
#include "engines/map/cpu/convert.h"

enum {
    GATHERED_BYTES = 32768, // of a buffer: enough to repay the planning of a copy
    CHUNK_BYTES = 2048,
    LONG_RUN_BYTES = 512 // from here on a call of the leaf for each run beats gathering
};

typedef enum reading { IN_PLACE, CONSTANT, GATHERED } reading;

// A tile is `step` indices of the axis `cut`, and all of the axes inside it.
typedef struct map_job {
    oar_call call; // with one thread, for gathering
    const oar_map *map;
    const oar_map_leaf *leaf;
    oar_map_plan plan;
    oar_iteration tiles;
    int cut;
    int64_t step, inner; // `inner` elements for each index of `cut`
    int64_t chunk;       // 0 if nothing is converted but constants
    int64_t shortest_run;
    reading readings[OAR_MOST_OPERANDS];
    bool converted[OAR_MOST_OPERANDS];
    oar_cast_plan casts[OAR_MOST_OPERANDS];
    oar_cast_fn *convert;
    char *buffers; // [worker][input][buffer_bytes]
    int64_t buffer_bytes;
} map_job;

static void fill_constant(const map_job *job, int operand, const char *element, char *constant) {
    const oar_dtype dtype = job->leaf->dtypes[operand];
    const int size = oar_element_bytes(dtype);
    uint64_t bits = 0;
    if (!element)
        bits = oar_map_number_bits(&job->map->inputs[operand - 1], dtype);
    else if (job->converted[operand])
        job->convert(&job->casts[operand], element, (char *)&bits, 1);
    else
        memcpy(&bits, element, (size_t)size);
    for (int width = 8 * size; width < 64; width *= 2)
        bits = (bits & ((UINT64_C(1) << width) - 1)) | bits << width;
    for (int at = 0; at < OAR_MAP_STEP_BYTES; at += sizeof bits)
        memcpy(constant + at, &bits, sizeof bits);
}

static void gather(const map_job *job, int operand, char *first, int64_t indices, char *buffer) {
    oar_tensor tile = oar_iteration_view(&job->call, &job->plan.it, operand, job->cut + 1,
                                         job->plan.dtypes[operand]);
    tile.data = first;
    tile.shape[0] = indices;
    const oar_tensor dense = oar_dense_like(&tile, buffer);
    oar_cpu_relayout(&job->call, &tile, &dense);
}

// Gives the leaf a whole step, whose other lanes are 0.
static __attribute__((noinline)) void compute_padded(const map_job *job, const oar_map_run *run) {
    _Alignas(64) char vectors[OAR_MOST_OPERANDS][OAR_MAP_STEP_BYTES] = {{0}};
    const oar_dtype *dtypes = job->leaf->dtypes;
    oar_map_run whole = {vectors[0], .count = job->shortest_run, .position = run->position};
    for (int i = 0; i < job->map->arity; i++)
        whole.inputs[i] = memcpy(vectors[1 + i], run->inputs[i],
                                 (size_t)run->count * oar_element_bytes(dtypes[1 + i]));
    job->leaf->compute(&whole, job->leaf->user);
    memcpy(run->out, whole.out, (size_t)run->count * oar_element_bytes(dtypes[0]));
}

static void compute(const map_job *job, const oar_map_run *run) {
    run->count < job->shortest_run ? compute_padded(job, run)
                                   : job->leaf->compute(run, job->leaf->user);
}

static __attribute__((noinline)) void compute_in_chunks(const map_job *job,
                                                        const oar_map_run *tile) {
    _Alignas(64) char chunks[OAR_MOST_OPERANDS][CHUNK_BYTES];
    const oar_dtype *dtypes = job->plan.dtypes;
    oar_map_run run = *tile;
    for (int64_t at = 0; at < tile->count; at += job->chunk) {
        run.count = oar_min_i64(job->chunk, tile->count - at);
        run.position = tile->position + at;
        for (int operand = 1; operand < job->tiles.operands; operand++) {
            if (job->readings[operand] == CONSTANT)
                continue;
            const char *own = tile->inputs[operand - 1] + at * oar_element_bytes(dtypes[operand]);
            if (job->converted[operand])
                job->convert(&job->casts[operand], own, chunks[operand], run.count);
            run.inputs[operand - 1] = job->converted[operand] ? chunks[operand] : own;
        }
        char *out = tile->out + at * oar_element_bytes(dtypes[0]);
        run.out = job->converted[0] ? chunks[0] : out;
        compute(job, &run);
        if (job->converted[0])
            job->convert(&job->casts[0], chunks[0], out, run.count);
    }
}

static void compute_tiles(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const map_job *job = opaque;
    const int64_t extent = job->plan.it.axes[job->cut].extent;
    const int size_bits = __builtin_ctz(oar_element_bytes(job->plan.dtypes[0]));
    _Alignas(64) char constants[OAR_MAP_INPUTS][OAR_MAP_STEP_BYTES];
    // What each buffer holds. A bias is the same in every tile, so it is gathered once.
    const char *held[OAR_MOST_OPERANDS] = {NULL};
    int64_t held_indices[OAR_MOST_OPERANDS] = {0};
    oar_map_run run = {NULL};
    oar_cursor tile;
    oar_cursor_seek(&tile, &job->tiles, begin);
    for (; begin < end; begin++, oar_cursor_next(&tile, &job->tiles)) {
        const int64_t indices = oar_min_i64(job->step, extent - tile.indices[0] * job->step);
        for (int operand = 1, i = 0; operand < job->tiles.operands; operand++, i++) {
            char *first = tile.data[operand];
            if (job->readings[operand] == IN_PLACE) {
                run.inputs[i] = first;
            } else if (first != held[operand] || indices > held_indices[operand]) {
                const bool constant = job->readings[operand] == CONSTANT;
                char *buffer =
                    constant ? constants[i]
                             : job->buffers + (worker * job->map->arity + i) * job->buffer_bytes;
                constant ? fill_constant(job, operand, first, buffer)
                         : gather(job, operand, first, indices, buffer);
                run.inputs[i] = buffer;
                run.constants |= (uint32_t)constant << i;
                held[operand] = first;
                held_indices[operand] = indices;
            }
        }
        run.out = tile.data[0];
        run.count = indices * job->inner;
        run.position = (run.out - job->plan.it.data[0]) >> size_bits;
        job->chunk ? compute_in_chunks(job, &run) : compute(job, &run);
    }
}

// How each input is read in tiles that span the first `rank` axes. Returns whether any is gathered.
static bool choose_readings(map_job *job, int rank) {
    const oar_iteration *it = &job->plan.it;
    bool gathers = false;
    for (int operand = 1; operand < it->operands; operand++) {
        const int size = oar_dtype_size(job->plan.dtypes[operand]);
        job->readings[operand] =
            job->leaf->takes_constants && oar_iteration_is_dense(it, operand, rank, 0) ? CONSTANT
            : oar_iteration_is_dense(it, operand, rank, size)                          ? IN_PLACE
                                                                                       : GATHERED;
        gathers |= job->readings[operand] == GATHERED;
    }
    return gathers;
}

// Gives tiles `most` elements or a little fewer, and returns how many there are.
static int64_t cut_tiles(map_job *job, int64_t most, bool along_runs) {
    const oar_iteration *it = &job->plan.it;
    job->inner = 1;
    for (job->cut = 0;
         !along_runs && job->cut + 1 < it->rank && job->inner * it->axes[job->cut].extent <= most;
         job->cut++)
        job->inner *= it->axes[job->cut].extent;
    const int64_t extent = it->axes[job->cut].extent;
    job->step = extent;
    if (extent * job->inner > most) {
        job->step = oar_ceil_div(extent, oar_ceil_div(extent, most / job->inner));
        job->step = job->cut == 0 ? oar_round_up(job->step, OAR_LINE_BYTES) : job->step;
    }

    oar_iteration *tiles = &job->tiles;
    tiles->operands = it->operands;
    tiles->rank = it->rank - job->cut;
    memcpy(tiles->data, it->data, sizeof it->data);
    memcpy(tiles->axes, it->axes + job->cut, (size_t)tiles->rank * sizeof *it->axes);
    tiles->axes[0].extent = oar_ceil_div(extent, job->step);
    for (int operand = 0; operand < it->operands; operand++)
        tiles->axes[0].strides[operand] *= job->step;
    return oar_iteration_count(tiles);
}

static void plan_conversions(map_job *job) {
    job->chunk = 0;
    for (int operand = 0; operand < job->plan.it.operands; operand++) {
        const oar_dtype own = job->plan.dtypes[operand], wanted = job->leaf->dtypes[operand];
        job->converted[operand] = own != OAR_DTYPE_NONE && !oar_cast_is_copy(own, wanted);
        if (!job->converted[operand])
            continue;
        job->casts[operand] =
            operand ? oar_cast_plan_of(own, wanted) : oar_cast_plan_of(wanted, own);
        if (operand == 0 || job->readings[operand] != CONSTANT)
            job->chunk = oar_min_i64(job->chunk ? job->chunk : CHUNK_BYTES,
                                     CHUNK_BYTES / oar_element_bytes(wanted));
    }
}

oar_status oar_map_cpu(const oar_call *call, const oar_map *map, const oar_map_leaf *leaf) {
    static const oar_map_device cpu = {oar_cpu_relayout, 0, 0};
    map_job job;
    job.call = *call;
    job.call.threads = 1;
    job.map = map;
    job.leaf = leaf;
    job.shortest_run =
        leaf->takes_vectors ? OAR_MAP_STEP_BYTES / oar_element_bytes(leaf->dtypes[1]) : 0;
    job.convert = OAR_SIMD_SELECT(call, oar_cast_elements);
    OAR_TRY(oar_map_start(call, &cpu, map, &job.plan));

    const oar_iteration *it = &job.plan.it;
    int64_t widest = 1;
    for (int operand = 0; operand < it->operands; operand++)
        widest = oar_max_i64(widest, oar_dtype_size(job.plan.dtypes[operand]));
    const int64_t grain = leaf->grain ? leaf->grain : OAR_COPY_GRAIN_BYTES / widest;
    const bool along_runs =
        !choose_readings(&job, 1) &&
        (it->rank == 1 ||
         oar_route(call, "map.runs", it->axes[0].extent * widest >= LONG_RUN_BYTES));
    const int64_t tiles = cut_tiles(&job, along_runs ? grain : GATHERED_BYTES / widest, along_runs);
    const int64_t tile_elements = job.step * job.inner;
    if (!along_runs && choose_readings(&job, job.cut + (job.step > 1))) {
        job.buffer_bytes = oar_round_up(tile_elements * widest, OAR_LINE_BYTES);
        OAR_WORKSPACE(call, job.buffers,
                      oar_min_i64(tiles, call->threads) * map->arity * job.buffer_bytes);
    }
    plan_conversions(&job);
    oar_copy_parallel_for(call, tiles, oar_max_i64(grain / tile_elements, 1), 1, compute_tiles,
                          &job);
    return oar_map_finish(call, &cpu, &job.plan);
}

typedef struct cast_job {
    oar_cast_fn *convert;
    oar_cast_plan plan;
} cast_job;

static void cast_run(const oar_map_run *run, const void *user) {
    const cast_job *job = user;
    job->convert(&job->plan, run->inputs[0], run->out, run->count);
}

oar_status oar_map_convert_cpu(const oar_call *call, const oar_tensor *x, const oar_tensor *out) {
    if (oar_cast_is_copy(x->dtype, out->dtype))
        return oar_cpu_relayout(call, x, out);
    const cast_job job = {OAR_SIMD_SELECT(call, oar_cast_elements),
                          oar_cast_plan_of(x->dtype, out->dtype)};
    return oar_map_cpu(call, &(oar_map){out, 1, {oar_arg_tensor(x)}},
                       &(oar_map_leaf){cast_run, &job, {out->dtype, x->dtype}});
}
