// A thread scans whole slabs, or strips of their columns.
#include "engines/scan/cpu/running_max.h"

#include "engines/iterate/iterate.h"

enum { LEAST_STRIP = 256, GRAIN = 1 << 14 }; // in elements

typedef struct shared_job {
    oar_running_max whole;
    oar_running_max_fn *scan;
    int64_t strip_width, strips;
} shared_job;

static void scan_strips(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const shared_job *job = opaque;
    const int64_t slabs = job->strips == 1 ? end - begin : 1;
    for (; begin < end; begin += slabs) {
        oar_running_max part = job->whole;
        const int64_t column = begin % job->strips * job->strip_width;
        const int64_t at = begin / job->strips * part.length * part.width + column;
        part.x += at * oar_element_bytes(part.dtype);
        part.values += at * oar_element_bytes(part.dtype);
        part.positions += at * oar_element_bytes(part.position_dtype);
        part.slabs = slabs;
        job->scan(&part, oar_min_i64(job->strip_width, part.width - column));
    }
}

void oar_running_max_cpu(const oar_call *call, const oar_running_max *whole) {
    shared_job job = {*whole, OAR_SIMD_SELECT(call, oar_running_max_slabs)};
    const int64_t share = oar_ceil_div(whole->width, oar_ceil_div(call->threads, whole->slabs));
    job.strip_width =
        oar_min_i64(oar_round_up(oar_max_i64(share, LEAST_STRIP), 64), OAR_RUNNING_MAX_STRIP);
    job.strips = oar_ceil_div(whole->width, job.strip_width);
    const int64_t each = whole->length * oar_min_i64(job.strip_width, whole->width);
    oar_parallel_for(call, whole->slabs * job.strips, oar_ceil_div(GRAIN, each), scan_strips, &job);
}
