#include "engines/index/gpu/bounds.cuh"

namespace gpu {
namespace {

constexpr int block_threads = 256, per_thread = 8;
// Each block checks so many indices, and all blocks so many, in less time than a launch takes.
constexpr int64_t most_per_block = 8192, most_rechecked = 1 << 21;

__global__ void __launch_bounds__(block_threads) check_indices(index_guard guard, int *failed) {
    const oar_index_list &list = guard.list;
    const int64_t first = int64_t(blockIdx.x) * (block_threads * per_thread) + threadIdx.x;
    int64_t indices[per_thread];
#pragma unroll
    for (int i = 0; i < per_thread; i++)
        indices[i] = oar_load_index(list.data, list.dtype,
                                    oar_min_i64(first + i * block_threads, list.count - 1));
    int64_t worst = indices[0];
#pragma unroll
    for (int i = 1; i < per_thread; i++)
        worst = oar_index_fits(indices[i], list.least, list.extent) ? worst : indices[i];
    if (!oar_index_fits(worst, list.least, list.extent)) {
        guard.report(worst);
        *failed = 1;
    }
}

} // namespace

oar_status guard_indices(const oar_call *call, const oar_index_list &list, int64_t blocks,
                         index_guard *guard) {
    *guard = open_guard(call, list);
    guard->list.count = list.count;
    if (list.count <= most_per_block &&
        oar_route(call, "index.recheck", list.count * blocks <= most_rechecked))
        return OAR_OK;
    int *failed;
    OAR_WORKSPACE(call, failed, 1);
    OAR_TRY(fill_bytes(call, failed, 0, sizeof *failed));
    OAR_TRY(launch(call, check_indices,
                   {oar_ceil_div(list.count, block_threads * per_thread), block_threads}, *guard,
                   failed));
    guard->list.count = 0;
    guard->failed = failed;
    return OAR_OK;
}

} // namespace gpu
