#include "take_simd.h"

enum { GRAIN_ITEMS = 8192, GRAIN_BYTES = 131072, CACHED_BYTES = 1 << 19 };

// How much of x the indices can reach.
static int64_t bytes_in_reach(const oar_take *take) {
    int64_t items = take->indices.extent;
    for (int a = 0; a < take->rank; a++)
        items *= take->axes[a].x_stride ? take->axes[a].extent : 1;
    return items * take->size;
}

oar_status oar_take_cpu(const oar_call *call, oar_take *take) {
    if (!call->created)
        OAR_TRY(oar_cpu_check_indices(call, &take->indices));
    const int64_t run = oar_take_run_bytes(take);
    oar_take_job job;
    job.take = take;
    job.in_runs = run > OAR_TAKE_WIDEST_ITEM;
    atomic_init(&job.failed, false);
    if (!job.in_runs)
        oar_take_resize(take, run);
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
    oar_walk_plan(walk, reach, take->rank == OAR_WALK_AXES ? OAR_WALK_LINE_BYTES / 2 : 0);

    const int64_t grain =
        job.in_runs ? GRAIN_BYTES / take->size : oar_min_i64(GRAIN_ITEMS, GRAIN_BYTES / take->size);
    oar_take_range *take_items = OAR_SIMD_SELECT(call, oar_take_items);
    if (count <= 2 * grain) // done before a thread could help
        take_items(&job, 0, count, 0);
    else
        oar_parallel_for(call, count, grain, take_items, &job);
    return atomic_load(&job.failed) ? oar_check_each_index(call, &take->indices) : OAR_OK;
}
