// The argument checks and CPU kernels of unique and unique_consecutive.
#include "cpu/device.h"
#include "engines/rank/cpu/ranking.h"
#include "ops/describe.h"
#include "ops/selection/simd.h"
#include "ops/selection/unique/cpu.h"

// `wanted` has the arguments that ask for the outputs between the first and the last.
static oar_status infer(const oar_tensor *x, const oar_arg *wanted, int optional,
                        const oar_arg *axis, oar_dtype dtype, oar_tensor *outputs) {
    if (dtype != OAR_I32 && dtype != OAR_I64)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be int32 or int64",
                        oar_dtype_name(dtype));
    int64_t shape[OAR_MAX_RANK] = {oar_tensor_count(x)};
    int rank = 1;
    if (axis->kind != OAR_ARG_ABSENT) {
        OAR_TRY(oar_check_axis("axis", axis->integer, x->rank));
        for (int own = 0; own < x->rank; own++)
            shape[own == oar_wrap_axis(axis->integer, x->rank) ? 0 : rank++] = x->shape[own];
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, rank, shape);
    for (int i = 0; i < optional; i++) {
        if (wanted[i].integer && dtype == OAR_I32 && shape[0] > INT32_MAX)
            return oar_fail(OAR_BAD_VALUE,
                            "dtype int32 cannot hold positions among %" PRId64 " elements",
                            shape[0]);
        oar_tensor_set_shape(&outputs[1 + i], dtype, wanted[i].integer ? 1 : 2,
                             (const int64_t[]){shape[0], 0});
    }
    oar_tensor_set_shape(&outputs[1 + optional], OAR_I64, OAR_SHAPE(1));
    return OAR_OK;
}

oar_status oar_unique_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_unique_args *a = (const void *)list;
    return infer(a->x.tensor, list + 1, 3, &a->axis, (oar_dtype)a->dtype.integer, outputs);
}

oar_status oar_unique_consecutive_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_unique_consecutive_args *a = (const void *)list;
    return infer(a->x.tensor, list + 1, 2, &a->axis, (oar_dtype)a->dtype.integer, outputs);
}

typedef struct run_writer {
    oar_grouping g;
    oar_write_fn *pick;
    oar_picking picking;
    const int64_t *order; // the item at each position, or NULL if that is the position
    bool picks_in_order;  // `picking` has the items as they were given
} run_writer;

static inline __attribute__((always_inline)) void write_numbers(const oar_compact_batch *given,
                                                                const run_writer *w, bool wide) {
    const oar_compact_batch b = *given;
    const oar_grouping g = w->g;
    const int64_t *order = w->order;
    if (g.index)
        for (int64_t i = 0; i < b.count; i++)
            oar_store_integer(g.index, wide, b.row + i, order[b.first + b.offsets[i]]);
    if (g.counts) {
        const int64_t last = b.count - 1;
        for (int64_t i = 0; i < last; i++)
            oar_store_integer(g.counts, wide, b.row + i, b.offsets[i + 1] - b.offsets[i]);
        oar_store_integer(g.counts, wide, b.row + last, b.end - b.first - b.offsets[last]);
    }
    if (!g.inverse)
        return;
    for (int64_t at = b.first + b.offsets[0], row = b.row - 1; at < b.end;) {
        uint64_t heads = b.bits[at / 64] >> at % 64;
        for (const int64_t end = oar_min_i64((at | 63) + 1, b.end); at < end; at++, heads >>= 1) {
            row += (int64_t)(heads & 1);
            oar_store_integer(g.inverse, wide, order ? order[at] : at, row);
        }
    }
}

static void write_runs(const oar_compact_batch *batch, const void *user) {
    const run_writer *w = user;
    const oar_picking *p = &w->picking;
    if (p->size > 0 && !w->picks_in_order)
        w->pick(batch, p);
    for (int64_t i = 0; p->size > 0 && w->picks_in_order && i < batch->count; i++)
        memcpy(p->values + (batch->row + i) * p->size,
               p->x + w->order[batch->first + batch->offsets[i]] * p->size, (size_t)p->size);
    w->g.wide ? write_numbers(batch, w, true) : write_numbers(batch, w, false);
}

void oar_pad_groups(int64_t begin, int64_t end, const void *user) {
    const oar_grouping *g = user;
    const int64_t size = g->wide ? 8 : 4;
    if (g->width > 0)
        oar_pad_elements(begin, end,
                         &(oar_picking){NULL, g->values, g->width * oar_dtype_size(g->x->dtype)});
    if (g->index)
        memset(g->index + begin * size, 0xFF, (size_t)((end - begin) * size));
    if (g->counts)
        memset(g->counts + begin * size, 0, (size_t)((end - begin) * size));
}

static void clear_bytes(void *memory, int64_t begin, int64_t end, int32_t worker) {
    memset((char *)memory + begin, 0, (size_t)(end - begin));
}

// Replaces `line` by its elements in order.
static oar_status sort_elements(const oar_call *call, run_writer *w, oar_tensor *line) {
    const oar_grouping *g = &w->g;
    oar_ranking ranking = oar_ranking_of(line, 0, false, NULL, NULL);
    char *sorted;
    OAR_WORKSPACE(call, sorted, oar_tensor_bytes(line));
    ranking.values = sorted;
    if (g->index || g->inverse)
        OAR_WORKSPACE(call, ranking.indices, g->items);
    OAR_TRY(oar_ranking_run(call, &ranking));
    // The order of elements that changed meanwhile may leave out some of them.
    if (g->inverse)
        oar_parallel_for(call, g->items * (g->wide ? 8 : 4), 256 << 10, clear_bytes, g->inverse);
    w->order = ranking.indices;
    line->data = sorted;
    return OAR_OK;
}

static oar_status run(const oar_call *call, oar_grouping g) {
    *g.count = 0;
    if (g.items == 0)
        return OAR_OK;
    run_writer w = {g, OAR_SIMD_SELECT(call, oar_pick)};
    oar_tensor line, heads;
    OAR_TRY(oar_line_up_items(call, oar_cpu_relayout, &g, &line));
    oar_compaction compaction = {&line, g.items, g.count, .runs = true};
    if (g.width != 1) {
        int64_t *order;
        OAR_WORKSPACE(call, order, g.items + g.items / 8 + 1);
        heads = oar_vector_view(call, order + g.items, OAR_BOOL, g.items);
        OAR_TRY(oar_group_slices(call, &g, &line, order, heads.data));
        w.order = g.sorts ? order : NULL;
        w.picks_in_order = g.sorts;
        compaction = (oar_compaction){&heads, g.items, g.count};
    } else if (g.sorts) {
        bool done;
        OAR_TRY(oar_unique_by_table(call, &g, &line, &done));
        if (done)
            return OAR_OK;
        OAR_TRY(sort_elements(call, &w, &line));
    }
    w.picking = (oar_picking){line.data, g.values, g.width * oar_dtype_size(line.dtype)};
    const bool values_alone = !g.index && !g.inverse && !g.counts && !w.picks_in_order;
    return oar_compact_cpu(call, &compaction,
                           &(oar_compact_writer){write_runs, oar_pad_groups, &w,
                                                 values_alone ? oar_picking_crowd(&w.picking) : 0});
}

static oar_status run_unique(const oar_call *call) { return run(call, oar_unique_grouping(call)); }

const oar_kernel oar_unique_cpu_kernels[] = {
    {"unique", "unique_simd", run_unique, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_unique_args, x)},
    {0},
};

static oar_status run_unique_consecutive(const oar_call *call) {
    return run(call, oar_unique_consecutive_grouping(call));
}

const oar_kernel oar_unique_consecutive_cpu_kernels[] = {
    {"unique_consecutive", "unique_consecutive_simd", run_unique_consecutive, OAR_DTYPES_ORDERED,
     OAR_STRIDED(oar_unique_consecutive_args, x)},
    {0},
};
