#include "args.h"
#include "cpu/device.h"
#include "engines/copy/cpu/join.h"
#include "ops/describe.h"

oar_status oar_roll_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_roll_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const oar_arg *shifts = &args->shifts, *axes = &args->axis;
    if (axes->count == 0 && shifts->count != 1)
        return oar_fail(OAR_BAD_VALUE, "shifts is %s; without an axis it must be one number",
                        oar_format_ints(shifts->integers, shifts->count).text);
    if (axes->count > 0 && shifts->count != axes->count)
        return oar_fail(OAR_BAD_VALUE, "shifts %s and axis %s must have the same length",
                        oar_format_ints(shifts->integers, shifts->count).text,
                        oar_format_ints(axes->integers, axes->count).text);
    for (int32_t i = 0; i < axes->count; i++)
        OAR_TRY(oar_check_axis("axis", axes->integers[i], x->rank));
    return OAR_OK;
}

enum {
    MOST_PIECES = 64,
    MOST_COPIES = 8,       // of a strided x, which then rolls along three axes
    SHORT_ROW_BYTES = 2048 // maps of 7 x 7 or 14 x 14 roll over twice as fast as one row
};

// A row is joined from pieces of one row of x. `axes` count the rows.
typedef struct roll_job {
    const oar_roll_axis *axes;
    int rank;
    char *target;
    oar_join join;
} roll_job;

// Takes a stretch at a time of rows that follow each other in x too.
static void roll_bytes(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const roll_job *job = opaque;
    const int64_t width = job->join.width;
    for (int64_t row = begin / width; begin < end;) {
        int64_t rest = row, moved = 0, inner = 1, stretch = 1;
        for (int a = 0; a < job->rank; a++) {
            const oar_roll_axis axis = job->axes[a];
            const int64_t index = rest % axis.extent, wrap = axis.extent - axis.start;
            if (a == 0)
                stretch = (index < wrap ? wrap : axis.extent) - index;
            moved += (index < wrap ? axis.start : -wrap) * inner;
            rest /= axis.extent;
            inner *= axis.extent;
        }
        row += stretch;
        const int64_t stop = oar_min_i64(row * width, end);
        oar_join_run(&job->join, moved * width, job->target, begin, stop);
        begin = stop;
    }
}

static oar_status roll_dense(const oar_call *call, const char *x) {
    const oar_roll_args *args = (const void *)call->args;
    const int64_t bytes = oar_tensor_bytes(args->x.tensor);
    oar_roll_plan plan;
    oar_roll_plan_make(&plan, args);

    int64_t width = plan.axes[0].extent;
    const int64_t start = plan.axes[0].start;
    oar_piece pieces[MOST_PIECES];
    pieces[0] = (oar_piece){x + start, width, width - start};
    pieces[1] = (oar_piece){x, width, start};
    int32_t count = start > 0 ? 2 : 1;
    // Stretches of a few short rows would cost more to find than to copy: they become one row.
    int taken = 1;
    for (; taken < plan.rank; taken++) {
        const oar_roll_axis axis = plan.axes[taken];
        if (axis.start == 0 || count * axis.extent > MOST_PIECES ||
            !oar_route(call, "roll.fold", width * axis.extent <= SHORT_ROW_BYTES))
            break;
        for (int64_t i = axis.extent - 1; i >= 0; i--)
            for (int32_t p = 0; p < count; p++)
                pieces[i * count + p] =
                    (oar_piece){pieces[p].source + (i + axis.start) % axis.extent * width,
                                width * axis.extent, pieces[p].width};
        count *= (int32_t)axis.extent;
        width *= axis.extent;
    }

    roll_job job;
    job.axes = plan.axes + taken;
    job.rank = plan.rank - taken;
    job.target = oar_tensor_data(args->out.output);
    oar_join_prepare(&job.join, call, pieces, count, bytes / width, x);
    oar_copy_parallel_for(call, bytes, OAR_COPY_GRAIN_BYTES, OAR_LINE_BYTES, roll_bytes, &job);
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    const oar_tensor *x = ((const oar_roll_args *)call->args)->x.tensor;
    return oar_tensor_is_dense(x)
               ? roll_dense(call, oar_tensor_data(x))
               : oar_roll_strided(call, oar_cpu_relayout, MOST_COPIES, roll_dense);
}

const oar_kernel oar_roll_cpu_kernels[] = {
    {"roll", "roll_simd", run, OAR_DTYPES_ALL, .strided = OAR_STRIDED(oar_roll_args, x)},
    {0},
};
