// Transposes of a source that is dense along no axis, such as every other column. A box at a time
// is packed into a buffer in the source's order, and transposed from there.
#include <stdatomic.h>

#include "core/pad.h"
#include "engines/copy/cpu/simd.h"

enum {
    BUFFER_BYTES = 32768,
    TARGET_RUN_BYTES = 256,
    LEAST_ITEMS = 4096,
    WIDEST_STEP = 16 // with wider ones packing is no faster than moving each item to its place
};

typedef struct staged_job {
    oar_call call; // with one thread
    const oar_copy_plan *plan;
    int order[OAR_MAX_RANK]; // the axes by their steps in the source
    int64_t box[OAR_MAX_RANK];
    _Atomic bool lacks_buffer;
} staged_job;

static void add_axis(oar_copy_plan *plan, oar_copy_axis axis) {
    if (axis.extent > 1)
        plan->axes[plan->rank++] = axis;
}

static void copy_box(const staged_job *job, int64_t index, char *buffer) {
    const oar_copy_plan *plan = job->plan;
    oar_copy_plan packing = {plan->source, buffer, plan->item},
                  placing = {buffer, plan->target, plan->item};
    oar_copy_axis from_buffer[OAR_MAX_RANK];
    for (int64_t turn = 0, inner = plan->item; turn < plan->rank; turn++) {
        const int a = job->order[turn];
        const oar_copy_axis axis = plan->axes[a];
        const int64_t boxes = oar_ceil_div(axis.extent, job->box[a]),
                      start = index % boxes * job->box[a];
        const int64_t extent = oar_min_i64(job->box[a], axis.extent - start);
        packing.source += start * axis.from;
        placing.target += start * axis.to;
        add_axis(&packing, (oar_copy_axis){extent, axis.from, inner});
        from_buffer[a] = (oar_copy_axis){extent, inner, axis.to};
        inner *= extent;
        index /= boxes;
    }
    for (int a = 0; a < plan->rank; a++)
        add_axis(&placing, from_buffer[a]);
    oar_copy_merge_axes(&packing);
    oar_copy_merge_axes(&placing);
    oar_cpu_copy(&job->call, &packing);
    oar_cpu_copy(&job->call, &placing);
}

static void copy_boxes(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    typedef char box_buffer[BUFFER_BYTES];
    staged_job *job = opaque;
    OAR_ON_PAD(box_buffer, buffer);
    if (!buffer)
        job->lacks_buffer = true;
    for (int64_t index = begin; buffer && index < end; index++)
        copy_box(job, index, *buffer);
}

// Lengthens the box along an axis, by even cuts, as far as `most` bytes allow. Returns its bytes.
static int64_t grow_box(staged_job *job, int axis, int64_t bytes, int64_t most) {
    const int64_t others = bytes / job->box[axis], extent = job->plan->axes[axis].extent;
    const int64_t longest = oar_max_i64(most / others, 1);
    const int64_t even = oar_ceil_div(extent, oar_ceil_div(extent, longest));
    job->box[axis] = oar_max_i64(job->box[axis],
                                 oar_min_i64(oar_min_i64(oar_round_up(even, 16), longest), extent));
    return others * job->box[axis];
}

static void order_by_source(staged_job *job) {
    const oar_copy_axis *axes = job->plan->axes;
    for (int a = 0; a < job->plan->rank; a++) {
        int place = a;
        for (;
             place > 0 && oar_abs_i64(axes[job->order[place - 1]].from) > oar_abs_i64(axes[a].from);
             place--)
            job->order[place] = job->order[place - 1];
        job->order[place] = a;
        job->box[a] = 1;
    }
}

bool oar_cpu_copy_staged(const oar_call *call, const oar_copy_plan *plan) {
    const int nearest = oar_copy_nearest_axis(plan, 0);
    if (nearest == 0 || plan->axes[0].to != plan->item)
        return false;
    const int64_t step = oar_abs_i64(plan->axes[nearest].from), items = oar_copy_items(plan);
    // Two passes over wide items are faster than one only beyond the caches.
    const int64_t least = plan->item < 8 ? LEAST_ITEMS : OAR_CACHED_BYTES / plan->item;
    if (step <= plan->item || step > WIDEST_STEP || items < least)
        return false;
    staged_job job = {*call, plan};
    job.call.threads = 1;
    order_by_source(&job);
    int64_t bytes = plan->item, boxes = 1;
    for (int a = 0; a < plan->rank; a++)
        bytes = grow_box(&job, a, bytes, TARGET_RUN_BYTES);
    for (int turn = 0; turn < plan->rank; turn++)
        bytes = grow_box(&job, job.order[turn], bytes, BUFFER_BYTES);
    for (int a = 0; a < plan->rank; a++)
        boxes *= oar_ceil_div(plan->axes[a].extent, job.box[a]);
    oar_copy_parallel_for(call, boxes, OAR_COPY_GRAIN_BYTES / 2 / bytes, 1, copy_boxes, &job);
    return !job.lacks_buffer;
}
