// The elements are cut into parts, each with a table of its own. With weights the parts depend on
// the sizes alone, and so does the order of every sum.
#include "ops/selection/bins/tally.h"

#include "ops/describe.h"

enum {
    GRAIN = 16384,
    MOST_WEIGHTED_PARTS = 64,
    MOST_COPIED_BINS = 2048, // copies of more counts would not fit the first cache
    LINE_SLOTS = 16,
    DIRECT_GROUP = 8
};

oar_slab_reader oar_slab_reader_of(const oar_call *call, const oar_tensor *x, oar_dtype carrier) {
    return (oar_slab_reader){oar_tensor_data(x), x->dtype, carrier,
                             oar_cast_plan_of(x->dtype, carrier),
                             OAR_SIMD_SELECT(call, oar_cast_elements)};
}

const void *oar_read_slab(const oar_slab_reader *reader, int64_t first, int64_t count,
                          uint64_t buffer[OAR_SLAB]) {
    const char *elements = reader->data + first * oar_dtype_size(reader->dtype);
    if (oar_cast_is_copy(reader->dtype, reader->carrier))
        return elements;
    reader->convert(&reader->plan, elements, (char *)buffer, count);
    return buffer;
}

typedef struct surveying {
    const oar_bin_loops *loops;
    oar_slab_reader x;
    oar_extent *extents; // for each worker
} surveying;

static void survey_range(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const surveying *job = shared;
    _Alignas(64) uint64_t buffer[OAR_SLAB];
    oar_extent own = job->extents[worker];
    for (int64_t at = begin; at < end; at += OAR_SLAB) {
        const int64_t count = oar_min_i64(OAR_SLAB, end - at);
        job->loops->widen_extent(oar_read_slab(&job->x, at, count, buffer), job->x.carrier, count,
                                 &own);
    }
    job->extents[worker] = own;
}

oar_status oar_find_extent(const oar_call *call, const oar_binning *b, oar_extent *extent) {
    surveying job = {OAR_SIMD_SELECT(call, oar_bin_simd),
                     oar_slab_reader_of(call, b->x, b->carrier)};
    OAR_WORKSPACE(call, job.extents, call->threads);
    *extent = OAR_NO_EXTENT;
    for (int32_t worker = 0; worker < call->threads; worker++)
        job.extents[worker] = *extent;
    oar_parallel_for(call, b->count, 4 * GRAIN, survey_range, &job);
    for (const oar_extent *e = job.extents; e < job.extents + call->threads; e++)
        *extent = (oar_extent){oar_min_i64(e->least, extent->least),
                               oar_max_i64(e->greatest, extent->greatest),
                               e->low < extent->low ? e->low : extent->low,
                               e->high > extent->high ? e->high : extent->high};
    return OAR_OK;
}

typedef struct tallying {
    const oar_binning *binning;
    const oar_tally *tally;
    const oar_bin_loops *loops;
    oar_slab_reader x, weights;
    int64_t parts, part_length, copies, pitch; // a table takes `pitch` slots
    char *tables;                              // of uint32_t counts, or double sums
    int slot_size;
    bool direct;
    uint64_t *tops; // for each part
} tallying;

static char *table_of(const tallying *job, int64_t nth) {
    return job->tables + nth * job->pitch * job->slot_size;
}

static oar_ahead ahead_of(const oar_slab_reader *reader, int64_t at) {
    const int size = oar_dtype_size(reader->dtype);
    return (oar_ahead){(uintptr_t)reader->data + (uintptr_t)((at + OAR_SLAB) * size), size};
}

// As `count` of the loops.
static void add_weights(const uint32_t *slots, const double *weights, int64_t count, double *table,
                        int64_t step, oar_ahead next_x, oar_ahead next_weights) {
    int64_t i = 0;
    for (; i + OAR_GROUP <= count; i += OAR_GROUP) {
        oar_fetch_group(&next_x);
        oar_fetch_group(&next_weights);
#pragma GCC unroll 32
        for (int j = 0; j < OAR_GROUP; j++)
            (table + j % OAR_COPIES * step)[slots[i + j]] += weights[i + j];
    }
    for (; i < count; i++)
        table[slots[i]] += weights[i];
}

// Whether neighbours often share a bin. If they do not, 1,000 bins fill twice as fast in one table.
static inline __attribute__((always_inline)) bool is_crowded(const char *bins, int size,
                                                             int64_t count) {
    enum { SAMPLES = 32, LEAST_REPEATS = 3 };
    if (count <= SAMPLES)
        return false;
    int repeats = 0;
    for (int i = 0; i < SAMPLES; i++)
        repeats += memcmp(bins + i * size, bins + (i + 1) * size, (size_t)size) == 0;
    return repeats >= LEAST_REPEATS;
}

// Counts a slab of integers that are their own bins, one in each cycle, unless it is crowded. One
// comparison guards both the table and `top`, which is among the bins at first.
static inline __attribute__((always_inline)) bool
count_directly(const char *x, oar_dtype dtype, uint64_t bins, uint32_t *table, uint64_t *top) {
    if (is_crowded(x, oar_dtype_size(dtype), OAR_SLAB))
        return false;
    uint64_t safe = *top;
    for (int group = 0; group < OAR_SLAB; group += DIRECT_GROUP)
#pragma GCC unroll 8
        for (int i = group; i < group + DIRECT_GROUP; i++) {
            uint64_t bin = dtype == OAR_U8    ? ((const volatile uint8_t *)x)[i]
                           : dtype == OAR_I32 ? (uint64_t)((const volatile int32_t *)x)[i]
                                              : ((const volatile uint64_t *)x)[i];
            if (__builtin_expect(bin > safe, 0)) {
                *top = bin > *top ? bin : *top;
                bin = safe = bin < bins ? bin : bins;
            }
            table[bin]++;
        }
    return true;
}

// Elements that are in no bin would be so many surprises, so the first one ends this route.
static bool count_slab(const tallying *job, int64_t at, uint32_t *table, uint64_t *top) {
    const uint64_t bins = (uint64_t)job->binning->bins;
    const char *x = job->x.data + at * oar_dtype_size(job->x.dtype);
    switch (*top < bins ? job->x.dtype : OAR_DTYPE_NONE) {
    case OAR_U8: return count_directly(x, OAR_U8, bins, table, top);
    case OAR_I32: return count_directly(x, OAR_I32, bins, table, top);
    case OAR_I64: return count_directly(x, OAR_I64, bins, table, top);
    default: return false;
    }
}

static void tally_part(const tallying *job, int64_t part) {
    const oar_binning *b = job->binning;
    _Alignas(64) uint64_t buffer[OAR_SLAB];
    _Alignas(64) uint32_t slots[OAR_SLAB];
    void *table = table_of(job, part * job->copies);
    memset(table, 0, (size_t)(job->copies * job->pitch * job->slot_size));
    const int64_t end = oar_min_i64((part + 1) * job->part_length, b->count);
    uint64_t top = 0;
    for (int64_t at = part * job->part_length; at < end; at += OAR_SLAB) {
        const int64_t count = oar_min_i64(OAR_SLAB, end - at);
        if (job->direct && count == OAR_SLAB && count_slab(job, at, table, &top))
            continue;
        const void *x = oar_read_slab(&job->x, at, count, buffer);
        if (b->carrier >= OAR_F32) {
            job->loops->place_reals(x, b->carrier, count, &job->tally->edges, slots);
        } else {
            const uint64_t seen = job->loops->place_integers(
                x, b->carrier, count, job->tally->origin, (uint32_t)b->bins, slots);
            top = seen > top ? seen : top;
        }
        const bool copies = job->copies > 1 && is_crowded((char *)slots, sizeof *slots, count);
        const int64_t step = copies ? job->pitch : 0;
        if (b->weights)
            add_weights(slots, oar_read_slab(&job->weights, at, count, buffer), count, table, step,
                        ahead_of(&job->x, at), ahead_of(&job->weights, at));
        else
            job->loops->count(slots, count, table, step, ahead_of(&job->x, at));
    }
    job->tops[part] = top;
}

static void tally_parts(void *shared, int64_t begin, int64_t end, int32_t worker) {
    for (int64_t part = begin; part < end; part++)
        tally_part(shared, part);
}

static void join_tables(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const tallying *job = shared;
    oar_bin *restrict bins = job->tally->bins;
    memset(bins + begin, 0, (size_t)(end - begin) * sizeof *bins);
    for (int64_t nth = 0; nth < job->parts * job->copies; nth++) {
        const void *table = table_of(job, nth);
        if (job->binning->weights)
            for (int64_t i = begin; i < end; i++)
                bins[i].sum += ((const double *)table)[i];
        else
            for (int64_t i = begin; i < end; i++)
                bins[i].count += ((const uint32_t *)table)[i];
    }
}

// A part must repay clearing and joining its table, and its counts must fit 32 bits. A power of two
// divides well among threads.
static int64_t part_count(const oar_call *call, const oar_binning *b) {
    const int64_t most = b->count / oar_max_i64(GRAIN, b->bins * (b->weights ? 4 : 1));
    if (!b->weights)
        return oar_max_i64(oar_min_i64(most, call->threads), b->count / INT32_MAX + 1);
    return INT64_C(1) << (63 - __builtin_clzll(oar_min_i64(most, MOST_WEIGHTED_PARTS) | 1));
}

oar_status oar_take_tally(const oar_call *call, const oar_binning *b, oar_tally *tally) {
    tallying job = {b,
                    tally,
                    OAR_SIMD_SELECT(call, oar_bin_simd),
                    oar_slab_reader_of(call, b->x, b->carrier),
                    .parts = part_count(call, b),
                    .slot_size = b->weights ? sizeof(double) : sizeof(uint32_t)};
    if (b->weights)
        job.weights = oar_slab_reader_of(call, b->weights, OAR_F64);
    job.part_length = oar_round_up(oar_ceil_div(b->count, job.parts), OAR_SLAB);
    job.pitch = oar_round_up(b->bins + 1, LINE_SLOTS);
    const bool repays = b->bins <= MOST_COPIED_BINS && job.part_length >= 32 * b->bins;
    job.copies = oar_route(call, "bins.copies", repays) ? OAR_COPIES : 1;
    job.direct = !b->weights && b->carrier < OAR_F32 && tally->origin == 0 &&
                 oar_route(call, "bins.direct", true);
    const int64_t tables = job.parts * job.copies;
    const int64_t table_words = tables * job.pitch * job.slot_size / 8;
    OAR_WORKSPACE(call, job.tops, table_words + job.parts);
    job.tables = (char *)job.tops;
    job.tops += table_words;
    if (!tally->bins)
        OAR_WORKSPACE(call, tally->bins, job.pitch);
    oar_parallel_for(call, job.parts, 1, tally_parts, &job);
    tally->top = 0;
    for (int64_t part = 0; part < job.parts; part++)
        tally->top = job.tops[part] > tally->top ? job.tops[part] : tally->top;
    if (tally->top > INT64_MAX && b->length)
        return oar_fail(OAR_BAD_VALUE, OAR_NEGATIVE_BIN_MESSAGE, (long long)tally->top);
    const bool all_used = b->carrier >= OAR_F32 || tally->top >= (uint64_t)b->bins;
    const int64_t used = all_used ? b->bins : (int64_t)tally->top + 1;
    oar_parallel_for(call, used, oar_ceil_div(4 * GRAIN, tables), join_tables, &job);
    memset(tally->bins + used, 0, (size_t)(b->bins - used) * sizeof *tally->bins);
    return OAR_OK;
}
