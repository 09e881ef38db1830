// Transposes the matrix that two groups of axes make, a tile of 16 KiB to a block.
//
// Both sides move whole words, even where rows start at any byte. Source rows are shifted into line
// as they are staged, and each word of the target gathers the items that belong in it.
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
    oar_copy_bounds bounds;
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

// Where rows may start inside a word, tiles overlap by one.
constexpr int column_step(int64_t item, int rows, bool aligned) {
    return int(tile_bytes / item / rows - (aligned ? 0 : 4 / item));
}

// `Aligned` promises that every row starts and ends on a word.
template <typename Item, int Rows, bool Aligned>
struct tile {
    using word = std::conditional_t<(sizeof(Item) < 4), uint32_t, Item>;
    static constexpr int per_word = sizeof(word) / sizeof(Item);
    static constexpr int columns = tile_bytes / sizeof(Item) / Rows;
    static constexpr int step = column_step(sizeof(Item), Rows, Aligned);
    static constexpr int source_words = Rows / per_word, target_words = columns / per_word;
    static constexpr int thread_words = tile_bytes / sizeof(word) / block_threads;
    static_assert(block_threads % source_words == 0 && block_threads % target_words == 0);

    const char *sources[columns];
    char *targets[Rows];
    // Neighbouring lanes read every `per_word`th column, and those lie an odd pitch apart.
    word staged[per_word][target_words][source_words + 1];

    __device__ word *staged_column(uint32_t c) { return staged[c % per_word][c / per_word]; }

    __device__ static word load_word(const char *from) {
        if constexpr (Aligned) {
            return *reinterpret_cast<const word *>(from);
        } else {
            const uint32_t lead = uintptr_t(from) % sizeof(word);
            const word *words = reinterpret_cast<const word *>(from - lead);
            return __funnelshift_r(words[0], words[1], 8 * lead);
        }
    }

    __device__ void load(uint32_t rows, uint32_t count) {
        constexpr int apart = block_threads / source_words;
        const uint32_t w = threadIdx.x % source_words, first = threadIdx.x / source_words;
        if (w * per_word >= rows)
            return;
        word words[thread_words] = {};
#pragma unroll
        for (int i = 0; i < thread_words; i++)
            if (first + i * apart < count)
                words[i] = load_word(sources[first + i * apart] + w * sizeof(word));
#pragma unroll
        for (int i = 0; i < thread_words; i++)
            staged_column(first + i * apart)[w] = words[i];
    }

    // For the tiles in which a word might pass an end of the source.
    __device__ void load_items(uint32_t rows, uint32_t count) {
#pragma unroll 4
        for (uint32_t n = threadIdx.x; n < count * Rows; n += block_threads)
            if (n % Rows < rows)
                reinterpret_cast<Item *>(staged_column(n / Rows))[n % Rows] =
                    reinterpret_cast<const Item *>(sources[n / Rows])[n % Rows];
    }

    __device__ Item item_at(uint32_t row, uint32_t column) {
        return reinterpret_cast<Item *>(staged_column(column))[row];
    }

    // Writes the words that begin in the first `step` columns. That leaves the last lane of an
    // unaligned row free for the items before the row's first word.
    __device__ void store(uint32_t rows, uint32_t count, bool starts_rows) {
        const uint32_t w = threadIdx.x % target_words;
        const bool spare = w * per_word >= step;
        if (spare ? !starts_rows : w * per_word >= count)
            return;
#pragma unroll 4
        for (uint32_t r = threadIdx.x / target_words; r < rows; r += block_threads / target_words) {
            Item *to = reinterpret_cast<Item *>(targets[r]);
            const uint32_t lead = Aligned ? 0 : uint32_t(-uintptr_t(to) / sizeof(Item) % per_word);
            const uint32_t first = spare ? 0 : w * per_word + lead;
            const uint32_t end = spare ? min(lead, count) : count;
            if (Aligned || first + per_word <= end) {
                gpu::pack<Item, per_word> items;
#pragma unroll
                for (int i = 0; i < per_word; i++)
                    items.items[i] = item_at(r, first + i);
                *reinterpret_cast<gpu::pack<Item, per_word> *>(to + first) = items;
            } else if (first < end) {
#pragma unroll
                for (int i = 0; i < per_word - 1; i++)
                    if (first + i < end)
                        to[first + i] = item_at(r, first + i);
            }
        }
    }
};

template <typename Item, int Rows, bool Aligned>
__global__ void __launch_bounds__(block_threads)
    transpose_tiles(const __grid_constant__ transposed_copy copy) {
    using own_tile = tile<Item, Rows, Aligned>;
    __shared__ own_tile t;
    const uint32_t rest = copy.first_tiles.quotient(blockIdx.x),
                   matrix = copy.second_tiles.quotient(rest);
    const uint32_t first = blockIdx.x - rest * copy.first_tiles.value,
                   second = rest - matrix * copy.second_tiles.value;
    const uint32_t row = (copy.rows_first ? first : second) * Rows,
                   column = (copy.rows_first ? second : first) * own_tile::step;
    const uint32_t rows = min(copy.rows - row, uint32_t(Rows)),
                   columns = min(copy.columns - column, uint32_t(own_tile::columns));
    const offsets origin = locate(copy, copy.ends[1], copy.ends[2], matrix);
    bool near_end = false;
#pragma unroll 1
    for (uint32_t n = threadIdx.x; n < columns + rows; n += block_threads) {
        if (n < columns) {
            const char *from = t.sources[n] =
                copy.source + (origin.from + int64_t(row) * int64_t(sizeof(Item)) +
                               locate(copy, copy.ends[0], copy.ends[1], column + n).from);
            near_end |= from - copy.bounds.begin < int64_t(uintptr_t(from) % 4) ||
                        copy.bounds.end - from < int64_t(rows * sizeof(Item) + 8);
        } else {
            t.targets[n - columns] =
                copy.target + (origin.to + int64_t(column) * int64_t(sizeof(Item)) +
                               locate(copy, 0, copy.ends[0], row + n - columns).to);
        }
    }
    if (__syncthreads_or(!Aligned && near_end))
        t.load_items(rows, columns);
    else
        t.load(rows, columns);
    __syncthreads();
    t.store(rows, columns, column == 0);
}

// Tiles are square, or oblong by 16 either way.
constexpr int square_rows(int64_t item) { return item == 1 ? 128 : item <= 4 ? 64 : 32; }

template <typename Item, bool Aligned>
auto kernel_of(int rows) {
    constexpr int square = square_rows(sizeof(Item));
    return rows < square   ? transpose_tiles<Item, square / 4, Aligned>
           : rows > square ? transpose_tiles<Item, square * 4, Aligned>
                           : transpose_tiles<Item, square, Aligned>;
}

auto kernel_of(int64_t item, int rows, bool aligned) {
    switch (item) {
    case 1: return aligned ? kernel_of<uint8_t, true>(rows) : kernel_of<uint8_t, false>(rows);
    case 2: return aligned ? kernel_of<uint16_t, true>(rows) : kernel_of<uint16_t, false>(rows);
    case 4: return kernel_of<uint32_t, true>(rows);
    case 8: return kernel_of<uint64_t, true>(rows);
    default: return kernel_of<chunk, true>(rows);
    }
}

} // namespace

oar_status copy_transposed(const oar_call *call, oar_copy_plan plan, rival other, bool *done) {
    constexpr int64_t short_bytes = 128, long_bytes = 512, enough_bytes = 2048;
    const int64_t item = plan.item;
    transposed_copy copy;
    copy.bounds = oar_copy_source_bounds(&plan);
    oar_axis_group groups[2];
    if (unit_dividing(placement_bits(plan) | uint64_t(item)) != item ||
        !oar_group_axes(&plan, enough_bytes, groups))
        return OAR_OK;
    const oar_axis_group &down = groups[OAR_SOURCE_GROUP], &across = groups[OAR_TARGET_GROUP];
    const uint64_t bits = placement_bits(plan) | uint64_t(down.pitch_bits | across.pitch_bits) |
                          uint64_t((down.items | across.items) * item);
    const bool aligned = bits % 4 == 0;

    const auto tall = [&](int rows) { return oar_ceil_div(down.items, rows); };
    const auto wide = [&](int rows) {
        return oar_ceil_div(across.items, column_step(item, rows, aligned));
    };
    // An oblong has short rows on one side, so it must save a quarter of the tiles.
    int tile_rows = square_rows(item);
    for (const int rows : {tile_rows / 4, tile_rows * 4})
        if (4 * tall(rows) * wide(rows) < 3 * tall(tile_rows) * wide(tile_rows) &&
            oar_route(call, "copy.oblong", true))
            tile_rows = rows;
    const int64_t row_tiles = tall(tile_rows), column_tiles = wide(tile_rows);
    const int64_t tiles = row_tiles * column_tiles, blocks = tiles * oar_copy_items(&plan);
    const double fill = double(down.items * across.items * item) / double(tiles * tile_bytes);
    // Staging fits its tiles to the shape and minds no alignment, but joins few axes. The direct
    // kernel is better at whole words than at their parts.
    const auto joins_short_axes = [&](const oar_axis_group &group) {
        return group.rank > 1 && group.axes[0].extent * item < short_bytes;
    };
    const bool wins = other == rival::direct
                          ? fill >= (item < 4 ? 0.1 : 0.25)
                          : fill >= 0.6 && (joins_short_axes(down) || joins_short_axes(across) ||
                                            (aligned && across.items * item >= long_bytes));
    if (oar_max_i64(oar_max_i64(down.items, across.items), blocks) > INT32_MAX ||
        !oar_route(call, other == rival::direct ? "copy.transpose_last" : "copy.transpose", wins) ||
        (!aligned && !oar_route(call, "copy.unaligned", true)))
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
    return gpu::launch(call, kernel_of(item, tile_rows, aligned), {blocks, block_threads}, copy);
}

} // namespace movement
