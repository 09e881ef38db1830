// The argument checks and CPU kernels of tile and repeat_interleave.
#include "args.h"
#include "cpu/device.h"
#include "ops/describe.h"

static oar_status multiply(const char *name, int64_t times, int64_t *extent) {
    OAR_TRY(oar_check_range(name, times, 0, OAR_MAX_ELEMENTS / oar_max_i64(*extent, 1)));
    *extent *= times;
    return OAR_OK;
}

oar_status oar_tile_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_tile_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(
        oar_check_range("the length of repeat_times", args->repeat_times.count, 0, OAR_MAX_RANK));
    const int rank = (int)oar_max_i64(x->rank, args->repeat_times.count);
    int64_t shape[OAR_MAX_RANK] = {0};
    for (int back = 1; back <= rank; back++) {
        shape[rank - back] = oar_tile_extent(x, back);
        OAR_TRY(
            multiply("an item of repeat_times", oar_tile_times(args, back), &shape[rank - back]));
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, rank, shape);
    return OAR_OK;
}

static oar_status run_tile(const oar_call *call) { return oar_run_tile(call, oar_cpu_relayout); }

const oar_kernel oar_tile_cpu_kernels[] = {
    {"tile", "tile_simd", run_tile, OAR_DTYPES_ALL, OAR_STRIDED(oar_tile_args, x)},
    {0},
};

// Both turn the length of the axis into that of the result.
static oar_status repeat_by_number(const oar_repeat_interleave_args *args, int64_t *length) {
    if (args->repeats.kind == OAR_ARG_FLOAT)
        return oar_fail(OAR_BAD_TYPE, "repeats is %g; it must be an integer or a tensor",
                        args->repeats.real);
    OAR_TRY(multiply("repeats", args->repeats.integer, length));
    if (args->output_size.kind == OAR_ARG_ABSENT || args->output_size.integer == *length)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, OAR_BAD_REPEATS, (long long)*length,
                    (long long)args->output_size.integer);
}

static oar_status repeat_by_tensor(const oar_repeat_interleave_args *args, int64_t *length) {
    const oar_tensor *repeats = args->repeats.tensor;
    if (repeats->rank > 1 || oar_tensor_count(repeats) != 1)
        OAR_TRY(oar_check_shape("repeats", repeats, 1, length));
    if (args->output_size.kind == OAR_ARG_ABSENT)
        return oar_fail(OAR_BAD_VALUE, "output_size is missing; a tensor of repeats needs it");
    OAR_TRY(oar_check_range("output_size", args->output_size.integer, 0,
                            *length > 0 ? OAR_MAX_ELEMENTS : 0));
    *length = args->output_size.integer;
    return OAR_OK;
}

oar_status oar_repeat_interleave_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_repeat_interleave_args *args = (const void *)list;
    oar_tensor x = *args->x.tensor;
    if (args->axis.kind == OAR_ARG_ABSENT)
        oar_tensor_set_shape(&x, x.dtype, OAR_SHAPE(oar_tensor_count(&x)));
    const int64_t axis = args->axis.kind == OAR_ARG_ABSENT ? 0 : args->axis.integer;
    OAR_TRY(oar_check_axis("axis", axis, x.rank));
    int64_t *length = &x.shape[oar_wrap_axis(axis, x.rank)];
    OAR_TRY(args->repeats.kind == OAR_ARG_TENSOR ? repeat_by_tensor(args, length)
                                                 : repeat_by_number(args, length));
    oar_tensor_set_shape(&outputs[0], x.dtype, x.rank, x.shape);
    return OAR_OK;
}

enum {
    STRETCH = 8192,   // repeats, which one thread sums and then spells out
    WRITTEN_AHEAD = 8 // indices, whatever the repeat, so that short ones cost no branch
};

typedef struct spelling {
    oar_repeats repeats;
    int64_t *starts; // of each stretch in the result, and then the end
} spelling;

// Leaves each stretch's sum after its start. A bad repeat makes that too large.
static void sum_stretches(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const spelling *job = opaque;
    const oar_repeats r = job->repeats;
    for (int64_t stretch = begin; stretch < end; stretch++) {
        uint64_t sum = 0, bits = 0;
        for (int64_t i = stretch * STRETCH, stop = oar_min_i64(i + STRETCH, r.count); i < stop;
             i++) {
            const uint64_t times = (uint64_t)oar_repeats_at(&r, i);
            sum += times, bits |= times;
        }
        job->starts[stretch + 1] = bits < 2 * OAR_MAX_ELEMENTS ? (int64_t)sum : r.capacity + 1;
    }
}

// The repeats may have changed since they were summed, so the stretch's room bounds each.
static inline __attribute__((always_inline)) void spell_stretch(const spelling *job,
                                                                int64_t stretch, oar_dtype dtype) {
    const oar_repeats r = job->repeats;
    const int64_t stop = oar_min_i64((stretch + 1) * STRETCH, r.count),
                  end = job->starts[stretch + 1];
    int64_t at = job->starts[stretch], label = 0;
    for (int64_t i = stretch * STRETCH; i < stop; i++) {
        const uint64_t times = (uint64_t)oar_repeats_at(&r, i);
        const int64_t next = times < (uint64_t)(end - at) ? at + (int64_t)times : end;
        label = oar_repeats_label(&r, dtype, i);
        if (next + WRITTEN_AHEAD <= end) {
            do {
#pragma GCC unroll 8
                for (int k = 0; k < WRITTEN_AHEAD; k++)
                    oar_store_index(r.indices, dtype, at + k, label);
            } while ((at += WRITTEN_AHEAD) < next);
        }
        for (; at < next; at++)
            oar_store_index(r.indices, dtype, at, label);
        at = next;
    }
    for (; at < end; at++)
        oar_store_index(r.indices, dtype, at, label);
}

static void spell_stretches(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const spelling *job = opaque;
    for (int64_t stretch = begin; stretch < end; stretch++)
        job->repeats.index_dtype == OAR_I32 ? spell_stretch(job, stretch, OAR_I32)
                                            : spell_stretch(job, stretch, OAR_I64);
}

static oar_status refuse_repeats(const oar_repeats *r, int64_t sum) {
    for (int64_t i = 0; i < r->count; i++) {
        const int64_t times = oar_repeats_at(r, i);
        if (times < 0 || times > r->capacity)
            return oar_fail(OAR_BAD_VALUE, OAR_BAD_REPEAT, (long long)i, (long long)times,
                            (long long)r->capacity);
    }
    return oar_fail(OAR_BAD_VALUE, OAR_BAD_REPEATS, (long long)sum, (long long)r->capacity);
}

static oar_status spell_out(const oar_call *call, const oar_repeats *r) {
    const int64_t stretches = oar_ceil_div(r->count, STRETCH);
    spelling job = {*r};
    OAR_WORKSPACE(call, job.starts, stretches + 1);
    oar_parallel_for(call, stretches, 4, sum_stretches, &job);
    job.starts[0] = 0;
    for (int64_t stretch = 0; stretch < stretches; stretch++)
        job.starts[stretch + 1] = oar_repeats_add(job.starts[stretch], job.starts[stretch + 1]);
    if (!oar_repeats_sum_fits(r, job.starts[stretches]))
        return refuse_repeats(r, job.starts[stretches]);
    job.starts[stretches] = r->capacity;
    oar_parallel_for(call, stretches, 1, spell_stretches, &job);
    return OAR_OK;
}

static oar_status run_repeat_interleave(const oar_call *call) {
    return oar_run_repeat_interleave(
        call, (oar_repeat_device){oar_cpu_relayout, spell_out, oar_take_cpu});
}

const oar_kernel oar_repeat_interleave_cpu_kernels[] = {
    {"repeat_interleave", "repeat_interleave_simd", run_repeat_interleave, OAR_DTYPES_ALL,
     OAR_STRIDED(oar_repeat_interleave_args, x)},
    {0},
};
