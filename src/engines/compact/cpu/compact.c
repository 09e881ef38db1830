#include "engines/compact/cpu/compact.h"

#include "cpu/device.h"
#include "engines/compact/cpu/simd.h"

enum {
    TILE = 64 * OAR_TILE_WORDS, // elements whose offsets fit the stack and the first cache
    GRAIN_BYTES = 256 << 10,
    GRAIN_ROWS = 8192
};

typedef struct compact_job {
    const oar_compact_loops *loops;
    const oar_compact_writer *writer;
    const char *elements;
    oar_dtype dtype;
    int64_t count, capacity, found;
    uint64_t *bits;
    int64_t *rows; // where the rows of each tile begin, and those of the last end
} compact_job;

static void mark_tiles(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const compact_job *job = shared;
    for (int64_t tile = begin; tile < end; tile++)
        job->rows[tile + 1] = job->loops->mark(
            job->elements + tile * TILE * oar_element_bytes(job->dtype), job->dtype,
            oar_min_i64(TILE, job->count - tile * TILE), job->bits + tile * OAR_TILE_WORDS);
}

static void write_tiles(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const compact_job *job = shared;
    uint32_t offsets[TILE + OAR_LISTING_SLACK];
    for (int64_t tile = begin; tile < end && job->rows[tile] < job->capacity; tile++) {
        const int64_t row = job->rows[tile], found = job->rows[tile + 1] - row;
        if (found == 0)
            continue;
        job->loops->list(job->bits + tile * OAR_TILE_WORDS, (int)found, offsets);
        const oar_compact_batch batch = {row, oar_min_i64(found, job->capacity - row), tile * TILE,
                                         offsets};
        job->writer->write(&batch, job->writer->user);
    }
}

static void pad_rows(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const compact_job *job = shared;
    job->writer->pad(job->found + begin, job->found + end, job->writer->user);
}

oar_status oar_compact_cpu(const oar_call *call, const oar_compaction *compaction,
                           const oar_compact_writer *writer) {
    compact_job job = {
        OAR_SIMD_SELECT(call, oar_compact_simd), writer, .dtype = compaction->mask->dtype,
        .count = oar_tensor_count(compaction->mask), .capacity = compaction->capacity};
    OAR_TRY(oar_compaction_elements(call, oar_cpu_relayout, compaction, &job.elements));
    const int64_t tiles = oar_ceil_div(job.count, TILE), words = tiles * OAR_TILE_WORDS;
    OAR_WORKSPACE(call, job.rows, tiles + 1 + words);
    job.bits = (uint64_t *)job.rows + tiles + 1;
    for (int64_t word = job.count / 64; word < words; word++)
        job.bits[word] = 0;
    oar_parallel_for(call, tiles, GRAIN_BYTES / TILE / oar_element_bytes(job.dtype), mark_tiles,
                     &job);

    job.rows[0] = 0;
    for (int64_t tile = 0; tile < tiles; tile++)
        job.rows[tile + 1] += job.rows[tile];
    *compaction->count = job.found = oar_min_i64(job.rows[tiles], job.capacity);
    // A word of bits costs about as much as a row.
    if (job.found > 0)
        oar_parallel_for(call, tiles,
                         oar_ceil_div(GRAIN_ROWS, job.rows[tiles] / tiles + OAR_TILE_WORDS),
                         write_tiles, &job);
    const int64_t padding = oar_padding_end(call, job.capacity) - job.found;
    if (padding > 0)
        oar_parallel_for(call, padding, GRAIN_ROWS, pad_rows, &job);
    return OAR_OK;
}
