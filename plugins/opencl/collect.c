#include "launch.h"
#include "ops/proposals/args.h"
#include "protocol.h"

typedef struct collection {
    const oar_call *call;
    const oar_collect_fpn_proposals_args *args;
    const opencl_kernel *program;
    int64_t levels, images;
    // Buffers; the types only give the sizes of their elements.
    cl_int *ends, *bad;
    cl_uint *image_of;
    char *items, *spare, *boxes;
} collection;

static oar_status launch(const collection *c, const char *name, int64_t items, int64_t rows,
                         const opencl_args *args) {
    opencl_kernel kernel = *c->program;
    kernel.name = name;
    return opencl_launch(c->call, &kernel, items, rows, args);
}

// Takes the levels from `first_level` that fit one launch, and advances `position` past their rows.
static oar_status gather(const collection *c, int64_t first_level, int64_t *position) {
    const int64_t levels = oar_min_i64(c->levels - first_level, COLLECT_LEVELS_PER_LAUNCH);
    opencl_args sums = {0}, rows = {0};
    int64_t longest = 0;
    for (int64_t i = 0; i < COLLECT_LEVELS_PER_LAUNCH; i++) {
        const int64_t level = first_level + oar_min_i64(i, levels - 1);
        const oar_tensor *rois = &c->args->multi_rois.tensor[level];
        opencl_add_tensor(&sums, &c->args->multi_rois_num.tensor[level]);
        opencl_add_long(&sums, rois->shape[0]);
        opencl_add_tensor(&rows, rois);
        opencl_add_tensor(&rows, &c->args->multi_scores.tensor[level]);
        opencl_add_long(&rows, rois->shape[0]);
        opencl_add_long(&rows, *position);
        *position += i < levels ? rois->shape[0] : 0;
        longest = oar_max_i64(longest, rois->shape[0]);
    }
    opencl_add_long(&sums, first_level);
    opencl_add_long(&sums, c->images);
    opencl_add_long(&sums, oar_dtype_size(c->args->multi_rois_num.tensor->dtype));
    opencl_add_long(&sums, c->args->padded.integer);
    opencl_add_buffer(&sums, c->ends);
    opencl_add_buffer(&sums, c->bad);
    sums.with_fault = true;
    OAR_TRY(launch(c, "sum_counts", 1, levels, &sums));

    opencl_add_long(&rows, first_level);
    opencl_add_long(&rows, c->images);
    opencl_add_long(&rows, c->args->rois.output->dtype);
    opencl_add_buffer(&rows, c->ends);
    opencl_add_buffer(&rows, c->items);
    opencl_add_buffer(&rows, c->image_of);
    opencl_add_buffer(&rows, c->boxes);
    return launch(c, "gather_rows", longest, levels, &rows);
}

// Leaves the first `kept` of the `count` items at `from`, in order, in `*sorted`, which may change
// places with c->spare.
static oar_status sort(collection *c, const char *from, char **sorted, int64_t count, int64_t kept,
                       const cl_uint *image_of) {
    const int64_t group = (int64_t)opencl_device_at(c->call->place.index)->group_size;
    opencl_args args = {0};
    opencl_add_buffer(&args, from);
    opencl_add_buffer(&args, *sorted);
    opencl_add_long(&args, count);
    opencl_add_buffer(&args, image_of);
    OAR_TRY(launch(c, "sort_tiles", oar_ceil_div(count, COLLECT_TILE) * group, 1, &args));
    for (int64_t run = COLLECT_TILE; run < count; run *= COLLECT_FAN_IN) {
        char *merged = c->spare;
        args.count = 0;
        opencl_add_buffer(&args, *sorted);
        opencl_add_buffer(&args, merged);
        opencl_add_long(&args, count);
        opencl_add_long(&args, __builtin_ctzll((uint64_t)run));
        opencl_add_long(&args, kept);
        OAR_TRY(launch(c, "merge_runs", count, 1, &args));
        c->spare = *sorted;
        *sorted = merged;
    }
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    static const opencl_kernel programs[] = {
        {opencl_collect_source, "-DWIDTH=2 -DBITS=ushort"},
        {opencl_collect_source, "-DWIDTH=4 -DBITS=uint"},
        {opencl_collect_source, "-DWIDTH=8 -DBITS=ulong"},
    };
    const oar_collect_fpn_proposals_args *args = (const void *)call->args;
    const oar_tensor *rois = args->rois.output, *rois_num = args->rois_num.output;
    const int64_t kept = rois->shape[0], width = oar_dtype_size(rois->dtype);
    const int64_t item_size = width == 8 ? 16 : 8;
    collection c = {call, args, &programs[width / 4], args->multi_rois.count, rois_num->shape[0]};
    int64_t rows = 0, position = 0;
    for (int64_t level = 0; level < c.levels; level++)
        rows += args->multi_rois.tensor[level].shape[0];
    OAR_WORKSPACE(call, c.ends, c.levels * c.images);
    OAR_WORKSPACE(call, c.bad, c.levels);
    OAR_WORKSPACE(call, c.image_of, rows);
    OAR_WORKSPACE(call, c.items, rows * item_size);
    OAR_WORKSPACE(call, c.spare, rows * item_size);
    OAR_WORKSPACE(call, c.boxes, rows * 4 * width);
    char *grouped = NULL;
    if (c.images > 1)
        OAR_WORKSPACE(call, grouped, kept * item_size);

    for (int64_t level = 0; level < c.levels; level += COLLECT_LEVELS_PER_LAUNCH)
        OAR_TRY(gather(&c, level, &position));
    if (kept > 0)
        OAR_TRY(sort(&c, c.items, &c.items, rows, kept, NULL));
    if (grouped)
        OAR_TRY(sort(&c, c.items, &grouped, kept, kept, c.image_of));

    opencl_args last = {0};
    opencl_add_buffer(&last, c.items);
    opencl_add_buffer(&last, grouped);
    opencl_add_buffer(&last, c.image_of);
    opencl_add_buffer(&last, c.boxes);
    opencl_add_buffer(&last, c.bad);
    opencl_add_long(&last, c.levels);
    opencl_add_long(&last, kept);
    opencl_add_long(&last, c.images);
    opencl_add_long(&last, call->created);
    opencl_add_tensor(&last, rois);
    opencl_add_tensor(&last, rois_num);
    return launch(&c, "write_rows", oar_max_i64(kept, c.images), 1, &last);
}

const oar_kernel opencl_collect_kernels[] = {
    {"collect_fpn_proposals", "collect_fpn_proposals_opencl", run, OAR_DTYPES_FLOAT},
    {0},
};
