// The CPU's gather and take_along_axis.
#include "engines/index/take.h"

#include <stdatomic.h>

#include "engines/copy/cpu/join.h"
#include "engines/index/cpu/bounds.h"
#include "engines/index/cpu/runs_simd.h"

enum {
    GRAIN_ITEMS = 8192,
    PACKED_ITEMS = 2048, // fewer are taken before a copy is planned
    FAR_ITEM_BYTES = 32, // packing so many costs as much as one pick from a line of its own
    WOVEN_COLUMNS = 32,
    WOVEN_ITEMS = 4096,    // fewer are taken before a weave is compiled
    CACHED_BYTES = 1 << 19 // runs of a larger x, such as a table of embeddings, are prefetched
};

// The walk has the first axes of `take`.
typedef struct take_job {
    const oar_take *take;
    oar_walk walk;
    oar_take_runs_fn *take_runs; // NULL unless the first axis is a run
    bool fetches_runs;
    atomic_bool failed;
} take_job;

// How much of x the indices can reach.
static int64_t bytes_in_reach(const oar_take *take) {
    int64_t items = take->indices.extent;
    for (int a = 0; a < take->it.rank; a++)
        items *= take->it.axes[a].strides[OAR_PICKED] ? take->it.axes[a].extent : 1;
    return items * take->size;
}

// Adds an axis to the packing of x, and gives it its stride in the packed copy.
static void pack_axis(oar_iteration *packing, int64_t extent, int64_t *stride, int64_t size) {
    const int64_t packed = oar_iteration_count(packing) * size;
    packing->axes[packing->rank++] = (oar_axis){extent, {*stride, packed}};
    *stride = packed;
}

// Replaces x by a dense copy in which what one index picks is a run.
static oar_status pack_runs(const oar_call *call, oar_take *take) {
    oar_iteration *it = &take->it, packing = {2, 0, {it->data[OAR_PICKED]}};
    OAR_WORKSPACE(call, it->data[OAR_PICKED], bytes_in_reach(take));
    packing.data[OAR_TARGET] = it->data[OAR_PICKED];
    bool placed = false; // the indexed axis
    for (int a = 0; a <= it->rank; a++) {
        oar_axis *axis = &it->axes[a];
        if (!placed && (a == it->rank || axis->strides[OAR_INDEX] != 0)) {
            pack_axis(&packing, take->indices.extent, &take->step, take->size);
            placed = true;
        }
        if (a < it->rank && axis->strides[OAR_PICKED] != 0)
            pack_axis(&packing, axis->extent, &axis->strides[OAR_PICKED], take->size);
    }
    oar_copy_plan plan;
    oar_copy_plan_of(&plan, &packing, take->size);
    oar_cpu_copy(call, &plan);
    oar_iteration_merge(it);
    return OAR_OK;
}

// Moving each item twice in order beats moving it once alone, if the indices pick much of x.
static bool packs(const oar_call *call, const oar_take *take) {
    const oar_axis *first = &take->it.axes[0];
    const int64_t stride = first->strides[OAR_PICKED];
    if (first->strides[OAR_INDEX] != 0 || stride == 0 || stride == take->size ||
        take->indices.extent == 0)
        return false;
    const int64_t count = oar_iteration_count(&take->it);
    const int64_t item_cost = oar_abs_i64(stride) >= OAR_LINE_BYTES ? FAR_ITEM_BYTES : take->size;
    return oar_route(call, "take.pack",
                     count >= PACKED_ITEMS && bytes_in_reach(take) <= count * item_cost);
}

// The same few columns of many short rows are a weave, such as a choice of channels. False where it
// is none, or an index is out of range.
static __attribute__((noinline)) bool weave_columns(const oar_call *call, const oar_take *take) {
    const oar_axis columns = take->it.axes[0], rows = take->it.axes[1];
    const oar_index_list *list = &take->indices;
    oar_piece pieces[WOVEN_COLUMNS];
    for (int64_t i = 0; i < columns.extent; i++) {
        const uint64_t index =
            oar_wrap_index(oar_load_index(take->it.data[OAR_INDEX] + i * columns.strides[OAR_INDEX],
                                          list->dtype, 0),
                           list->extent);
        if (index >= (uint64_t)list->extent)
            return false;
        pieces[i] = (oar_piece){take->it.data[OAR_PICKED] +
                                    (i * columns.strides[OAR_PICKED] + (int64_t)index * take->step),
                                rows.strides[OAR_PICKED], take->size};
    }
    oar_join join;
    oar_join_prepare(&join, call, pieces, (int32_t)columns.extent, rows.extent, NULL);
    if (join.woven)
        oar_join_all(&join, call, take->out, rows.extent);
    return join.woven;
}

static bool may_weave(const oar_call *call, const oar_take *take) {
    const oar_axis *columns = &take->it.axes[0], *rows = &take->it.axes[1];
    return take->it.rank == 2 && columns->extent <= WOVEN_COLUMNS &&
           rows->strides[OAR_INDEX] == 0 &&
           oar_route(call, "take.weave",
                     oar_abs_i64(rows->strides[OAR_PICKED]) <= OAR_LINE_BYTES &&
                         columns->extent * rows->extent >= WOVEN_ITEMS);
}

// The largest box at `position` that has at most `most` items. Returns its items, and moves on.
static int64_t next_part(const oar_take *take, int64_t *position, int64_t most,
                         oar_walk_part *part) {
    const oar_axis *axes = take->it.axes;
    int64_t from = 0, index = 0, items = 1;
    for (int a = 0; a < take->it.rank; a++) {
        from += position[a] * axes[a].strides[OAR_PICKED];
        index += position[a] * axes[a].strides[OAR_INDEX];
    }
    part->picked = take->it.data[OAR_PICKED] + from;
    part->indices = take->it.data[OAR_INDEX] + index;
    part->extents[1] = part->extents[2] = 1;
    int a = 0;
    for (;; a++) {
        const int64_t left = axes[a].extent - position[a];
        part->extents[a] = left * items <= most ? left : most / items;
        items *= part->extents[a];
        if (a + 1 == OAR_WALK_AXES || part->extents[a] < axes[a].extent)
            break;
    }
    position[a] += part->extents[a];
    for (; a + 1 < take->it.rank && position[a] == axes[a].extent; a++)
        position[a] = 0, position[a + 1]++;
    return items;
}

// Over the items of the output.
static void take_items(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    take_job *job = opaque;
    const oar_take *take = job->take;
    int64_t position[OAR_MAX_RANK] = {0};
    for (int64_t axis = 0, rest = begin; rest > 0; rest /= take->it.axes[axis++].extent)
        position[axis] = rest % take->it.axes[axis].extent;
    bool good = true;
    while (good && begin < end) {
        oar_walk_part part = {.ordered = take->out + begin * take->size,
                              .sweep =
                                  oar_walk_sweep(&job->walk, take->it.data[OAR_PICKED], begin)};
        begin += next_part(take, position, end - begin, &part);
        good = job->take_runs ? job->take_runs(&job->walk, &part, job->fetches_runs)
                              : oar_walk_take(&job->walk, &part);
    }
    if (!good)
        atomic_store_explicit(&job->failed, true, memory_order_relaxed);
}

oar_status oar_take_cpu(const oar_call *call, oar_take *take) {
    if (!call->created)
        OAR_TRY(oar_cpu_check_indices(call, &take->indices));
    if (packs(call, take))
        OAR_TRY(pack_runs(call, take));
    const int64_t run = oar_take_run_bytes(take);
    take_job job;
    job.take = take;
    job.take_runs = NULL;
    atomic_init(&job.failed, false);
    if (run <= OAR_WALK_WIDEST_ITEM)
        oar_take_resize(take, run);
    else if (oar_route(call, "take.runs", true))
        job.take_runs = OAR_SIMD_SELECT(call, oar_take_runs);
    if (may_weave(call, take) && weave_columns(call, take))
        return OAR_OK;
    while (take->it.rank < OAR_WALK_AXES)
        take->it.axes[take->it.rank++] = (oar_axis){1, {0}};

    oar_walk *walk = &job.walk;
    walk->indices = &take->indices;
    walk->step = take->step;
    walk->size = take->size;
    for (int64_t a = 0, inner = take->size; a < OAR_WALK_AXES; inner *= take->it.axes[a++].extent)
        walk->axes[a] =
            (oar_walk_axis){take->it.axes[a].extent, take->it.axes[a].strides[OAR_PICKED], inner,
                            take->it.axes[a].strides[OAR_INDEX]};
    const int64_t reach = bytes_in_reach(take), count = oar_iteration_count(&take->it);
    job.fetches_runs = reach > CACHED_BYTES;
    oar_walk_plan(call, walk, reach, take->it.rank == OAR_WALK_AXES ? OAR_LINE_BYTES / 2 : 0);

    const int64_t grain = job.take_runs
                              ? OAR_COPY_GRAIN_BYTES / take->size
                              : oar_min_i64(GRAIN_ITEMS, OAR_COPY_GRAIN_BYTES / take->size);
    oar_copy_parallel_for(call, count, grain, 1, take_items, &job);
    return atomic_load(&job.failed) ? oar_cpu_refuse_indices(call, &take->indices) : OAR_OK;
}
