// searchsorted and bucketize.
#include <stdio.h>

#include "launch.h"
#include "ops/search/args.h"
#include "protocol.h"

enum { GROUPS_PER_UNIT = 4, MOST_ROWS = 65535 };

static int bits_to_count(int64_t n) { return n ? 64 - __builtin_clzll((uint64_t)n) : 0; }

static opencl_search_plan plan_search(const opencl_device *device, const oar_search *s,
                                      int64_t offset) {
    const int64_t per_round = (int64_t)device->group_size * SEARCH_PER_ITEM;
    const int64_t total = s->rows * s->queries,
                  wanted_groups = GROUPS_PER_UNIT * device->compute_units;
    opencl_search_plan plan = {
        .queries = opencl_divide_by(s->queries, total),
        .length = s->length,
        .part_size = total,
        .groups_per_part = oar_ceil_div(total, per_round),
        .table_dtype = s->table_dtype,
        .value_dtype = s->value_dtype,
        .table_size = s->table_size,
        .value_size = s->value_size,
        .sorter_size = s->sorter ? oar_dtype_size(s->sorter_dtype) : 0,
        .right = s->right,
        .out_int32 = s->out_int32,
    };
    const int key_size = s->table_size == 8 ? 8 : 4, node = SEARCH_NODE_BYTES / key_size;
    plan.tree = (oar_search_tree){s->length, .window_bits = bits_to_count(s->length),
                                  .node_bits = bits_to_count(node - 1)};
    plan.has_leaves = !s->sorter && s->table_size == key_size && offset % SEARCH_NODE_BYTES == 0 &&
                      (s->rows == 1 || s->length % node == 0);
    if (s->queries < per_round || s->length == 0)
        return plan;
    plan.part_size = s->queries;
    plan.groups_per_part =
        oar_min_i64(oar_ceil_div(s->queries, per_round), oar_ceil_div(wanted_groups, s->rows));
    // A group stages fewer keys than it has queries.
    const int64_t keys =
        oar_min_i64(SEARCH_TOP_BYTES / key_size, s->queries / plan.groups_per_part);
    const int64_t top = (INT64_C(1) << (bits_to_count(oar_max_i64(keys, 2)) - 1)) - 1;
    // Levels in workspace cost a launch. They stay within a quarter of the table.
    const bool stored = s->length > 8 * (top + 1) && total >= per_round * device->compute_units &&
                        s->rows <= MOST_ROWS;
    const int leaf_bits =
        bits_to_count(SEARCH_NODE_BYTES) - bits_to_count(s->table_size) + (key_size == 8);
    oar_tree_fit(&plan.tree, stored ? leaf_bits : 0, stored ? s->queries : top, top);
    plan.depth = bits_to_count(oar_tree_separators(&plan.tree, plan.tree.levels));
    if (stored) {
        plan.depth = oar_max_i64(plan.depth, plan.tree.node_bits); // whole nodes
        plan.slots = (INT64_C(1) << plan.depth) + oar_tree_lower_slots(&plan.tree);
    }
    return plan;
}

static oar_status check_sorter(const oar_call *call, opencl_kernel kernel, const oar_tensor *sorter,
                               int64_t length, cl_int *bad) {
    static const cl_int no = 0;
    OAR_TRY(
        opencl_check(clEnqueueFillBuffer(opencl_queue(call->place.index, call->stream), (cl_mem)bad,
                                         &no, sizeof no, 0, sizeof no, 0, NULL, NULL),
                     "clearing a flag"));
    opencl_args args = {0};
    opencl_add_tensor(&args, sorter);
    opencl_add_long(&args, oar_dtype_size(sorter->dtype));
    opencl_add_long(&args, oar_tensor_count(sorter));
    opencl_add_long(&args, length);
    opencl_add_buffer(&args, bad);
    args.with_fault = true;
    kernel.name = "check_sorter";
    return opencl_launch(call, &kernel, oar_tensor_count(sorter), 1, &args);
}

static oar_status search(const oar_call *call, oar_search s, const oar_tensor *table,
                         const oar_tensor *values, const oar_tensor *sorter,
                         const oar_tensor *out) {
    const opencl_device *device = opencl_device_at(call->place.index);
    opencl_search_plan plan = plan_search(device, &s, table->offset);
    plan.out_is_created = call->created != 0;
    const char *key = s.table_size == 8 ? "ulong" : "uint";
    const bool same = s.table_dtype == s.value_dtype;
    opencl_kernel kernel = {same ? opencl_search_same_source : opencl_search_mixed_source};
    if (same)
        snprintf(kernel.options, sizeof kernel.options, "-DKEY=%s -DDTYPE=%d -DSIZE=%d", key,
                 s.table_dtype, s.table_size);
    else
        snprintf(kernel.options, sizeof kernel.options, "-DKEY=%s", key);

    cl_int *bad = NULL;
    if (sorter && plan.sorter_size) {
        OAR_WORKSPACE(call, bad, 1);
        OAR_TRY(check_sorter(call, kernel, sorter, s.length, bad));
    }
    char *trees = NULL;
    if (plan.slots)
        OAR_WORKSPACE(call, trees, s.rows * plan.slots * (s.table_size == 8 ? 8 : 4));
    opencl_args args = {0};
    opencl_add_tensor(&args, table);
    opencl_add_tensor(&args, sorter);
    opencl_add_buffer(&args, bad);
    opencl_add_buffer(&args, trees);
    opencl_add_struct(&args, &plan, sizeof plan);
    kernel.name = "build_trees";
    OAR_TRY(opencl_launch(call, &kernel, plan.slots, s.rows, &args));
    opencl_add_tensor(&args, values);
    opencl_add_tensor(&args, out);
    kernel.name = "search";
    const int64_t groups = s.rows * s.queries / plan.part_size * plan.groups_per_part;
    return opencl_launch(call, &kernel, groups * (int64_t)device->group_size, 1, &args);
}

static oar_status searchsorted(const oar_call *call) {
    const oar_searchsorted_args *args = (const void *)call->args;
    return search(call, oar_searchsorted_problem(call), args->sorted_sequence.tensor,
                  args->values.tensor, args->sorter.tensor, args->out.output);
}

static oar_status bucketize(const oar_call *call) {
    const oar_bucketize_args *args = (const void *)call->args;
    return search(call, oar_bucketize_problem(call), args->sorted_sequence.tensor, args->x.tensor,
                  NULL, args->out.output);
}

// Two dtypes are compared by way of f64.
static bool accepts(int32_t index, const oar_arg *args) {
    return args[0].tensor->dtype == args[1].tensor->dtype || opencl_device_at(index)->has_f64;
}

const oar_kernel opencl_search_kernels[] = {
    {"searchsorted", "searchsorted_opencl", searchsorted, OAR_DTYPES_REAL, .accepts = accepts},
    {"bucketize", "bucketize_opencl", bucketize, OAR_DTYPES_REAL, .accepts = accepts},
    {0},
};
