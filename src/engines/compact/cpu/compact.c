#include "engines/compact/cpu/compact.h"

#include "cpu/device.h"
#include "engines/compact/cpu/simd.h"

enum {
    TILE = OAR_COMPACT_TILE, // elements whose offsets fit the stack and the first cache
    GRAIN_BYTES = 256 << 10,
    GRAIN_ROWS = 8192
};

typedef struct compact_job {
    const oar_compact_loops *loops;
    const oar_compact_writer *writer;
    const char *elements;
    oar_dtype dtype;
    bool runs;
    int64_t count, capacity, found;
    uint64_t *bits;
    int64_t *rows; // where the rows of each tile begin, and those of the last end
} compact_job;

static void mark_tiles(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const compact_job *job = shared;
    for (int64_t tile = begin; tile < end; tile++) {
        const char *elements = job->elements + tile * TILE * oar_element_bytes(job->dtype);
        const int64_t count = oar_min_i64(TILE, job->count - tile * TILE);
        uint64_t *bits = job->bits + tile * OAR_TILE_WORDS;
        job->rows[tile + 1] =
            job->runs ? job->loops->mark_runs(elements, job->dtype, count, tile == 0, bits)
                      : job->loops->mark(elements, job->dtype, count, bits);
    }
}

// The first listed position from the start of `tile` on, or the tensor's end.
static int64_t next_listed(const compact_job *job, int64_t tile) {
    while (tile * TILE < job->count && job->rows[tile + 1] == job->rows[tile])
        tile++;
    for (int64_t word = tile * OAR_TILE_WORDS; word * 64 < job->count; word++)
        if (job->bits[word])
            return word * 64 + __builtin_ctzll(job->bits[word]);
    return job->count;
}

static void write_tiles(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const compact_job *job = shared;
    uint32_t offsets[TILE + OAR_LISTING_SLACK];
    for (int64_t tile = begin; tile < end && job->rows[tile] < job->capacity; tile++) {
        const int64_t row = job->rows[tile], found = job->rows[tile + 1] - row;
        if (found == 0)
            continue;
        const bool lists = !job->writer->crowd || found < job->writer->crowd;
        if (lists)
            job->loops->list(job->bits + tile * OAR_TILE_WORDS, (int)found, offsets);
        const oar_compact_batch batch = {row,         oar_min_i64(found, job->capacity - row),
                                         tile * TILE, lists ? offsets : NULL,
                                         job->bits,   next_listed(job, tile + 1)};
        job->writer->write(&batch, job->writer->user);
    }
}

static void pad_rows(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const compact_job *job = shared;
    job->writer->pad(job->found + begin, job->found + end, job->writer->user);
}

oar_status oar_compact_cpu(const oar_call *call, const oar_compaction *compaction,
                           const oar_compact_writer *writer) {
    compact_job job = {OAR_SIMD_SELECT(call, oar_compact_simd),
                       writer,
                       .dtype = compaction->mask->dtype,
                       .runs = compaction->runs,
                       .count = oar_tensor_count(compaction->mask),
                       .capacity = compaction->capacity};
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
