// unique of integers by a table with a bin for each value in their range.
#include "engines/compact/cpu/compact.h"
#include "engines/rank/cpu/kernels.h"
#include "ops/selection/bins/tally.h"
#include "ops/selection/unique/cpu.h"

enum {
    GRAIN = 32768,
    MOST_BINS_EACH = 2 // for each element. Beyond that a table saves little beside a sort.
};

typedef struct table {
    oar_grouping g;
    oar_binning binning;
    oar_tally tally; // once a value has its row, that replaces its count
    const oar_bin_loops *loops;
    oar_slab_reader x;
} table;

static void write_values(const oar_compact_batch *batch, const void *user) {
    const table *t = user;
    const int size = oar_dtype_size(t->x.dtype);
    for (int64_t i = 0, row = batch->row; i < batch->count; i++, row++) {
        const int64_t bin = batch->first + batch->offsets[i];
        oar_set_element(t->g.values, size, row, (uint64_t)(t->tally.origin + bin));
        if (t->g.counts)
            oar_store_integer(t->g.counts, t->g.wide, row, t->tally.bins[bin].count);
        if (t->g.index)
            oar_store_integer(t->g.index, t->g.wide, row, 0);
        t->tally.bins[bin].count = row;
    }
}

// Returns how many elements the slab from `first` has. One that has changed since it was counted
// may get any bin, or the slot past them.
static int64_t place_slab(const table *t, int64_t first, int64_t end, uint32_t *slots) {
    _Alignas(64) uint64_t buffer[OAR_SLAB];
    const int64_t count = oar_min_i64(OAR_SLAB, end - first);
    t->loops->place_integers(oar_read_slab(&t->x, first, count, buffer), t->x.carrier, count,
                             t->tally.origin, (uint32_t)t->binning.bins, slots);
    return count;
}

static void write_inverse(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const table *t = shared;
    const oar_bin *rows = t->tally.bins;
    char *inverse = t->g.inverse;
    const bool wide = t->g.wide;
    _Alignas(64) uint32_t slots[OAR_SLAB];
    for (int64_t first = begin; first < end; first += OAR_SLAB)
        for (int64_t i = 0, count = place_slab(t, first, end, slots); i < count; i++)
            oar_store_integer(inverse, wide, first + i, rows[slots[i]].count);
}

// From the end, so that the first place of each value is written last.
static void write_index(const table *t) {
    _Alignas(64) uint32_t slots[OAR_SLAB];
    for (int64_t first = (t->g.items - 1) / OAR_SLAB * OAR_SLAB; first >= 0; first -= OAR_SLAB)
        for (int64_t i = place_slab(t, first, t->g.items, slots); i-- > 0;)
            oar_store_integer(t->g.index, t->g.wide, t->tally.bins[slots[i]].count, first + i);
}

// Fits the table to the first `count` elements. It gets no bins if they need more than `most`.
static oar_status fit_table(const oar_call *call, table *t, int64_t count, int64_t most) {
    oar_binning first = t->binning;
    first.count = count;
    oar_extent e;
    OAR_TRY(oar_find_extent(call, &first, &e));
    const uint64_t span = (uint64_t)e.greatest - (uint64_t)e.least;
    const bool wrapped = t->x.dtype == OAR_U64 && e.least < 0;
    t->binning.bins = span < (uint64_t)most && !wrapped ? (int64_t)span + 1 : 0;
    t->tally.origin = e.least;
    return OAR_OK;
}

oar_status oar_unique_by_table(const oar_call *call, const oar_grouping *g, const oar_tensor *line,
                               bool *done) {
    *done = false;
    if (line->dtype >= OAR_F16)
        return OAR_OK;
    const oar_dtype carrier = line->dtype <= OAR_I32 ? OAR_I32 : OAR_I64;
    table t = {*g,
               {line, .count = g->items, .carrier = carrier},
               .loops = OAR_SIMD_SELECT(call, oar_bin_simd),
               .x = oar_slab_reader_of(call, line, carrier)};
    const int64_t most = oar_min_i64(MOST_BINS_EACH * g->items + 256, OAR_MOST_BINS);
    OAR_TRY(fit_table(call, &t, oar_min_i64(g->items, OAR_SLAB), most));
    if (t.binning.bins > 0 && g->items > OAR_SLAB)
        OAR_TRY(fit_table(call, &t, g->items, most));
    if (t.binning.bins == 0 || !oar_route(call, "unique.table", true))
        return OAR_OK;
    OAR_TRY(oar_take_tally(call, &t.binning, &t.tally));
    t.tally.bins[t.binning.bins].count = 0;
    const oar_tensor counts = oar_vector_view(call, t.tally.bins, OAR_I64, t.binning.bins);
    OAR_TRY(oar_compact_cpu(call, &(oar_compaction){&counts, g->items, g->count},
                            &(oar_compact_writer){write_values, oar_pad_groups, &t}));
    if (g->inverse)
        oar_parallel_for(call, g->items, GRAIN, write_inverse, &t);
    if (g->index)
        write_index(&t);
    *done = true;
    return OAR_OK;
}
