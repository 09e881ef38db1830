#include "ops/roi/plan.h"

#include "ops/roi/snapshot_cpu.h"

// A bound on a box's taps along one axis. It counts only the bins that can lie on the image, which
// are few for a huge box.
static int64_t room_for_taps(const oar_roi_axis *axis, int32_t bins) {
    const double size = fabs(axis->bin), reach = axis->extent + 1.0;
    const int64_t on_image = size * bins <= reach ? bins : (int64_t)(reach / size) + 4;
    return oar_min_i64(oar_min_i64(on_image, bins) * oar_roi_most_taps(axis), INT32_MAX / 2);
}

static int64_t bytes_of(const oar_roi_pooling *pooling, const oar_roi_plan *plan) {
    const int64_t indices = (int64_t)pooling->pooled.height + pooling->pooled.width + 2 +
                            plan->room[0] + OAR_ROI_RUN_PADDING;
    return ((int64_t)plan->room[0] + plan->room[1]) * (int64_t)sizeof(oar_roi_tap) +
           oar_round_up(indices, 2) * (int64_t)sizeof(int32_t);
}

oar_status oar_roi_plans_create(const oar_call *call, oar_roi_pooling *pooling,
                                oar_roi_plans *plans) {
    OAR_TRY(oar_roi_snapshot(call, pooling));
    OAR_TRY(oar_counts_check(call, &pooling->counts, &plans->used));
    OAR_WORKSPACE(call, plans->boxes, pooling->counts.rows);
    const int32_t bins[2] = {pooling->pooled.width, pooling->pooled.height};
    int64_t box = 0, bytes = 0;
    plans->pixels = 0;
    for (int64_t image = -1, end = 0; box < plans->used; box++) {
        while (box >= end)
            end += oar_count_at(&pooling->counts, ++image);
        oar_roi_plan *plan = &plans->boxes[box];
        double pixels = 1;
        plan->image = oar_roi_image(pooling, box, (int32_t)image);
        for (int vertical = 0; vertical < 2; vertical++) {
            const oar_roi_axis axis = oar_roi_box_axis(pooling, pooling->rule, box, vertical);
            const oar_roi_span reach = oar_roi_reach(&axis, 0, bins[vertical]);
            plan->room[vertical] = (int32_t)room_for_taps(&axis, bins[vertical]);
            pixels *= (double)oar_min_i64(reach.end - reach.begin, plan->room[vertical]);
        }
        plans->pixels += pixels;
        bytes = oar_min_i64(bytes + bytes_of(pooling, plan), INT64_MAX / 2);
    }
    for (; box < pooling->counts.rows; box++)
        plans->boxes[box] = (oar_roi_plan){.image = -1};

    char *memory;
    OAR_WORKSPACE(call, memory, bytes);
    for (oar_roi_plan *plan = plans->boxes; plan < plans->boxes + plans->used; plan++) {
        plan->taps = (oar_roi_tap *)memory;
        plan->down = (int32_t *)(plan->taps + plan->room[0] + plan->room[1]);
        plan->across = plan->down + bins[1] + 1;
        plan->runs = plan->across + bins[0] + 1;
        memory += bytes_of(pooling, plan);
    }
    return OAR_OK;
}

// Appends to `taps` from `count` on, and returns the pixels that they span.
static oar_roi_span list_taps(const oar_roi_axis *axis, int32_t bins, int32_t count, int32_t room,
                              int32_t *starts, oar_roi_tap *taps) {
    const double share = oar_roi_share(axis);
    const int32_t limit = count + room;
    oar_roi_span span = {axis->extent, 0};
    for (int32_t bin = 0; bin < bins; bin++) {
        starts[bin] = count;
        oar_roi_walk walk = oar_roi_walk_of(axis, bin, 0);
        span.begin = walk.pixel < span.begin ? walk.pixel : span.begin;
        while (walk.pixel != OAR_ROI_END && count < limit) {
            const int32_t pixel = walk.pixel;
            const double weight = oar_roi_step(axis, &walk) * share;
            taps[count++] = (oar_roi_tap){pixel, (float)weight, weight};
            span.end = pixel < span.end ? span.end : pixel + 1;
        }
    }
    starts[bins] = count;
    return span;
}

// Turns the columns of the taps into slots. A bin shares columns only with the bins just before it.
static void cover_columns(oar_roi_plan *plan, int32_t bins, int32_t run_width, int32_t width) {
    const int32_t last_start = width > run_width ? width - run_width : 0;
    int32_t *runs = plan->runs, count = 0;
    for (oar_roi_tap *tap = plan->taps + plan->across[0]; tap < plan->taps + plan->across[bins];
         tap++) {
        int32_t run = count - 1;
        while (run > 0 && run > count - 4 && runs[run] > tap->at)
            run--;
        if (run < 0 || (uint32_t)(tap->at - runs[run]) >= (uint32_t)run_width) {
            run = count++;
            runs[run] = tap->at < last_start ? tap->at : last_start;
        }
        tap->at += run * run_width - runs[run];
    }
    for (int i = 0; i < OAR_ROI_RUN_PADDING; i++)
        runs[count + i] = runs[count - 1];
    plan->run_count = count;
}

typedef struct planning {
    const oar_roi_pooling *pooling;
    oar_roi_plan *boxes;
    int32_t run_width;
} planning;

static void plan_boxes(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const planning *job = opaque;
    const oar_roi_pooling *pooling = job->pooling;
    const int32_t height = pooling->pooled.height, width = pooling->pooled.width;
    for (int64_t box = begin; box < end; box++) {
        oar_roi_plan *plan = &job->boxes[box];
        const oar_roi_axis rows = oar_roi_box_axis(pooling, pooling->rule, box, true);
        const oar_roi_axis columns = oar_roi_box_axis(pooling, pooling->rule, box, false);
        plan->rows = list_taps(&rows, height, 0, plan->room[1], plan->down, plan->taps);
        plan->columns =
            list_taps(&columns, width, plan->down[height], plan->room[0], plan->across, plan->taps);
        plan->run_count = 0;
        if (plan->rows.end > 0 && plan->columns.end > 0)
            cover_columns(plan, width, job->run_width, pooling->features.width);
    }
}

int64_t oar_roi_plans_fill(const oar_call *call, const oar_roi_pooling *pooling, int32_t run_width,
                           const oar_roi_plans *plans) {
    planning job = {pooling, plans->boxes, run_width};
    oar_parallel_for(call, plans->used, 1 + 600 / (pooling->pooled.height + pooling->pooled.width),
                     plan_boxes, &job);
    int64_t runs = 0;
    for (int64_t box = 0; box < plans->used; box++)
        runs = oar_max_i64(runs, plans->boxes[box].run_count);
    return runs * run_width + OAR_ROI_RUN_PADDING;
}
