#include "engines/copy/cpu/job.h"

// A block's place, and the offsets of all axes but the first two.
typedef struct block_cursor {
    int64_t index[OAR_MAX_RANK + 1];
    int64_t from, to;
} block_cursor;

static int64_t blocks_along(const copy_job *job, int axis) {
    return axis < 2 ? job->blocks[axis] : job->plan.axes[axis].extent;
}

static void move_cursor(const copy_job *job, block_cursor *cursor, int axis, int64_t blocks) {
    cursor->index[axis] += blocks;
    cursor->from += axis < 2 ? 0 : blocks * job->plan.axes[axis].from;
    cursor->to += axis < 2 ? 0 : blocks * job->plan.axes[axis].to;
}

static int axis_in_turn(const copy_job *job, int turn) {
    return job->third_inside && (turn == 1 || turn == 2) ? 3 - turn : turn;
}

static void advance(const copy_job *job, block_cursor *cursor) {
    for (int turn = 0; turn < job->plan.rank; turn++) {
        const int a = axis_in_turn(job, turn);
        const bool carries = cursor->index[a] + 1 == blocks_along(job, a);
        move_cursor(job, cursor, a, carries ? -cursor->index[a] : 1);
        if (!carries)
            break;
    }
}

static int64_t block_start(const copy_job *job, int axis, int64_t index) {
    return index == 0                   ? 0
           : index == job->blocks[axis] ? job->plan.axes[axis].extent
                                        : job->leads[axis] + index * job->steps[axis];
}

// `start` is the block's first index on the target's group.
static void transpose_block(const copy_job *job, const oar_copy_block *block, int64_t start) {
    const transposition *t = job->transposition;
    oar_transpose_block task = t->block;
    task.source = block->source;
    task.target = block->target;
    if (job->method == TRANSPOSE_MANY) {
        task.repeats = block->inner;
    } else {
        const oar_axis_group *across = &t->groups[OAR_TARGET_GROUP];
        task.rows = block->inner.extent * t->groups[OAR_SOURCE_GROUP].inner;
        task.columns = block->outer.extent * across->inner;
        task.before = start * across->inner;
        task.after = across->items - task.before - task.columns;
    }
    t->tiles(&task, t->item);
}

// Copies the block at the cursor, and moves on to the next.
static void copy_block(const copy_job *job, block_cursor *cursor) {
    const oar_copy_plan *plan = &job->plan;
    oar_copy_axis inner = plan->axes[0], outer = plan->axes[1];
    const int64_t column = block_start(job, 0, cursor->index[0]),
                  row = block_start(job, 1, cursor->index[1]);
    inner.extent = block_start(job, 0, cursor->index[0] + 1) - column;
    outer.extent = block_start(job, 1, cursor->index[1] + 1) - row;
    const int64_t from = cursor->from + row * outer.from, to = cursor->to + row * outer.to;
    oar_copy_block block = {plan->source + (from + column * inner.from),
                            plan->target + (to + column * inner.to), inner, outer};
    advance(job, cursor);
    const int64_t next_cells = block_start(job, 0, cursor->index[0]) - column,
                  next_row = block_start(job, 1, cursor->index[1]);
    const int64_t next_shift = cursor->from + next_row * outer.from - from,
                  next_to = cursor->to + next_row * outer.to - to + next_cells * inner.to;
    switch (job->method) {
    case MOVE:
        block.next_from = next_shift + next_cells * inner.from;
        block.next_to = job->fetches ? next_to : 0;
        job->loops->move(&block, plan->item);
        break;
    case MOVE_BYTES:
        block.inner.extent = 1;
        job->loops->move(&block, inner.extent);
        break;
    case TRANSPOSE:
    case TRANSPOSE_MANY: transpose_block(job, &block, row); break;
    case WEAVE:
        oar_weave_run(job->weave, &(oar_weave_block){from, block.target, column, inner.extent,
                                                     outer, next_shift, next_cells, next_to});
    }
}

static void copy_blocks(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const copy_job *job = opaque;
    block_cursor cursor = {0};
    for (int64_t turn = 0, rest = begin; rest > 0; turn++) {
        const int a = axis_in_turn(job, (int)turn);
        move_cursor(job, &cursor, a, rest % blocks_along(job, a));
        rest /= blocks_along(job, a);
    }
    for (int64_t block = begin; block < end; block++)
        copy_block(job, &cursor);
}

void oar_copy_job_run(const oar_call *call, copy_job *job) {
    int64_t blocks = job->blocks[0] * job->blocks[1];
    for (int a = 2; a < job->plan.rank; a++)
        blocks *= job->plan.axes[a].extent;
    const int64_t block_bytes = oar_copy_items(&job->plan) * job->plan.item / blocks;
    oar_copy_parallel_for(call, blocks, oar_ceil_div(OAR_COPY_GRAIN_BYTES, block_bytes), 1,
                          copy_blocks, job);
}
