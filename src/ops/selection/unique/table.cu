// unique of bytes by counting them. Wider integers would need their range, which only the device
// knows, to choose between this and a sort.
#include "ops/selection/unique/table.cuh"

#include "ops/selection/bins/job.cuh"
#include "math/key.h"

#include OAR_PORT_CUB(block, block_scan)

namespace gpu {
namespace {

constexpr int keys = 256; // and threads in a block

__global__ void __launch_bounds__(keys)
    write_groups(const oar_grouping g, const uint8_t *x, const oar_dtype dtype,
                 const int64_t *counts, const int64_t padding_end) {
    using scan = port::cub::BlockScan<int, keys>;
    __shared__ typename scan::TempStorage storage;
    __shared__ int rows[keys];
    const uint32_t key = threadIdx.x, byte = dtype == OAR_I8 ? key ^ 0x80 : key;
    const int64_t own = dtype != OAR_BOOL || key == 0 ? counts[byte]
                        : key == 1                    ? g.items - counts[0]
                                                      : 0;
    int row, count;
    scan(storage).ExclusiveSum(int(own > 0), row, count);
    rows[key] = row;
    __syncthreads();
    const auto write = [&](int64_t at, uint32_t value, int64_t times) {
        g.values[at] = char(value);
        if (g.counts)
            oar_store_integer(g.counts, g.wide, at, times);
    };
    if (blockIdx.x == 0 && own > 0)
        write(row, byte, own);
    if (grid_thread() == 0)
        *g.count = count;
    for (int64_t at = count + grid_thread(); at < padding_end; at += grid_threads())
        write(at, 0, 0);
    for (int64_t at = grid_thread(); g.inverse && at < g.items; at += grid_threads())
        oar_store_integer(g.inverse, g.wide, at, rows[oar_key32(x[at], dtype)]);
}

} // namespace

oar_status unique_bytes(const oar_call *call, const oar_grouping &g, oar_tensor line) {
    int64_t *counts;
    OAR_WORKSPACE(call, counts, keys);
    const oar_tensor table = oar_vector_view(call, counts, OAR_I64, keys);
    const oar_dtype dtype = line.dtype;
    line.dtype = OAR_U8;
    OAR_TRY(bins::run(call, {&line, nullptr, &table, g.items, keys, OAR_I32}));
    const int64_t padding_end = oar_padding_end(call, g.items);
    const int64_t filled = g.inverse || padding_end > 0 ? g.items : 1;
    return launch(call, write_groups,
                  {oar_min_i64(oar_ceil_div(filled, keys), 8 * limits(call).processors), keys}, g,
                  data<const uint8_t>(&line), dtype, static_cast<const int64_t *>(counts),
                  padding_end);
}

} // namespace gpu
