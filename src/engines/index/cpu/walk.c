#include "engines/index/cpu/walk.h"

enum {
    SHORT_LINE = 4,          // 2 picks from each row, or points of 3, gain a third by turning
    NEAR_ROW_BYTES = 256,    // rows further apart are best visited once
    SWEPT_BYTES = 1 << 20,   // a larger slab would leave the second cache before it is used
    DISTANT_BYTES = 8 << 20, // picks among 1M f32 need no announcing, and among 16M they do
    FEW_ITEMS = 8192,        // their lines fit the second cache, and may be there
    ITEMS_AHEAD = 96
};

// A slab is what the indices of one position on the outermost axis can reach.
static void plan_sweep(const oar_call *call, oar_walk *walk, int most_swept) {
    const oar_walk_axis *axes = walk->axes;
    const int last = axes[2].extent > 1 ? 2 : 1;
    const int64_t slab = axes[last].picked,
                  items = axes[0].extent * (last == 2 ? axes[1].extent : 1);
    if (walk->step <= 0 || slab < walk->step || slab > SWEPT_BYTES || slab > items * most_swept ||
        !oar_route(call, "index.sweep", true))
        return;
    walk->sweep_ahead = oar_round_up(OAR_WALK_SWEEP, slab);
    walk->pace = ((uint64_t)slab << OAR_WALK_PACE_BITS) / (uint64_t)items;
    if (slab * OAR_WALK_GROUP > items * OAR_LINE_BYTES)
        walk->last_fetching = UINTPTR_MAX;
}

static void plan_announcing(oar_walk *walk) {
    const oar_walk_axis line = walk->axes[walk->order[0]], rows = walk->axes[walk->order[1]];
    const bool along = walk->turned || line.extent > 4 * ITEMS_AHEAD || rows.extent == 1;
    const int64_t steps = along ? ITEMS_AHEAD : oar_ceil_div(ITEMS_AHEAD, line.extent);
    walk->ahead.picked = steps * (along ? line : rows).picked;
    walk->ahead.index = steps * (along ? line : rows).index;
    const oar_index_list *list = walk->indices;
    const int64_t last = (list->count - 1) * oar_dtype_size(list->dtype) - walk->ahead.index -
                         (OAR_WALK_GROUP - 1) * line.index;
    walk->last_fetching = last < 0 ? 0 : (uintptr_t)list->data + (uintptr_t)last;
}

static void order_loops(const oar_call *call, oar_walk *walk) {
    const oar_walk_axis *axes = walk->axes;
    int line = 0;
    walk->turned = false;
    for (int a = 1; a < OAR_WALK_AXES; a++) {
        const bool near = oar_abs_i64(axes[a].picked) <= NEAR_ROW_BYTES;
        if (axes[a].extent > axes[line].extent &&
            (axes[line].extent == 1 ||
             oar_route(call, "index.turn", near && axes[line].extent < SHORT_LINE))) {
            walk->turned |= axes[line].extent > 1;
            line = a;
        }
    }
    const int inner = line == 0 ? 1 : 0, outer = line == 2 ? 1 : 2;
    walk->order[0] = line;
    walk->order[1] = axes[inner].extent > 1 ? inner : outer;
    walk->order[2] = axes[inner].extent > 1 ? outer : inner;
}

void oar_walk_plan(const oar_call *call, oar_walk *walk, int64_t cold_bytes, int most_swept) {
    order_loops(call, walk);
    walk->sweep_ahead = 0;
    walk->pace = 0;
    walk->ahead = (oar_walk_axis){0};
    walk->last_fetching = 0;
    plan_sweep(call, walk, most_swept);
    const int64_t items = walk->axes[0].extent * walk->axes[1].extent * walk->axes[2].extent;
    if (walk->pace == 0 &&
        oar_route(call, "index.announce", cold_bytes > DISTANT_BYTES && items > FEW_ITEMS))
        plan_announcing(walk);
}

void oar_walk_fetch_more(const oar_walk *walk, const char *picked, const char *indices,
                         uintptr_t sweep, uint64_t origin) {
    for (uint64_t at = OAR_LINE_BYTES; at < oar_walk_group_pace(walk); at += OAR_LINE_BYTES) {
        __builtin_prefetch((const void *)(sweep + at));
        if (origin != 0)
            __builtin_prefetch((const void *)(sweep + at + origin));
    }
    if (walk->pace != 0)
        return;
    const oar_walk_axis line = walk->axes[walk->order[0]];
    uintptr_t ahead = (uintptr_t)picked + (uintptr_t)walk->ahead.picked;
    for (int i = 0; i < OAR_WALK_GROUP; i++, ahead += (uintptr_t)line.picked) {
        const uint64_t index = (uint64_t)oar_load_index(
            indices + (walk->ahead.index + i * line.index), walk->indices->dtype, 0);
        __builtin_prefetch((const void *)(ahead + index * (uint64_t)walk->step), 0, 2);
    }
}
