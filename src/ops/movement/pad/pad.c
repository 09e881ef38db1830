// On the CPU a run of each axis makes a box, which is one strided copy. The result is cut into
// slabs that stay in the cache while their boxes are written.
#include <strings.h>

#include "args.h"
#include "engines/copy/cpu/simd.h"
#include "ops/describe.h"

// As in Paddle, a format must suit the rank only where it counts.
static oar_status check_format(const char *format, int rank, bool counts) {
    static const char *const formats[][2] = {{"NCL", "NLC"}, {"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}};
    for (int own = 3; own <= 5; own++)
        for (int i = 0; i < 2; i++)
            if (strcasecmp(format, formats[own - 3][i]) == 0 && (own == rank || !counts))
                return OAR_OK;
    if (rank < 3 || rank > 5)
        return oar_fail(OAR_BAD_VALUE, "data_format is '%s', but x has %d axes", format, rank);
    return oar_fail(OAR_BAD_VALUE, "data_format is '%s'; for x of %d axes it must be '%s' or '%s'",
                    format, rank, formats[rank - 3][0], formats[rank - 3][1]);
}

static oar_status check_widths(const int64_t *widths, int64_t extent, int axis, oar_pad_mode mode) {
    const int64_t widest = oar_max_i64(widths[0], widths[1]);
    const char *problem = NULL;
    if (widest > OAR_MAX_ELEMENTS)
        problem = "is too wide";
    else if (oar_min_i64(widths[0], widths[1]) < -extent || widths[0] + widths[1] < -extent)
        problem = "crops too much";
    else if (widest > 0 && mode != OAR_PAD_CONSTANT && extent == 0)
        problem = "finds nothing to repeat";
    else if (widest > 0 && mode == OAR_PAD_REFLECT && widest >= extent)
        problem = "is too wide to reflect";
    return problem ? oar_fail(OAR_BAD_VALUE, "pad %s %s on axis %d of x, which has length %" PRId64,
                              oar_format_ints(widths, 2).text, problem, axis, extent)
                   : OAR_OK;
}

oar_status oar_pad_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_pad_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const oar_pad_mode mode = oar_pad_mode_of(args);
    if (mode == OAR_PAD_UNKNOWN)
        return oar_fail(OAR_BAD_VALUE,
                        "mode is '%s'; it must be 'constant', 'reflect', 'replicate' or 'circular'",
                        args->mode.text);
    if (args->pad.count % 2 != 0 || args->pad.count > 2 * x->rank)
        return oar_fail(OAR_BAD_VALUE, "pad is %s; it must be pairs, for at most the %d axes of x",
                        oar_format_ints(args->pad.integers, args->pad.count).text, x->rank);
    if (args->data_format.text)
        OAR_TRY(check_format(args->data_format.text, x->rank, oar_pad_is_spatial(args)));
    if (mode == OAR_PAD_CONSTANT)
        OAR_TRY(oar_check_number("value", &args->value, x->dtype));
    int64_t shape[OAR_MAX_RANK] = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t *widths = oar_pad_widths(args, axis);
        OAR_TRY(check_widths(widths, x->shape[axis], axis, mode));
        shape[axis] = widths[0] + x->shape[axis] + widths[1];
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, shape);
    return OAR_OK;
}

enum { SLAB_BYTES = 32768, CONSTANT = -1 };

// `count` indices of x that are `step` apart, or so many constants.
typedef struct run {
    int64_t first, step, count;
} run;

// The run that begins at index `at` of the result. It may reach past its end.
static run run_at(oar_pad_axis axis, oar_pad_mode mode, int64_t at) {
    int64_t i = at - axis.before;
    if (mode == OAR_PAD_CIRCULAR && (i < 0 || i >= axis.extent))
        i = (i % axis.extent + axis.extent) % axis.extent;
    if (i >= 0 && i < axis.extent)
        return (run){i, 1, axis.extent - i};
    const int64_t count = i < 0 ? -i : axis.padded;
    if (mode == OAR_PAD_REFLECT)
        return (run){i < 0 ? -i : 2 * (axis.extent - 1) - i, -1, count};
    return (run){mode == OAR_PAD_CONSTANT ? CONSTANT : i < 0 ? 0 : axis.extent - 1, 0, count};
}

// A slab is `steps` indices of the axis `cut`, and one of each axis outside it.
typedef struct pad_job {
    const oar_call *call;
    oar_pad_plan plan;
    int64_t from[OAR_MAX_RANK + 1], to[OAR_MAX_RANK + 1]; // each axis's strides
    int cut;
    int64_t steps, slabs; // along that axis
} pad_job;

// The box so far has `outer` axes. `source` is NULL for the constant.
typedef struct box {
    const char *source;
    char *target;
    int outer;
    oar_copy_axis *axes; // outermost first
} box;

// Everything inside the box's axes is one run of `bytes`.
static void write_box(const pad_job *job, box b, int64_t bytes) {
    oar_copy_plan plan;
    plan.source = b.source ? b.source : (const char *)&job->plan.constant;
    plan.target = b.target;
    plan.item = b.source ? bytes : job->plan.size;
    plan.rank = 0;
    if (bytes > plan.item)
        plan.axes[plan.rank++] = (oar_copy_axis){bytes / plan.item, 0, plan.item};
    for (int a = b.outer - 1; a >= 0; a--) {
        const oar_copy_axis axis = {b.axes[a].extent, b.source ? b.axes[a].from : 0, b.axes[a].to};
        if (plan.rank == 0 && axis.from == plan.item && axis.to == plan.item)
            plan.item *= axis.extent;
        else if (axis.extent > 1)
            plan.axes[plan.rank++] = axis;
    }
    oar_cpu_copy_cached(job->call, &plan);
}

// Writes indices [begin, end) of axis `a`, for every position in the box. The inside goes first, as
// its long runs bring the lines into the cache faster than the borders would.
static void write_runs(const pad_job *job, box b, int a, int64_t begin, int64_t end) {
    const int64_t before = job->plan.axes[a].before;
    int64_t at = before > begin && before < end ? before : begin;
    for (int64_t left = end - begin; left > 0;) {
        const run r = run_at(job->plan.axes[a], job->plan.mode, at);
        const int64_t count = oar_min_i64(r.count, oar_min_i64(left, end - at));
        box part = {NULL, b.target + at * job->to[a], b.outer, b.axes};
        at = at + count < end ? at + count : begin;
        left -= count;
        if (r.first == CONSTANT || !b.source) {
            write_box(job, part, count * job->to[a]);
            continue;
        }
        part.source = b.source + r.first * job->from[a];
        part.axes[part.outer++] = (oar_copy_axis){count, r.step * job->from[a], job->to[a]};
        if (a > 0)
            write_runs(job, part, a - 1, 0, job->plan.axes[a - 1].padded);
        else
            write_box(job, part, job->plan.item);
    }
}

static void write_slabs(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const pad_job *job = opaque;
    const oar_pad_plan *plan = &job->plan;
    oar_copy_axis axes[OAR_MAX_RANK];
    for (int64_t slab = begin; slab < end; slab++) {
        int64_t rest = slab / job->slabs;
        const int64_t first = (slab - rest * job->slabs) * job->steps;
        box b = {plan->x, plan->out + rest * job->to[job->cut + 1], 0, axes};
        for (int a = job->cut + 1; a < plan->rank && b.source; rest /= plan->axes[a++].padded) {
            const run r = run_at(plan->axes[a], plan->mode, rest % plan->axes[a].padded);
            b.source = r.first == CONSTANT ? NULL : b.source + r.first * job->from[a];
        }
        write_runs(job, b, job->cut, first,
                   oar_min_i64(first + job->steps, plan->axes[job->cut].padded));
    }
}

static oar_status run_pad(const oar_call *call) {
    pad_job job;
    const oar_pad_plan *plan = &job.plan;
    oar_pad_plan_make(&job.plan, (const void *)call->args);
    job.call = call;
    job.from[0] = job.to[0] = plan->item;
    job.cut = 0;
    for (int a = 0; a < plan->rank; a++) {
        job.from[a + 1] = job.from[a] * plan->axes[a].extent;
        job.to[a + 1] = job.to[a] * plan->axes[a].padded;
        job.cut = job.to[a] <= SLAB_BYTES / 2 ? a : job.cut;
    }
    const int64_t extent = plan->axes[job.cut].padded, step = job.to[job.cut];
    job.steps = oar_ceil_div(extent, oar_min_i64(oar_ceil_div(extent * step, SLAB_BYTES), extent));
    job.slabs = oar_ceil_div(extent, job.steps);
    oar_copy_parallel_for(call, job.to[plan->rank] / job.to[job.cut + 1] * job.slabs,
                          oar_ceil_div(OAR_COPY_GRAIN_BYTES, job.steps * step), 1, write_slabs,
                          &job);
    return OAR_OK;
}

const oar_kernel oar_pad_cpu_kernels[] = {{"pad", "pad_simd", run_pad, OAR_DTYPES_ALL}, {0}};
