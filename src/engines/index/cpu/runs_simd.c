#include "engines/index/cpu/runs_simd.h"

#include "engines/copy/cpu/move_run.h"
#include "engines/index/cpu/walk_loops.h"

enum { BYTES_AHEAD = 4096, PREFETCHED_BYTES = 2048 };

// Each row of the slab is one run, picked by one index.
static bool take_runs(const oar_walk *walk, const oar_walk_part *part, int64_t slab, bool fetches) {
    const oar_walk_axis rows = walk->axes[1], slabs = walk->axes[2];
    const oar_index_list list = *walk->indices;
    const int64_t bytes = part->extents[0] * walk->size, step = walk->step,
                  count = part->extents[1];
    const int64_t fetched = oar_min_i64(bytes, PREFETCHED_BYTES);
    const int64_t ahead = fetches ? BYTES_AHEAD / fetched : count;
    // The library's start would wait for the misses, which a loop overlaps.
    const int64_t library_bytes = LIBRARY_RUN_BYTES * (fetches ? 2 : 1);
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

bool OAR_SIMD_NAME(oar_take_runs)(const oar_walk *walk, const oar_walk_part *part, bool fetches) {
    for (int64_t slab = 0; slab < part->extents[2]; slab++)
        if (!take_runs(walk, part, slab, fetches))
            return false;
    return true;
}
