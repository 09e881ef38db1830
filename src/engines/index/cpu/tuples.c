#include "engines/index/tuples.h"

#include <stdatomic.h>

enum { GRAIN = 16384 };

typedef struct tuple_job {
    const oar_tuples *tuples;
    atomic_bool failed;
} tuple_job;

static inline __attribute__((always_inline)) bool flatten(const oar_tuples *t, int64_t begin,
                                                          int64_t end) {
    for (int64_t i = begin; i < end; i++)
        if (oar_flatten_tuple(t, i) < t->width)
            return false;
    return true;
}

// The usual pairs have a loop of their own.
static void flatten_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    tuple_job *job = opaque;
    const oar_tuples t = *job->tuples;
    const oar_tuples pairs = {
        t.data, t.positions, OAR_I64, OAR_I32, 2, t.count, {t.extents[0], t.extents[1]}};
    const bool usual = t.width == 2 && t.dtype == OAR_I64 && t.position_dtype == OAR_I32;
    if (!(usual ? flatten(&pairs, begin, end) : flatten(&t, begin, end)))
        atomic_store_explicit(&job->failed, true, memory_order_relaxed);
}

oar_status oar_flatten_cpu(const oar_call *call, const oar_tuples *t) {
    tuple_job job = {t, false};
    oar_parallel_for(call, t->count, GRAIN, flatten_range, &job);
    // This also finishes the work, if the bad index has changed since.
    for (int64_t i = 0; atomic_load(&job.failed) && i < t->count; i++) {
        const int axis = oar_flatten_tuple(t, i);
        if (axis < t->width)
            return call->host->fail(
                OAR_BAD_INDEX, t->message,
                (long long)oar_load_index(t->data, t->dtype, i * t->width + axis),
                (long long)t->extents[axis]);
    }
    return OAR_OK;
}
