// The strided-copy engine on the CPU: chooses a method, and cuts the copy into blocks for threads.
#include "core/pad.h"
#include "cpu/device.h"
#include "engines/copy/cpu/job.h"

enum {
    FEW_ITEMS = 1024, // a transpose of 32 x 32 f32 takes as long with tiles as without
    // A transpose that is larger writes past the caches, as it would wait for each line it writes:
    // 4,001 x 4,003 u8 gains by half. It does so sooner where its rows would share cache sets, as
    // those of 1,024 x 1,024 f32 do.
    STREAMED_BYTES = 12 << 20,
    STREAMED_ALIASED_BYTES = 2 << 20,
    ALIASED_PITCH = 512,
    STREAMED_ROWS = 16,      // the hardware keeps up with fewer
    DISTANT_BYTES = 6 << 20, // a larger transpose waits for memory, and so takes longer rows
    CACHED_ROW_BYTES = 256,  // of the target, in a block that is not streamed
    DISTANT_ROW_BYTES = 1024,
    WOVEN_PLANES = 3, // RGB is split or merged faster by weaving than in narrow tiles
    TILED_PLANES = 6, // fewer do not repay a tile that they leave partly empty
    SHORT_LOOP = 8,   // a loop over fewer items costs more to start than to run
    LONG_ITEM_BYTES = 4 * OAR_LINE_BYTES, // the order of such items matters little to the caches
    // Where the source is nearer along the second axis, a block has so many items of the first, and
    // at least so many of the second.
    CROSSING_ITEMS = 32,
    CROSSING_VECTOR_ITEMS = 1024,
    CROSSING_ROWS = 8
};

static void pad_to_two_axes(oar_copy_plan *plan) {
    while (plan->rank < 2)
        plan->axes[plan->rank++] = (oar_copy_axis){1, 0, 0};
}

static void move_axis(oar_copy_plan *plan, int from, int to) {
    const oar_copy_axis moved = plan->axes[from];
    for (; from > to; from--)
        plan->axes[from] = plan->axes[from - 1];
    plan->axes[to] = moved;
}

static void set_steps(copy_job *job, int64_t inner, int64_t outer) {
    for (int a = 0; a < 2; a++) {
        const int64_t extent = job->plan.axes[a].extent;
        job->steps[a] = oar_min_i64(oar_max_i64(a ? outer : inner, 1), extent);
        job->blocks[a] = oar_max_i64((extent - job->leads[a]) / job->steps[a], 1);
    }
}

// Where another axis has a shorter step in the source than the first, makes it the second.
static bool pair_with_nearest(oar_copy_plan *plan) {
    const int nearest = oar_copy_nearest_axis(plan, 1);
    if (nearest >= plan->rank ||
        oar_abs_i64(plan->axes[nearest].from) >= oar_abs_i64(plan->axes[0].from))
        return false;
    move_axis(plan, nearest, 1);
    return true;
}

// Blocks follow the source, so the last axis of its group comes first, and the target's second.
static void cut_matrix(const oar_call *call, copy_job *job, transposition *t, bool may_stream) {
    oar_copy_plan *plan = &job->plan;
    const oar_axis_group *down = &t->groups[OAR_SOURCE_GROUP],
                         *across = &t->groups[OAR_TARGET_GROUP];
    const int64_t item = t->item, bytes = oar_copy_items(plan) * down->items * across->items * item;
    for (int side = OAR_TARGET_GROUP; side >= OAR_SOURCE_GROUP; side--) {
        plan->axes[plan->rank] = t->groups[side].axes[t->groups[side].rank - 1];
        move_axis(plan, plan->rank++, 0);
    }
    plan->item *= down->inner * across->inner;
    job->method = TRANSPOSE;
    job->leads[0] = down->inner > 1 ? 0 : oar_items_to_line(plan->source, across->pitch_bits, item);
    job->leads[1] = across->inner > 1 ? 0 : oar_items_to_line(plan->target, down->pitch_bits, item);
    const bool aliased = down->pitch_bits % ALIASED_PITCH == 0;
    t->block.streams = may_stream && across->items * item >= 2 * OAR_STREAMED_ROW_BYTES &&
                       oar_route(call, "copy.stream",
                                 down->items >= STREAMED_ROWS &&
                                     bytes >= (aliased ? STREAMED_ALIASED_BYTES : STREAMED_BYTES));
    t->block.fetches_source = job->fetches && bytes > DISTANT_BYTES;
    const int64_t row_bytes =
        t->block.streams ? OAR_STREAMED_ROW_BYTES
        : bytes > DISTANT_BYTES
            ? DISTANT_ROW_BYTES
            : oar_max_i64(CACHED_ROW_BYTES, 2 * OAR_COPY_BLOCK_BYTES / down->items);
    const int64_t columns = oar_min_i64(oar_round_up(row_bytes / item, 16), OAR_TRANSPOSE_STEP);
    const int64_t rows = oar_round_up(
        oar_ceil_div(OAR_COPY_GRAIN_BYTES / 2, oar_min_i64(columns, across->items) * item), 64);
    set_steps(job, oar_ceil_div(oar_min_i64(rows, OAR_TRANSPOSE_STEP), down->inner),
              oar_ceil_div(columns, across->inner));
}

// The plan has lost the groups' axes.
static void plan_transpose(const oar_call *call, copy_job *job, transposition *t, bool may_stream) {
    const oar_axis_group *down = &t->groups[OAR_SOURCE_GROUP],
                         *across = &t->groups[OAR_TARGET_GROUP];
    job->transposition = t;
    t->block.source_rows = t->offsets[OAR_TARGET_GROUP];
    t->block.target_rows = t->offsets[OAR_SOURCE_GROUP];
    t->block.columns = across->items;
    t->block.rows = down->items;
    t->block.source_pitch_bits = across->pitch_bits;
    t->block.target_pitch_bits = down->pitch_bits;
    const int64_t matrix = down->items * across->items * t->item;
    if (matrix > OAR_COPY_BLOCK_BYTES / 2 ||
        oar_max_i64(down->items, across->items) > OAR_TRANSPOSE_TABLE ||
        !oar_route(call, "copy.matrices", true)) {
        cut_matrix(call, job, t, may_stream);
    } else {
        job->method = TRANSPOSE_MANY;
        job->plan.item = matrix;

        pad_to_two_axes(&job->plan);
        set_steps(job, OAR_COPY_BLOCK_BYTES / matrix, 1);
    }
    for (int side = 0; side < 2; side++) {
        const oar_axis_group *group = &t->groups[side];
        const int64_t reach =
            job->method == TRANSPOSE
                ? (2 * job->steps[side] + job->leads[side]) * group->inner + OAR_LINE_BYTES
                : group->items;
        oar_group_offsets(t->groups, side, oar_min_i64(group->items, reach), t->offsets[side]);
    }
}

// The cell is the innermost axes that together fall short of a vector, and the next is the row.
static bool plan_weave(const oar_call *call, copy_job *job, oar_weave *weave) {
    oar_copy_plan *plan = &job->plan;
    int row = 0;
    int64_t cell = plan->item;
    for (; row < plan->rank && plan->axes[row].to == cell &&
           cell * plan->axes[row].extent < job->loops->vector_bytes;
         row++)
        cell *= plan->axes[row].extent;
    if (row == plan->rank || plan->axes[row].to != cell || plan->axes[row].from == 0 ||
        cell >= job->loops->vector_bytes)
        return false;
    weave->strands[0] = (oar_strand){plan->source, plan->axes[row].from,
                                     oar_copy_source_bounds(plan).end, plan->item};
    weave->strand_count = 1;
    for (int a = 0; a < row; a++) {
        const int within = weave->strand_count;
        weave->strand_count *= (int)plan->axes[a].extent;
        for (int s = within; s < weave->strand_count; s++) {
            weave->strands[s] = weave->strands[s - within];
            weave->strands[s].first += plan->axes[a].from;
        }
    }
    if (!oar_weave_compile(weave, call, plan->axes[row].extent,
                           oar_copy_items(plan) / weave->strand_count))
        return false;
    plan->rank -= row;
    memmove(plan->axes, plan->axes + row, (size_t)plan->rank * sizeof *plan->axes);
    plan->item = cell;
    // Planes that are split from one source take turns on a stretch of it.
    const bool splits = pair_with_nearest(plan);
    pad_to_two_axes(plan);
    const int64_t stretch = splits ? OAR_COPY_BLOCK_BYTES / oar_abs_i64(plan->axes[0].from)
                                   : OAR_COPY_BLOCK_BYTES / cell;
    const int64_t cells = oar_round_up(oar_max_i64(stretch, 1), weave->period);
    job->method = WEAVE;
    job->weave = weave;
    set_steps(job, cells, OAR_COPY_BLOCK_BYTES / (oar_min_i64(cells, plan->axes[0].extent) * cell));
    return true;
}

// The general route. With `regular`, the first axis has a vector loop and must stay inside.
static void plan_moves(copy_job *job, bool regular) {
    oar_copy_plan *plan = &job->plan;
    // Long rows are read upwards, which the hardware prefetches; the order of writes matters less.
    if (plan->rank > 0 && plan->axes[0].from < 0 && plan->item >= LONG_ITEM_BYTES &&
        oar_copy_items(plan) * plan->item > OAR_CACHED_BYTES)
        oar_copy_turn(plan, &plan->axes[0]);
    job->method = plan->item > OAR_COPY_BLOCK_BYTES ? MOVE_BYTES : MOVE;
    if (job->method == MOVE_BYTES)
        oar_copy_split_item(plan, 1);
    job->fetches &= plan->rank > 1 || plan->item >= 2 * OAR_LINE_BYTES;
    const int64_t items =
        (job->method == MOVE && (job->fetches || !regular) ? OAR_COPY_BLOCK_BYTES
                                                           : OAR_COPY_GRAIN_BYTES / 4) /
        plan->item;
    const bool crosses =
        job->method == MOVE && plan->item < LONG_ITEM_BYTES && pair_with_nearest(plan);
    pad_to_two_axes(plan);
    if (crosses && plan->item >= OAR_LINE_BYTES &&
        oar_copy_items(plan) * plan->item >= STREAMED_BYTES) {
        move_axis(plan, 1, 0); // beyond the caches it is the reads that gain from being in order
        set_steps(job, CROSSING_ITEMS, CROSSING_ROWS);
        return;
    }
    if (!regular && plan->axes[0].extent < SHORT_LOOP &&
        plan->axes[1].extent > plan->axes[0].extent && plan->item < OAR_LINE_BYTES) {
        move_axis(plan, 1, 0); // the longer loop goes inside
        set_steps(job, items / plan->axes[1].extent, plan->axes[1].extent);
        return;
    }
    const int64_t inner = crosses ? oar_max_i64(regular ? CROSSING_VECTOR_ITEMS : CROSSING_ITEMS,
                                                items / plan->axes[1].extent)
                                  : items;
    set_steps(
        job, inner,
        oar_max_i64(crosses ? CROSSING_ROWS : 1, items / oar_min_i64(inner, plan->axes[0].extent)));
}

// Where the first two axes make too small a block, a longer third takes the second's place.
static void lengthen_blocks(copy_job *job) {
    oar_copy_plan *plan = &job->plan;
    const int64_t bytes = plan->axes[0].extent * plan->axes[1].extent * plan->item;
    if (plan->rank < 3 || bytes > OAR_COPY_BLOCK_BYTES / 4 ||
        plan->axes[2].extent <= plan->axes[1].extent)
        return;
    move_axis(plan, 2, 1);
    job->third_inside = true;
    set_steps(job, plan->axes[0].extent, OAR_COPY_BLOCK_BYTES / bytes);
}

static void run_job(const oar_call *call, copy_job *job) {
    if (job->method == MOVE || job->method == WEAVE)
        lengthen_blocks(job);
    oar_copy_job_run(call, job);
}

static bool try_weave(const oar_call *call, const copy_job *whole) {

    copy_job job = *whole;
    OAR_ON_PAD(oar_weave, weave);
    if (!weave || !plan_weave(call, &job, weave))
        return false;
    run_job(call, &job);
    return true;
}

static bool try_transpose(const oar_call *call, const copy_job *whole) {
    copy_job job = *whole;
    OAR_ON_PAD(transposition, t);
    const int64_t item = job.plan.item, vector = job.loops->vector_bytes;
    const bool padded = !oar_is_power_of_two(item); // such as pixels, which tiles pad to one
    if (!t || item > OAR_TRANSPOSE_ITEM || (padded && job.loops->window_bytes != vector) ||
        !oar_group_axes(&job.plan, OAR_GROUP_BYTES, t->groups))
        return false;
    const int64_t shorter = oar_min_i64(t->groups[0].items, t->groups[1].items);
    const bool wide = shorter * item * (padded ? 2 : 1) >= vector; // both sides fill a square tile
    const bool partial = shorter * item < OAR_TILE_ROW_BYTES; // one does not even fill an oblong
    // The next block of few long planes is better prefetched by weaving too.
    const int64_t woven = WOVEN_PLANES + job.fetches;
    const bool long_planes =
        t->groups[0].items * t->groups[1].items * item > OAR_COPY_BLOCK_BYTES / 4;
    if (!wide && ((shorter <= woven && long_planes) || partial) && try_weave(call, whole))
        return true;
    if ((!wide && (padded || item == OAR_TRANSPOSE_ITEM)) ||
        !oar_route(call, "copy.transpose", !partial || wide || shorter >= TILED_PLANES))
        return false;
    t->item = (int)item;
    t->tiles = OAR_SIMD_SELECT(call, oar_transpose_tiles);
    t->block = (oar_transpose_block){.repeats = {1},
                                     .fetches = job.fetches,
                                     .source_end = oar_copy_source_bounds(&whole->plan).end};
    plan_transpose(call, &job, t, wide && !padded);
    run_job(call, &job);
    return true;
}

static void move_from_axis(const oar_copy_loops *loops, const oar_copy_plan *plan, int axis,
                           const char *source, char *target) {
    if (axis < 2) {
        loops->move(&(oar_copy_block){source, target, plan->axes[0], plan->axes[1]}, plan->item);
        return;
    }
    const oar_copy_axis own = plan->axes[axis];
    for (int64_t i = 0; i < own.extent; i++)
        move_from_axis(loops, plan, axis - 1, source + i * own.from, target + i * own.to);
}

// In the first cache any order will do, so the longest loops go inside.
static void move_few(const oar_copy_loops *loops, oar_copy_plan *plan, bool regular) {
    for (int a = 1; a < plan->rank; a++) {
        if (!regular && plan->axes[a].extent > plan->axes[0].extent)
            move_axis(plan, a, 0);
        else if (plan->axes[a].extent > plan->axes[1].extent)
            move_axis(plan, a, 1);
    }
    pad_to_two_axes(plan);
    move_from_axis(loops, plan, plan->rank - 1, plan->source, plan->target);
}

static bool is_regular(const oar_call *call, const oar_copy_loops *loops,
                       const oar_copy_plan *plan) {
    return plan->rank > 0 && oar_copy_is_regular(plan->axes[0], plan->item, loops->vector_bytes) &&
           oar_route(call, "copy.regular", true);
}

void oar_cpu_copy_cached(const oar_call *call, oar_copy_plan *plan) {
    const oar_copy_loops *loops = OAR_SIMD_SELECT(call, oar_copy_loops);
    move_few(loops, plan, is_regular(call, loops, plan) || plan->item >= OAR_LINE_BYTES / 2);
}

void oar_cpu_copy(const oar_call *call, oar_copy_plan *plan) {
    const oar_copy_loops *loops = OAR_SIMD_SELECT(call, oar_copy_loops);
    const int64_t items = oar_copy_items(plan), bytes = items * plan->item;
    const bool regular = is_regular(call, loops, plan);
    if (oar_route(call, "copy.few", items <= FEW_ITEMS && bytes <= OAR_COPY_GRAIN_BYTES)) {
        move_few(loops, plan, regular);
        return;
    }
    copy_job job = {*plan, .loops = loops, .fetches = oar_copy_fetches(call, bytes)};
    if (!regular && (try_transpose(call, &job) || try_weave(call, &job)))
        return;
    plan_moves(&job, regular);
    run_job(call, &job);
}

oar_status oar_cpu_relayout(const oar_call *call, const oar_tensor *source,
                            const oar_tensor *target) {
    oar_copy_plan plan;
    if (oar_copy_plan_make(&plan, source, target))
        oar_cpu_copy(call, &plan);
    return OAR_OK;
}
