#include "cpu/device.h"
#include "engines/copy/cpu/simd.h"
#include "simd.h"

enum { SLAB_BYTES = 32768, LONG_RUN_BYTES = 512 };

// x is runs of dense elements, which `runs` finds.
typedef struct run_job {
    oar_cast_plan plan;
    oar_cast_fn *convert;
    const oar_copy_plan *runs;
} run_job;

static void cast_dense(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const run_job *job = opaque;
    const oar_cast_plan *plan = &job->plan;
    job->convert(plan, plan->source + begin * oar_element_bytes(plan->from),
                 plan->target + begin * oar_element_bytes(plan->to), end - begin);
}

static void cast_apart(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const run_job *job = opaque;
    const oar_cast_plan *plan = &job->plan;
    const oar_copy_axis *axes = job->runs->axes;
    const int64_t size = oar_element_bytes(plan->from), run = job->runs->item / size;
    while (begin < end) {
        int64_t within = begin % run, from = 0;
        for (int64_t a = 0, rest = begin / run; rest > 0; rest /= axes[a++].extent)
            from += rest % axes[a].extent * axes[a].from;
        for (int64_t i = begin / run % axes[0].extent; i < axes[0].extent && begin < end; i++) {
            const int64_t count = oar_min_i64(run - within, end - begin);
            job->convert(plan, plan->source + from + within * size,
                         plan->target + begin * oar_element_bytes(plan->to), count);
            begin += count, from += axes[0].from, within = 0;
        }
    }
}

// `runs` is NULL for a dense x.
static void cast_runs(const oar_call *call, const oar_tensor *x, const oar_copy_plan *runs,
                      const oar_tensor *out) {
    run_job job = {oar_cast_plan_of(x, out), OAR_SIMD_SELECT(call, oar_cast_elements), runs};
    const int64_t widest =
        oar_max_i64(oar_element_bytes(job.plan.from), oar_element_bytes(job.plan.to));
    oar_copy_parallel_for(call, job.plan.count, OAR_COPY_GRAIN_BYTES / widest, OAR_LINE_BYTES,
                          runs && runs->rank > 0 ? cast_apart : cast_dense, &job);
}

// A strided x is made dense a slab at a time, which stays in the cache until it is converted. A
// slab is `step` indices of `axis`, and all of the axes after it.
typedef struct slab_job {
    oar_call call; // with one thread
    const oar_tensor *x, *out;
    int axis;
    int64_t step, slabs_along, slab_bytes;
    char *buffers;
} slab_job;

static oar_tensor slab_of(const slab_job *job, const oar_tensor *whole, int64_t index) {
    oar_tensor slab = *whole;
    for (int a = job->axis; a >= 0; a--) {
        const int64_t step = a == job->axis ? job->step : 1;
        const int64_t along = a == job->axis ? job->slabs_along : whole->shape[a];
        const int64_t start = index % along * step;
        slab.shape[a] = oar_min_i64(step, whole->shape[a] - start);
        slab.offset += start * whole->strides[a] * oar_element_bytes(whole->dtype);
        index /= along;
    }
    return slab;
}

static void cast_slabs(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const slab_job *job = opaque;
    for (int64_t i = begin; i < end; i++) {
        const oar_tensor x = slab_of(job, job->x, i), out = slab_of(job, job->out, i);
        const oar_tensor dense = oar_dense_like(&x, job->buffers + worker * job->slab_bytes);
        oar_cpu_relayout(&job->call, &x, &dense);
        cast_runs(&job->call, &dense, NULL, &out);
    }
}

// Whether x is dense but for the order of its axes.
static bool is_permuted(const oar_tensor *x) {
    oar_copy_plan plan;
    return oar_copy_plan_make(&plan, x, x) && plan.rank == 0 && plan.source == oar_tensor_data(x);
}

static oar_status cast_then_transpose(const oar_call *call, const oar_tensor *x,
                                      const oar_tensor *out) {
    char *memory;
    OAR_WORKSPACE(call, memory, oar_tensor_bytes(out));
    oar_tensor permuted = oar_dense_like(out, memory);
    memcpy(permuted.strides, x->strides, sizeof permuted.strides);
    cast_runs(call, x, NULL, &permuted);
    return oar_cpu_relayout(call, &permuted, out);
}

static oar_status cast_strided(const oar_call *call, const oar_tensor *x, const oar_tensor *out) {
    const oar_tensor in_order = oar_dense_like(x, oar_tensor_data(out));
    oar_copy_plan runs;
    if (!oar_copy_plan_make(&runs, x, &in_order))
        return OAR_OK;
    if (runs.item >= LONG_RUN_BYTES) {
        cast_runs(call, x, &runs, out);
        return OAR_OK;
    }
    // Slabs of a transposed view would each read a little of every line. The narrower side moves.
    if (oar_cast_transposes(x) && oar_tensor_bytes(out) < oar_tensor_bytes(x) && is_permuted(x))
        return cast_then_transpose(call, x, out);
    if (oar_tensor_bytes(x) <= SLAB_BYTES || oar_cast_transposes(x)) {
        oar_tensor dense;
        OAR_TRY(oar_make_dense(call, oar_cpu_relayout, x, &dense));
        cast_runs(call, &dense, NULL, out);
        return OAR_OK;
    }
    slab_job job = {*call, x, out, x->rank - 1};
    job.call.threads = 1;
    int64_t inner = oar_element_bytes(x->dtype);
    while (job.axis > 0 && inner * x->shape[job.axis] <= SLAB_BYTES)
        inner *= x->shape[job.axis--];
    job.step = oar_min_i64(SLAB_BYTES / inner, x->shape[job.axis]);
    job.slabs_along = oar_ceil_div(x->shape[job.axis], job.step);
    job.slab_bytes = oar_round_up(job.step * inner, OAR_LINE_BYTES);
    const int64_t slabs = oar_tensor_extent(x, 0, job.axis) * job.slabs_along;
    OAR_WORKSPACE(call, job.buffers, oar_min_i64(slabs, call->threads) * job.slab_bytes);
    oar_parallel_for(call, slabs, OAR_COPY_GRAIN_BYTES / SLAB_BYTES, cast_slabs, &job);
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    const oar_cast_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    if (oar_cast_is_copy(x->dtype, out->dtype))
        return oar_cpu_relayout(call, x, out);
    if (!oar_tensor_is_dense(x))
        return cast_strided(call, x, out);
    cast_runs(call, x, NULL, out);
    return OAR_OK;
}

const oar_kernel oar_cast_cpu_kernels[] = {
    {"cast", "cast_simd", run, OAR_DTYPES_ALL, .strided = OAR_STRIDED(oar_cast_args, x)},
    {0},
};
