// The strided copy, and flip on it.
#include <stdio.h>

#include "engines/copy/plan.h"
#include "launch.h"
#include "ops/movement/args.h"
#include "protocol.h"

_Static_assert(COPY_MAX_AXES == OAR_MAX_RANK + 1, "a plan's axes must fit");

// The widest power of two that divides the item and every address.
static int64_t widest_unit(const oar_copy_plan *plan, int64_t from, int64_t to) {
    int64_t bits = plan->item | from | to | COPY_BYTES_PER_ITEM;
    for (int i = 0; i < plan->rank; i++)
        bits |= plan->axes[i].from | plan->axes[i].to;
    return bits & -bits;
}

oar_status opencl_relayout(const oar_call *call, const oar_tensor *source,
                           const oar_tensor *target) {
    // The planner's addresses are here a handle plus an offset, of which only the offset is used.
    oar_copy_plan plan;
    if (!oar_copy_plan_make(&plan, source, target))
        return OAR_OK;
    const int64_t from = plan.source - (const char *)source->data,
                  to = plan.target - (char *)target->data;
    const int64_t unit = widest_unit(&plan, from, to);
    oar_copy_split_item(&plan, unit);
    const int64_t count = oar_copy_items(&plan);

    opencl_copy_plan axes = {.rank = oar_max_i64(plan.rank, 2)};
    bool gathers = to % COPY_BYTES_PER_ITEM == 0;
    for (int64_t i = 0, dense = 1; i < axes.rank; dense *= axes.extents[i++].value) {
        const oar_copy_axis axis =
            i < plan.rank ? plan.axes[i] : (oar_copy_axis){1, 0, dense * unit};
        axes.extents[i] = opencl_divide_by(axis.extent, count);
        axes.from[i] = axis.from / unit;
        axes.to[i] = axis.to / unit;
        gathers &= axes.to[i] == dense;
    }

    static const char *const types[] = {"uchar", "ushort", "uint", "ulong", "uint4"};
    opencl_kernel kernel = {opencl_copy_source, "", gathers ? "copy_gathering" : "copy_elements"};
    snprintf(kernel.options, sizeof kernel.options, "-DT=%s",
             types[__builtin_ctzll((uint64_t)unit)]);
    opencl_args args = {0};
    opencl_add_buffer(&args, source->data);
    opencl_add_long(&args, from);
    opencl_add_buffer(&args, target->data);
    opencl_add_long(&args, to);
    opencl_add_long(&args, count);
    opencl_add_struct(&args, &axes, sizeof axes);
    return opencl_launch(
        call, &kernel, gathers ? oar_ceil_div(count * unit, COPY_BYTES_PER_ITEM) : count, 1, &args);
}

static oar_status flip(const oar_call *call) {
    const oar_flip_args *args = (const void *)call->args;
    const oar_tensor view = oar_flip_view(args);
    return opencl_relayout(call, &view, args->out.output);
}

const oar_kernel opencl_flip_kernels[] = {
    {"flip", "flip_opencl", flip, OAR_DTYPES_ALL, OAR_STRIDED_ALL},
    {0},
};
