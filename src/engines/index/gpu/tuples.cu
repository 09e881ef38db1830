#include "gpu/kernel.cuh"

#include "engines/index/tuples.h"

namespace {

constexpr int block_threads = 256;

__global__ void __launch_bounds__(block_threads)
    flatten_tuples(const __grid_constant__ oar_tuples t, gpu::fault_site fault) {
    for (int64_t i = gpu::grid_thread(); i < t.count; i += gpu::grid_threads())
        if (const int axis = oar_flatten_tuple(&t, i); axis < t.width)
            fault.report(oar_load_index(t.data, t.dtype, i * t.width + axis), t.extents[axis]);
}

} // namespace

oar_status oar_flatten_gpu(const oar_call *call, const oar_tuples *tuples) {
    return gpu::launch(call, flatten_tuples,
                       {gpu::blocks_for(tuples->count, block_threads), block_threads}, *tuples,
                       gpu::fault_site_for(call, OAR_BAD_INDEX, tuples->message));
}
