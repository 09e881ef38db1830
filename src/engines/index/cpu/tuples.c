#include "engines/index/tuples.h"

#include <stdatomic.h>

enum { GRAIN = 16384 };

typedef struct tuple_job {
    const oar_tuples *tuples;
    atomic_bool failed;
} tuple_job;

static inline __attribute__((always_inline)) bool flatten(oar_tuples t, int width, int64_t begin,
                                                          int64_t end) {
    bool good = true;
    for (int64_t i = begin; i < end; i++)
        good &= oar_flatten_tuple(&t, width, i) == width;
    return good;
}

static void flatten_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    tuple_job *job = opaque;
    const oar_tuples *t = job->tuples;
    if (!(t->width == 2 ? flatten(*t, 2, begin, end) : flatten(*t, t->width, begin, end)))
        atomic_store_explicit(&job->failed, true, memory_order_relaxed);
}

oar_status oar_flatten_cpu(const oar_call *call, const oar_tuples *t) {
    tuple_job job = {t, false};
    oar_parallel_for(call, t->count, GRAIN, flatten_range, &job);
    for (int64_t i = 0; atomic_load(&job.failed) && i < t->count; i++) {
        const int axis = oar_flatten_tuple(t, t->width, i);
        if (axis < t->width)
            return call->host->fail(
                OAR_BAD_INDEX, t->message,
                (long long)oar_load_index(t->data, t->dtype, i * t->width + axis),
                (long long)t->extents[axis]);
    }
    return OAR_OK;
}
