#include "cpu/device.h"
#include "simd.h"

enum { GRAIN_BYTES = 131072, VALUE_BYTES = 16 }; // the second: one value's cost, in bytes copied

static oar_status copy_array(const oar_call *call, const oar_put *put) {
    const int64_t count = put->outer * put->length * put->inner;
    const oar_tensor from = oar_tensor_view(put->arr, put->dtype, 1, &count);
    const oar_tensor to = oar_tensor_view(put->out, put->dtype, 1, &count);
    return oar_cpu_relayout(call, &from, &to);
}

static oar_status put_values(const oar_call *call, const oar_put *put) {
    if (!call->created)
        OAR_TRY(oar_cpu_check_indices(call, &put->indices));
    oar_put_job job = {*put, 1, put->inner};
    const int64_t size = oar_max_i64(put->size, 1);
    const int64_t column_bytes = put->length * size + put->count * VALUE_BYTES;
    const bool few = put->outer < 2 * call->threads && column_bytes * put->inner > GRAIN_BYTES;
    if (few) {
        const int64_t wanted = oar_ceil_div(put->inner, oar_ceil_div(call->threads, put->outer));
        job.tile_width = oar_min_i64(oar_round_up(wanted, 64 / size), put->inner);
        job.tiles = oar_ceil_div(put->inner, job.tile_width);
    }
    const int64_t items = put->outer * job.tiles;
    if (put->add && (put->dtype == OAR_F16 || put->dtype == OAR_BF16)) {
        job.sums_by_item = items < call->threads;
        OAR_WORKSPACE(call, job.sums,
                      oar_min_i64(items, call->threads) * put->length * job.tile_width);
    } else if (few && put->arr != put->out) {
        // Otherwise each item copies its own part, which is then in its cache.
        OAR_TRY(copy_array(call, put));
        job.put.arr = put->out;
    }
    oar_parallel_for(call, items,
                     oar_ceil_div(GRAIN_BYTES, oar_max_i64(column_bytes * job.tile_width, 1)),
                     OAR_SIMD_SELECT(call, oar_put_tiles), &job);
    return atomic_load(&job.failed) ? oar_check_each_index(call, &put->indices) : OAR_OK;
}

static oar_status run(const oar_call *call) {
    return oar_put_run(call, oar_cpu_relayout, (oar_put_kernel){put_values, false});
}

const oar_kernel oar_put_along_axis_cpu_kernels[] = {
    {"put_along_axis", "put_along_axis_cpu", run, OAR_DTYPES_ALL, OAR_PUT_ALONG_AXIS_STRIDED},
    {0},
};
