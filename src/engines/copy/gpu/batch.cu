// Many small strided copies in one launch. Each has blocks of its own, which move units directly or
// transpose tiles.
#include "engines/copy/gpu/batch.cuh"

#include <algorithm>
#include <utility>

#include "engines/copy/gpu/units.cuh"

namespace movement {
namespace {

using entry = copy_batch::entry;

// For each thread.
constexpr __host__ __device__ int direct_units(int64_t unit) { return unit < 4 ? 8 : 4; }

constexpr int tile_bits = 11, tile_units = 1 << tile_bits;

// Keeps units that are a power of two apart in different banks.
constexpr __host__ __device__ uint32_t padded(uint32_t at) { return at + at / 32 + at / 1024; }

// Columns are neighbours in the target and rows in the source. The first two axes count tiles.
template <typename Unit>
__device__ void move_tile(const entry &copy, uint32_t tile) {
    constexpr int batch = tile_units / block_threads;
    auto *stage = static_cast<std::conditional_t<sizeof(Unit) == 8, Unit, uint32_t> *>(
        port::dynamic_shared());
    const int row_bits = copy.row_bits, column_bits = tile_bits - row_bits;
    int32_t from = 0, to = 0;
    uint32_t columns = copy.count, rows = copy.rows; // that are left
#pragma unroll
    for (int a = 0; a < copy_batch::most_axes; a++) {
        if (a >= copy.rank)
            break;
        const uint32_t outer = copy.axes[a].extent.quotient(tile);
        const uint32_t index = (tile - outer * copy.axes[a].extent.value) << (a == 0   ? column_bits
                                                                              : a == 1 ? row_bits
                                                                                       : 0);
        columns -= a == 0 ? index : 0;
        rows -= a == 1 ? index : 0;
        from += int32_t(index) * copy.axes[a].from;
        to += int32_t(index) * copy.axes[a].to;
        tile = outer;
    }
    const auto across = copy.axes[0], down = copy.axes[1];
    Unit units[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++) {
        const uint32_t n = threadIdx.x + i * block_threads, column = n >> row_bits,
                       row = n - (column << row_bits);
        if (column < columns && row < rows)
            units[i] = *reinterpret_cast<const Unit *>(
                copy.source + (from + int32_t(column) * across.from + int32_t(row) * down.from));
    }
#pragma unroll
    for (int i = 0; i < batch; i++)
        stage[padded(threadIdx.x + i * block_threads)] = units[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < batch; i++) {
        const uint32_t n = threadIdx.x + i * block_threads, row = n >> column_bits,
                       column = n - (row << column_bits);
        if (column < columns && row < rows)
            *reinterpret_cast<Unit *>(copy.target +
                                      (to + int32_t(column) * across.to + int32_t(row) * down.to)) =
                Unit(stage[padded((column << row_bits) + row)]);
    }
}

template <typename Unit>
__device__ void move_block(const entry &copy, uint32_t block) {
    if constexpr (sizeof(Unit) < sizeof(chunk)) {
        if (copy.row_bits > 0)
            return move_tile<Unit>(copy, block);
    }
    constexpr int batch = direct_units(sizeof(Unit));
    move_units<Unit, batch>(copy, block * (batch * block_threads) + threadIdx.x, 0);
}

__global__ void __launch_bounds__(block_threads)
    copy_several(const __grid_constant__ copy_batch::table table) {
    int own = 0;
#pragma unroll 1
    for (int left = table.count; left > 1; left -= left / 2)
        own += table.first_blocks[own + left / 2] <= blockIdx.x ? left / 2 : 0;
    const entry &copy = table.copies[own];
    const uint32_t block = blockIdx.x - table.first_blocks[own];
    switch (copy.unit) {
    case 1: move_block<uint8_t>(copy, block); break;
    case 2: move_block<uint16_t>(copy, block); break;
    case 4: move_block<uint32_t>(copy, block); break;
    case 8: move_block<uint64_t>(copy, block); break;
    default: move_block<chunk>(copy, block); break;
    }
}

// The `row_bits` of the tiles that cover a matrix best, or 0 if all would be mostly empty.
int choose_row_bits(int64_t rows, int64_t columns) {
    constexpr int64_t long_side = 32;
    int best = 0;
    int64_t fewest = oar_ceil_div(4 * rows * columns, tile_units);
    for (int bits = 1; bits < tile_bits; bits++) {
        const int64_t tall = int64_t(1) << bits, wide = tile_units >> bits;
        const int64_t tiles =
            ((rows + tall - 1) >> bits) * ((columns + wide - 1) >> (tile_bits - bits));
        if (tall >= oar_min_i64(rows, long_side) && wide >= oar_min_i64(columns, long_side) &&
            tiles < fewest)
            best = bits, fewest = tiles;
    }
    return best;
}

} // namespace

oar_status copy_batch::add(const oar_tensor *source, const oar_tensor *target) {
    // A copy of more units repays a launch of its own, with the best method.
    constexpr int64_t most_units = 1 << 22, most_scattered_units = 1 << 19;
    oar_copy_plan plan;
    if (!oar_copy_plan_make(&plan, source, target))
        return OAR_OK;
    oar_copy_split_item(&plan, unit_dividing(placement_bits(plan) | uint64_t(plan.item)));
    int64_t reach = 0;
    for (int a = 0; a < plan.rank; a++)
        reach += plan.axes[a].extent * oar_max_i64(oar_abs_i64(plan.axes[a].from), plan.axes[a].to);
    const int64_t units = oar_copy_items(&plan);
    const int nearest = oar_copy_nearest_axis(&plan, 0);
    const int row_bits = nearest > 0 && plan.item < int64_t(sizeof(chunk)) &&
                                 oar_route(call_, "copy.batch_tiles", true)
                             ? choose_row_bits(plan.axes[nearest].extent, plan.axes[0].extent)
                             : 0;
    if (units > (nearest > 0 && row_bits == 0 ? most_scattered_units : most_units) ||
        plan.rank > most_axes || reach > INT32_MAX || !oar_route(call_, "copy.batch", true))
        return gpu::relayout(call_, source, target);

    entry &copy = table_.copies[table_.count];
    copy = {plan.source,        plan.target,        uint32_t(units),   0,
            uint8_t(plan.item), uint8_t(plan.rank), uint8_t(row_bits), {}};
    int64_t blocks = oar_ceil_div(units, direct_units(plan.item) * block_threads);
    if (row_bits > 0) {
        std::swap(plan.axes[1], plan.axes[nearest]);
        copy.count = uint32_t(plan.axes[0].extent);
        copy.rows = uint32_t(plan.axes[1].extent);
        plan.axes[0].extent = oar_ceil_div(copy.count, tile_units >> row_bits);
        plan.axes[1].extent = oar_ceil_div(copy.rows, int64_t(1) << row_bits);
        blocks = oar_copy_items(&plan);
        grid_.shared_bytes =
            std::max(grid_.shared_bytes, size_t(padded(tile_units) * oar_max_i64(plan.item, 4)));
    }
    for (int a = 0; a < plan.rank; a++)
        copy.axes[a] = {gpu::divisor<uint32_t>(plan.axes[a].extent), int32_t(plan.axes[a].from),
                        int32_t(plan.axes[a].to)};
    table_.first_blocks[table_.count++] = uint32_t(grid_.blocks);
    grid_.blocks += blocks;
    return table_.count == most_copies ? flush() : OAR_OK;
}

oar_status copy_batch::flush() {
    const oar_status status = gpu::launch(call_, copy_several, grid_, table_);
    grid_ = {0, block_threads};
    table_.count = 0;
    return status;
}

} // namespace movement
