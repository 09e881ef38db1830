#include "engines/index/cpu/take_simd.h"

#include "engines/index/cpu/walk_loops.h"

enum { BYTES_AHEAD = 4096, PREFETCHED_BYTES = 2048 };

VEC_INLINE bool take_as(const oar_walk *walk, const oar_walk_part *part, int piece, bool twice) {
    return walk_part(walk, part, (walk_action){false, OAR_DTYPE_NONE, piece, twice});
}

static __attribute__((noinline)) bool take_items(const oar_walk *restrict walk,
                                                 const oar_walk_part *restrict part) {
    switch (walk->size) {
    case 1: return take_as(walk, part, 1, false);
    case 2: return take_as(walk, part, 2, false);
    case 3: return take_as(walk, part, 2, true);
    case 4: return take_as(walk, part, 4, false);
    case 8: return take_as(walk, part, 8, false);
    case 16: return take_as(walk, part, 16, false);
    default: break;
    }
    if (walk->size < 8)
        return take_as(walk, part, 4, true);
    if (walk->size < 16)
        return take_as(walk, part, 8, true);
    if (walk->size <= 32)
        return take_as(walk, part, 16, true);
    return walk->size <= 64 ? take_as(walk, part, 32, true) : take_as(walk, part, 64, true);
}

// Each row of the slab is one run, picked by one index.
static bool take_runs(const oar_take_job *job, const oar_walk_part *part, int64_t slab) {
    const oar_walk_axis rows = job->walk.axes[1], slabs = job->walk.axes[2];
    const oar_index_list list = job->take->indices;
    const int64_t bytes = part->extents[0] * job->walk.size, step = job->walk.step,
                  count = part->extents[1];
    const int64_t fetched = oar_min_i64(bytes, PREFETCHED_BYTES);
    const int64_t ahead = job->fetches_runs ? BYTES_AHEAD / fetched : count;
    // The library's start would wait for the misses, which a loop overlaps.
    const int64_t library_bytes = LIBRARY_RUN_BYTES * (job->fetches_runs ? 2 : 1);
    const char *x = part->picked + slab * slabs.picked,
               *indices = part->indices + slab * slabs.index;
    char *out = part->ordered + slab * slabs.ordered;
    for (int64_t row = 0; row < count; row++) {
        if (row + ahead < count) {
            const int64_t later = row + ahead;
            const uint64_t next = oar_wrap_index(
                oar_load_index(indices + later * rows.index, list.dtype, 0), list.extent);
            walk_fetch_run(x, (uint64_t)(later * rows.picked) + next * (uint64_t)step, fetched);
        }
        const uint64_t index =
            oar_wrap_index(oar_load_index(indices + row * rows.index, list.dtype, 0), list.extent);
        if (index >= (uint64_t)list.extent)
            return false;
        const char *run = x + row * rows.picked + (int64_t)index * step;
        if (bytes < VEC_BYTES) // the end of a thread's range may cut it short
            memcpy(out + row * rows.ordered, run, (size_t)bytes);
        else
            move_run(run, out + row * rows.ordered, bytes, library_bytes);
    }
    return true;
}

// The largest box at `position` that has at most `most` items. Returns its items, and moves on.
static int64_t next_part(const oar_take *take, int64_t *position, int64_t most,
                         oar_walk_part *part) {
    const oar_take_axis *axes = take->axes;
    int64_t from = 0, index = 0, items = 1;
    for (int a = 0; a < take->rank; a++) {
        from += position[a] * axes[a].x_stride;
        index += position[a] * axes[a].index_stride;
    }
    part->picked = (char *)take->x + from;
    part->indices = (const char *)take->indices.data + index * oar_dtype_size(take->indices.dtype);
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
    for (; a + 1 < take->rank && position[a] == axes[a].extent; a++)
        position[a] = 0, position[a + 1]++;
    return items;
}

void OAR_SIMD_NAME(oar_take_items)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    oar_take_job *job = opaque;
    const oar_take *take = job->take;
    int64_t position[OAR_MAX_RANK] = {0};
    for (int64_t axis = 0, rest = begin; rest > 0; rest /= take->axes[axis++].extent)
        position[axis] = rest % take->axes[axis].extent;
    bool good = true;
    while (good && begin < end) {
        oar_walk_part part = {.ordered = take->out + begin * take->size,
                              .sweep = oar_walk_sweep(&job->walk, take->x, begin)};
        begin += next_part(take, position, end - begin, &part);
        for (int64_t slab = 0; job->in_runs && good && slab < part.extents[2]; slab++)
            good = take_runs(job, &part, slab);
        if (!job->in_runs)
            good = take_items(&job->walk, &part);
    }
    if (!good)
        atomic_store_explicit(&job->failed, true, memory_order_relaxed);
}
