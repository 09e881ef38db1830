#include "engines/copy/cpu/join.h"
#include "engines/index/cpu/bounds.h"
#include "engines/index/cpu/take_simd.h"

enum {
    GRAIN_ITEMS = 8192,
    PACKED_ITEMS = 2048,
    WOVEN_COLUMNS = 32,
    WOVEN_ITEMS = 4096,
    FAR_ITEM_BYTES = 32, // packing so many costs as much as one pick from a line of its own
    CACHED_BYTES = 1 << 19
};

// How much of x the indices can reach.
static int64_t bytes_in_reach(const oar_take *take) {
    int64_t items = take->indices.extent;
    for (int a = 0; a < take->rank; a++)
        items *= take->axes[a].x_stride ? take->axes[a].extent : 1;
    return items * take->size;
}

static void pack_axis(oar_copy_plan *plan, int64_t extent, int64_t *stride, int64_t *inner) {
    if (extent > 1)
        plan->axes[plan->rank++] = (oar_copy_axis){extent, *stride, *inner};
    *stride = *inner;
    *inner *= extent;
}

// Replaces x by a dense copy in which what one index picks is a run.
static oar_status pack_runs(const oar_call *call, oar_take *take) {
    oar_copy_plan plan = {take->x, NULL, take->size};
    OAR_WORKSPACE(call, plan.target, bytes_in_reach(take));
    take->x = plan.target;
    int64_t inner = take->size;
    bool placed = false; // the indexed axis
    for (int a = 0; a <= take->rank; a++) {
        if (!placed && (a == take->rank || take->axes[a].index_stride != 0)) {
            pack_axis(&plan, take->indices.extent, &take->step, &inner);
            placed = true;
        }
        if (a < take->rank && take->axes[a].x_stride != 0)
            pack_axis(&plan, take->axes[a].extent, &take->axes[a].x_stride, &inner);
    }
    oar_copy_merge_axes(&plan);
    oar_cpu_copy(call, &plan);
    const oar_take before = *take;
    take->rank = 0;
    for (int a = 0; a < before.rank; a++)
        oar_take_add_axis(take, before.axes[a].extent, before.axes[a].x_stride / take->size,
                          before.axes[a].index_stride);
    return OAR_OK;
}

// Moving each item twice in order beats moving it once alone, if the indices pick much of x.
static bool repays_packing(const oar_take *take) {
    if (take->rank == 0 || take->axes[0].index_stride != 0 ||
        oar_abs_i64(take->axes[0].x_stride) < take->size || take->axes[0].x_stride == take->size ||
        take->indices.extent == 0)
        return false;
    const int64_t count = oar_take_count(take);
    const bool far = oar_abs_i64(take->axes[0].x_stride) >= OAR_LINE_BYTES;
    return count >= PACKED_ITEMS &&
           bytes_in_reach(take) <= count * (far ? FAR_ITEM_BYTES : take->size);
}

// The same few columns of many short rows are a weave, such as a choice of channels. False where it
// is none, or an index is out of range.
static __attribute__((noinline)) bool weave_columns(const oar_call *call, const oar_take *take) {
    const oar_take_axis columns = take->axes[0], rows = take->axes[1];
    const oar_index_list *list = &take->indices;
    oar_piece pieces[WOVEN_COLUMNS];
    for (int64_t i = 0; i < columns.extent; i++) {
        const uint64_t index = oar_wrap_index(
            oar_load_index(list->data, list->dtype, i * columns.index_stride), list->extent);
        if (index >= (uint64_t)list->extent)
            return false;
        pieces[i] = (oar_piece){take->x + (i * columns.x_stride + (int64_t)index * take->step),
                                rows.x_stride, take->size};
    }
    oar_join join;
    oar_join_prepare(&join, call, pieces, (int32_t)columns.extent, rows.extent, NULL);
    if (join.woven)
        oar_join_all(&join, call, take->out, rows.extent);
    return join.woven;
}

static bool may_weave(const oar_take *take) {
    const oar_take_axis *axes = take->axes;
    return take->rank == 2 && axes[0].extent <= WOVEN_COLUMNS && axes[1].index_stride == 0 &&
           oar_abs_i64(axes[1].x_stride) <= OAR_LINE_BYTES && oar_take_count(take) >= WOVEN_ITEMS;
}

oar_status oar_take_cpu(const oar_call *call, oar_take *take) {
    if (!call->created)
        OAR_TRY(oar_cpu_check_indices(call, &take->indices));
    if (repays_packing(take))
        OAR_TRY(pack_runs(call, take));
    const int64_t run = oar_take_run_bytes(take);
    oar_take_job job;
    job.take = take;
    job.in_runs = run > OAR_TAKE_WIDEST_ITEM;
    atomic_init(&job.failed, false);
    if (!job.in_runs)
        oar_take_resize(take, run);
    if (may_weave(take) && weave_columns(call, take))
        return OAR_OK;
    while (take->rank < OAR_WALK_AXES)
        take->axes[take->rank++] = (oar_take_axis){1, 0, 0};

    oar_walk *walk = &job.walk;
    walk->indices = &take->indices;
    walk->step = take->step;
    walk->size = take->size;
    for (int64_t a = 0, inner = take->size; a < OAR_WALK_AXES; inner *= take->axes[a++].extent)
        walk->axes[a] =
            (oar_walk_axis){take->axes[a].extent, take->axes[a].x_stride, inner,
                            take->axes[a].index_stride * oar_dtype_size(take->indices.dtype)};
    const int64_t reach = bytes_in_reach(take), count = oar_take_count(take);
    job.fetches_runs = reach > CACHED_BYTES;
    oar_walk_plan(walk, reach, take->rank == OAR_WALK_AXES ? OAR_LINE_BYTES / 2 : 0);

    const int64_t grain = job.in_runs ? OAR_COPY_GRAIN_BYTES / take->size
                                      : oar_min_i64(GRAIN_ITEMS, OAR_COPY_GRAIN_BYTES / take->size);
    oar_copy_parallel_for(call, count, grain, 1, OAR_SIMD_SELECT(call, oar_take_items), &job);
    return atomic_load(&job.failed) ? oar_cpu_refuse_indices(call, &take->indices) : OAR_OK;
}
