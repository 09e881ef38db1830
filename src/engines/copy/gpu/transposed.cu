// Transposes the matrix that two groups of axes make, a tile of 16 KiB to a block.
//
// Both sides move whole words, so all rows must start and end on one. Each word of the target
// gathers the items that belong in it.
#include "engines/copy/gpu/copy.cuh"

#include <initializer_list>

#include "engines/copy/axis_groups.h"

namespace movement {
namespace {

constexpr int tile_bytes = 16384;

// Item c of target row r is item r of source row c.
struct transposed_copy {
    const char *source;
    char *target;

    uint32_t rows, columns;
    bool rows_first; // in the order of tiles
    gpu::divisor<uint32_t> first_tiles, second_tiles;
    int ends[3]; // in `axes`: of the rows', the columns' and the others
    walked_axis axes[OAR_MAX_RANK];
};

struct offsets {
    int64_t from, to;
};

__device__ offsets locate(const transposed_copy &copy, int first, int end, uint32_t index) {
    offsets sum = {0, 0};
#pragma unroll 1
    for (int a = first; a < end; a++) {
        const walked_axis &axis = copy.axes[a];
        const uint32_t outer = axis.extent.quotient(index);
        sum.from += (index - outer * axis.extent.value) * axis.from;
        sum.to += (index - outer * axis.extent.value) * axis.to;
        index = outer;
    }
    return sum;
}

template <typename Item, int Rows>
struct tile {
    using word = std::conditional_t<(sizeof(Item) < 4), uint32_t, Item>;
    static constexpr int per_word = sizeof(word) / sizeof(Item);
    static constexpr int columns = tile_bytes / sizeof(Item) / Rows;

    static constexpr int source_words = Rows / per_word, target_words = columns / per_word;
    static constexpr int thread_words = tile_bytes / sizeof(word) / block_threads;
    static_assert(block_threads % source_words == 0 && block_threads % target_words == 0);

    const char *sources[columns];
    char *targets[Rows];
    // Neighbouring lanes read every `per_word`th column, and those lie an odd pitch apart.
    word staged[per_word][target_words][source_words + 1];

    __device__ word *staged_column(uint32_t c) { return staged[c % per_word][c / per_word]; }

    __device__ void load(uint32_t rows, uint32_t count) {
        constexpr int apart = block_threads / source_words;
        const uint32_t w = threadIdx.x % source_words, first = threadIdx.x / source_words;
        if (w * per_word >= rows)
            return;
        word words[thread_words] = {};
#pragma unroll
        for (int i = 0; i < thread_words; i++)
            if (first + i * apart < count)
                words[i] = reinterpret_cast<const word *>(sources[first + i * apart])[w];
#pragma unroll
        for (int i = 0; i < thread_words; i++)
            staged_column(first + i * apart)[w] = words[i];
    }

    __device__ void store(uint32_t rows, uint32_t count) {
        const uint32_t w = threadIdx.x % target_words;
        if (w * per_word >= count)
            return;
#pragma unroll 4
        for (uint32_t r = threadIdx.x / target_words; r < rows; r += block_threads / target_words) {
            gpu::pack<Item, per_word> items;
#pragma unroll
            for (int i = 0; i < per_word; i++)
                items.items[i] = reinterpret_cast<Item *>(staged[i][w])[r];
            reinterpret_cast<gpu::pack<Item, per_word> *>(targets[r])[w] = items;
        }
    }
};

template <typename Item, int Rows>
__global__ void __launch_bounds__(block_threads)
    transpose_tiles(const __grid_constant__ transposed_copy copy) {
    using own_tile = tile<Item, Rows>;
    __shared__ own_tile t;
    const uint32_t rest = copy.first_tiles.quotient(blockIdx.x),
                   matrix = copy.second_tiles.quotient(rest);
    const uint32_t first = blockIdx.x - rest * copy.first_tiles.value,
                   second = rest - matrix * copy.second_tiles.value;
    const uint32_t row = (copy.rows_first ? first : second) * Rows,
                   column = (copy.rows_first ? second : first) * own_tile::columns;
    const uint32_t rows = min(copy.rows - row, uint32_t(Rows)),
                   columns = min(copy.columns - column, uint32_t(own_tile::columns));
    const offsets origin = locate(copy, copy.ends[1], copy.ends[2], matrix);

#pragma unroll 1
    for (uint32_t n = threadIdx.x; n < columns + rows; n += block_threads) {
        if (n < columns) {
            t.sources[n] =
                copy.source + (origin.from + int64_t(row) * int64_t(sizeof(Item)) +
                               locate(copy, copy.ends[0], copy.ends[1], column + n).from);
        } else {
            t.targets[n - columns] =
                copy.target + (origin.to + int64_t(column) * int64_t(sizeof(Item)) +
                               locate(copy, 0, copy.ends[0], row + n - columns).to);
        }
    }
    __syncthreads();
    t.load(rows, columns);
    __syncthreads();
    t.store(rows, columns);
}

// Tiles are square, or oblong by 16 either way.
constexpr int square_rows(int64_t item) { return item == 1 ? 128 : item <= 4 ? 64 : 32; }

template <typename Item>
auto kernel_of(int rows) {
    constexpr int square = square_rows(sizeof(Item));
    return rows < square   ? transpose_tiles<Item, square / 4>
           : rows > square ? transpose_tiles<Item, square * 4>
                           : transpose_tiles<Item, square>;
}

auto kernel_of(int64_t item, int rows) {
    switch (item) {
    case 1: return kernel_of<uint8_t>(rows);
    case 2: return kernel_of<uint16_t>(rows);
    case 4: return kernel_of<uint32_t>(rows);
    case 8: return kernel_of<uint64_t>(rows);
    default: return kernel_of<chunk>(rows);
    }
}

} // namespace

oar_status copy_transposed(const oar_call *call, oar_copy_plan plan, bool last_resort, bool *done) {
    constexpr int64_t enough_bytes = 2048; // a group this long takes no further axis
    constexpr int64_t short_bytes = 128, long_bytes = 512;
    const int64_t item = plan.item;
    transposed_copy copy;
    oar_axis_group groups[2];
    if (unit_dividing(placement_bits(plan) | uint64_t(item)) != item ||
        !oar_group_axes(&plan, enough_bytes, groups))
        return OAR_OK;
    const oar_axis_group &down = groups[OAR_SOURCE_GROUP], &across = groups[OAR_TARGET_GROUP];
    const uint64_t bits = placement_bits(plan) | uint64_t(down.pitch_bits | across.pitch_bits) |
                          uint64_t((down.items | across.items) * item);
    if (bits % 4 != 0)
        return OAR_OK;

    const auto tall = [&](int rows) { return oar_ceil_div(down.items, rows); };
    const auto wide = [&](int rows) {
        return oar_ceil_div(across.items, tile_bytes / item / rows);
    };
    // An oblong has short rows on one side, so it must save a quarter of the tiles.
    int tile_rows = square_rows(item);
    for (const int rows : {tile_rows / 4, tile_rows * 4})
        if (4 * tall(rows) * wide(rows) < 3 * tall(tile_rows) * wide(tile_rows))
            tile_rows = rows;
    const int64_t row_tiles = tall(tile_rows), column_tiles = wide(tile_rows);
    const int64_t tiles = row_tiles * column_tiles, blocks = tiles * oar_copy_items(&plan);
    const double fill = double(down.items * across.items * item) / double(tiles * tile_bytes);
    // Staging fits its tiles to the shape, but joins few axes. So this wins where its tiles are
    // mostly full and it joins short axes, as in reversing all axes of an image, or where it writes
    // long rows, as from NHWC to NCHW. It beats the direct kernel even with tiles that are mostly
    // empty.
    const auto joins_short_axes = [&](const oar_axis_group &group) {
        return group.rank > 1 && group.axes[0].extent * item < short_bytes;
    };
    constexpr double mostly_full = 0.6, beats_direct_bytes = 0.1, beats_direct_words = 0.25;
    const bool wins =
        last_resort ? fill >= (item < 4 ? beats_direct_bytes : beats_direct_words)
                    : fill >= mostly_full && (joins_short_axes(down) || joins_short_axes(across) ||
                                              across.items * item >= long_bytes);
    if (oar_max_i64(oar_max_i64(down.items, across.items), blocks) > INT32_MAX ||
        !oar_route(call, "copy.transpose", wins))
        return OAR_OK;

    copy.source = plan.source;
    copy.target = plan.target;
    copy.rows = uint32_t(down.items);
    copy.columns = uint32_t(across.items);
    // Neighbours share sectors, so the shorter way round comes first.
    copy.rows_first = row_tiles < column_tiles;
    copy.first_tiles = gpu::divisor<uint32_t>(oar_min_i64(row_tiles, column_tiles));
    copy.second_tiles = gpu::divisor<uint32_t>(oar_max_i64(row_tiles, column_tiles));
    int count = 0;
    const auto walk = [&](const oar_copy_axis *axes, int rank) {
        for (int a = 0; a < rank; a++)
            copy.axes[count++] = {gpu::divisor<uint32_t>(axes[a].extent), axes[a].from, axes[a].to};
        return count;
    };
    copy.ends[0] = walk(down.axes, down.rank);
    copy.ends[1] = walk(across.axes, across.rank);
    copy.ends[2] = walk(plan.axes, plan.rank);
    *done = true;
    return gpu::launch(call, kernel_of(item, tile_rows), {blocks, block_threads}, copy);
}

} // namespace movement
