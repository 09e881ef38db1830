// Strided copies through shared memory: a few channels, odd pixels, short and misaligned rows.
//
// A block loads a tile of the source as rows of aligned chunks, whatever they hold, and then builds
// each aligned word of the target from the units that belong in it. A tile spans up to three axes:
// `inner` and `middle` make a contiguous row of the target, and `outer` counts such rows.
#include "engines/copy/gpu/copy.cuh"

#include <utility>

namespace movement {
namespace {

constexpr int chunks_per_thread = 5;
constexpr int64_t most_tile_bytes = 16384, least_tile_bytes = 2048, most_stage_bytes = 32768;
constexpr int64_t line_bytes = 128;
constexpr int word = 4;

// Division of numbers below 2^15 by a multiplication and a shift, both at full rate.
struct small_divisor {
    uint32_t value, multiplier, shift;

    small_divisor() = default;
    explicit small_divisor(int64_t by)
        : value(uint32_t(by)), multiplier(0), shift(15 + 63 - __builtin_clzll(2 * by - 1)) {
        multiplier = ((1U << shift) + value - 1) / value;
    }
    __device__ uint32_t quotient(uint32_t n) const { return n * multiplier >> shift; }
};

// The last tile of an axis is moved back to fit, so all are whole and a few units are copied twice.
struct tiled_axis {
    gpu::divisor<uint32_t> tiles;
    int32_t step;
    int64_t last_start, from, to;
};

struct staged_copy {
    const char *source; // the start of the first tile's first staged row
    char *target;
    oar_copy_bounds bounds;

    int64_t source_pitch;
    small_divisor row_chunks;
    uint32_t chunks;
    int32_t row_bytes, stage_pitch;
    bool spread;

    // Unit u of target row r is staged at origin + r * per_row + u * per_unit + u / period * jump.
    int32_t origin, per_row, per_unit, jump;
    small_divisor period;

    int64_t target_pitch;
    small_divisor row_words;
    uint32_t words;
    int32_t row_units;

    int rank;
    tiled_axis axes[OAR_MAX_RANK + 1];
};

__device__ chunk load_clipped(const char *from, oar_copy_bounds bounds) {
    chunk loaded = {};
#pragma unroll
    for (int i = 0; i < int(sizeof(chunk)); i++)
        if (from + i >= bounds.begin && from + i < bounds.end)
            loaded.items[i / word] |= uint32_t(uint8_t(from[i])) << (i % word * 8);
    return loaded;
}

// Lanes that step along a staged row by a power of two would meet in one bank. `Spread` parts them
// by leaving a word out after each line.
template <bool Spread>
struct stage_view {
    int32_t start;

    template <typename T>
    __device__ T &at(int32_t offset) const {
        const uint32_t place = uint32_t(start + offset);
        char *memory = static_cast<char *>(port::dynamic_shared());
        return *reinterpret_cast<T *>(
            memory + (Spread ? place + place / uint32_t(line_bytes) * word : place));
    }
};

template <typename Stage>
__device__ void load_tile(const staged_copy &copy, const char *source, Stage stage) {
    constexpr int32_t no_place = INT32_MIN;
    chunk chunks[chunks_per_thread];
    int32_t places[chunks_per_thread];
#pragma unroll
    for (int i = 0; i < chunks_per_thread; i++) {
        const uint32_t n = threadIdx.x + i * block_threads, row = copy.row_chunks.quotient(n);
        const uintptr_t start = uintptr_t(source) + row * copy.source_pitch;
        const int32_t offset = int32_t((n - row * copy.row_chunks.value) * sizeof(chunk)) -
                               int32_t(start % sizeof(chunk));
        const char *from = reinterpret_cast<const char *>(start + offset);
        places[i] = no_place;
        if (n < copy.chunks && offset < copy.row_bytes) {
            places[i] = int32_t(row * copy.stage_pitch) + offset;
            if (from >= copy.bounds.begin && from + sizeof(chunk) <= copy.bounds.end)
                chunks[i] = *reinterpret_cast<const chunk *>(from);
            else
                chunks[i] = load_clipped(from, copy.bounds);
        }
    }
#pragma unroll
    for (int i = 0; i < chunks_per_thread; i++) {
        if (places[i] == no_place)
            continue;
#pragma unroll
        for (int w = 0; w < 4; w++)
            stage.template at<uint32_t>(places[i] + w * word) = chunks[i].items[w];
    }
}

template <typename Unit, typename Stage>
__device__ void store_tile(const staged_copy &copy, Stage stage, char *target) {
    constexpr int per_word = word / sizeof(Unit);
#pragma unroll 4
    for (uint32_t n = threadIdx.x; n < copy.words; n += block_threads) {
        const uint32_t row = copy.row_words.quotient(n);
        Unit *to = reinterpret_cast<Unit *>(target + row * copy.target_pitch);
        const int32_t first = int32_t((n - row * copy.row_words.value) * per_word) -
                              int32_t(uintptr_t(to) / sizeof(Unit) % per_word);
        const int32_t row_origin = copy.origin + int32_t(row) * copy.per_row;
        const auto staged = [&](int32_t u) {
            return stage.template at<Unit>(row_origin + u * copy.per_unit +
                                           int32_t(copy.period.quotient(u)) * copy.jump);
        };
        if (per_word == 1 || (first >= 0 && first + per_word <= copy.row_units)) {
            gpu::pack<Unit, per_word> units;
#pragma unroll
            for (int i = 0; i < per_word; i++)
                units.items[i] = staged(first + i);
            *reinterpret_cast<gpu::pack<Unit, per_word> *>(to + first) = units;
        } else {
#pragma unroll
            for (int i = 0; i < per_word; i++)
                if (uint32_t(first + i) < uint32_t(copy.row_units))
                    to[first + i] = staged(first + i);
        }
    }
}

template <typename Unit, bool Spread>
__global__ void __launch_bounds__(block_threads)
    copy_tiles(const __grid_constant__ staged_copy copy) {
    const char *source = copy.source;
    char *target = copy.target;
    uint32_t rest = blockIdx.x;
#pragma unroll 1
    for (int a = 0; a < copy.rank; a++) {
        const tiled_axis &axis = copy.axes[a];
        const uint32_t outer = axis.tiles.quotient(rest);
        const int64_t start =
            oar_min_i64(int64_t(rest - outer * axis.tiles.value) * axis.step, axis.last_start);
        source += start * axis.from;
        target += start * axis.to;
        rest = outer;
    }
    // Staged bytes keep their place within a word. A row's first chunk may begin before the row.
    const stage_view<Spread> stage = {int32_t(sizeof(chunk) + uintptr_t(source) % word)};
    load_tile(copy, source, stage);
    __syncthreads();
    store_tile<Unit>(copy, stage, target);
}

enum { inner, middle, outer, tile_rank };

struct tile_axis {
    int axis; // in the plan
    int64_t extent = 1, from = 0, to = 0;
    int64_t staged = 0; // the stride in shared memory
};

// At most `most`, and such that the tiles cover `extent` evenly and start on a line if they can.
int64_t even_step(const oar_copy_axis &axis, int64_t stride, int64_t most) {
    if (axis.extent <= most)
        return axis.extent;
    // The fewest steps that make whole lines.
    int64_t multiple = line_bytes >> __builtin_ctzll(uint64_t(stride | line_bytes));
    while (multiple > 1 && (multiple > most || 4 * multiple > axis.extent))
        multiple /= 2;
    most = oar_max_i64(most / multiple * multiple, 1);
    return oar_round_up(oar_ceil_div(axis.extent, oar_ceil_div(axis.extent, most)), multiple);
}

void choose_tile(const oar_copy_plan &plan, int64_t bytes, tile_axis *tile) {
    const oar_copy_axis *axes = plan.axes;
    const int64_t cell = axes[0].extent * plan.item;
    // A row is short if it lacks a line, or if the tile would stay small with the next axis too.
    const bool joins = plan.rank > 1 && axes[1].to == cell &&
                       (cell < line_bytes || (oar_copy_nearest_axis(&plan, 1) == 1 &&
                                              2 * cell * axes[1].extent <= bytes));
    const int last = joins ? middle : inner;
    const int across = oar_copy_nearest_axis(&plan, last + 1);
    const auto take = [&](int role, int axis, int64_t extent) {
        tile[role] = {axis, extent, axes[axis].from, axes[axis].to};
    };
    tile[middle] = tile[outer] = {-1};
    take(inner, 0, axes[0].extent);

    int64_t row = bytes;
    if (across < plan.rank && oar_abs_i64(axes[across].from) < oar_abs_i64(axes[last].from)) {
        // A transpose: the target's rows are cut to a line or two, so that the source's can be
        // long.
        const int64_t side =
            axes[last].to > 1 && bytes > 2 * least_tile_bytes ? 2 * line_bytes : line_bytes;
        row = oar_max_i64(side, bytes / axes[across].extent);
    }
    take(last, last, even_step(axes[last], axes[last].to, row / axes[last].to));
    if (across < plan.rank)
        take(outer, across,
             even_step(axes[across], axes[across].from,
                       bytes / (tile[last].extent * axes[last].to)));
}

// Joins the tile's axes into staged rows, nearest first, for as long as they leave no wide gaps.
// Returns the axis that counts the rows, tile_rank if there is one row, or -1 if two axes remain.
int join_source_rows(tile_axis *tile, int64_t unit, staged_copy &copy, int64_t *before) {
    int order[tile_rank] = {inner, middle, outer};
    for (int i = 1; i < tile_rank; i++)
        for (int j = i;
             j > 0 && oar_abs_i64(tile[order[j]].from) < oar_abs_i64(tile[order[j - 1]].from); j--)
            std::swap(order[j], order[j - 1]);
    int counting = tile_rank;
    int64_t length = unit;
    *before = 0;
    for (const int role : order) {
        tile_axis &axis = tile[role];
        if (axis.extent == 1)
            continue;
        if (oar_abs_i64(axis.from) < length + int64_t(sizeof(chunk))) {
            axis.staged = axis.from;
            length += (axis.extent - 1) * oar_abs_i64(axis.from);
            *before += (axis.extent - 1) * oar_max_i64(-axis.from, 0);
        } else if (counting == tile_rank) {
            counting = role;
        } else if (role == outer) {
            axis.extent = 1;
        } else {
            return -1;
        }
    }
    copy.row_bytes = int32_t(oar_min_i64(length, 2 * most_stage_bytes));
    return counting;
}

// Returns the number of tiles. The strides from tile to tile are or-ed into the two sets of bits.
int64_t lay_tiles(const oar_copy_plan &plan, const tile_axis *tile, staged_copy &copy,
                  uint64_t *source_bits, uint64_t *target_bits) {
    int64_t count = 1;
    copy.rank = 0;
    for (int a = 0; a < plan.rank; a++) {
        const oar_copy_axis &axis = plan.axes[a];
        int64_t step = 1;
        for (int role = 0; role < tile_rank; role++)
            step = tile[role].axis == a ? tile[role].extent : step;
        const int64_t tiles = oar_ceil_div(axis.extent, step), last = axis.extent - step;
        count *= tiles;
        if (tiles == 1 || count > gpu::max_blocks)
            continue;
        copy.axes[copy.rank++] = {gpu::divisor<uint32_t>(tiles), int32_t(step), last, axis.from,
                                  axis.to};
        *source_bits |= uint64_t(step * axis.from | last * axis.from);
        *target_bits |= uint64_t(step * axis.to | last * axis.to);
    }
    return count;
}

// Describes the copy with tiles of about `bytes`. The grid is empty if they do not fit.
gpu::grid describe(const oar_call *call, const oar_copy_plan &plan, int64_t bytes,
                   staged_copy &copy) {
    tile_axis tile[tile_rank];
    choose_tile(plan, bytes, tile);
    int64_t before = 0;
    const int counting = join_source_rows(tile, plan.item, copy, &before);
    if (counting < 0 || copy.row_bytes < 2 * word)
        return {};
    const int64_t rows = counting < tile_rank ? tile[counting].extent : 1;
    copy.source = plan.source - before;
    copy.source_pitch = counting < tile_rank ? tile[counting].from : 0;
    copy.target_pitch = tile[outer].extent > 1 ? tile[outer].to : 0;
    uint64_t source_bits = uintptr_t(copy.source) | uint64_t(copy.source_pitch);
    uint64_t target_bits = uintptr_t(plan.target) | uint64_t(copy.target_pitch);
    const int64_t tiles = lay_tiles(plan, tile, copy, &source_bits, &target_bits);

    constexpr int64_t wide = sizeof(chunk);
    const int64_t lead = wide - unit_dividing(source_bits);
    const int64_t row_chunks = oar_ceil_div(copy.row_bytes + lead, wide);
    // An odd number of cells from row to row spreads a column over the banks. The pitch also keeps
    // the source's remainder by a word, so that aligned words stay aligned.
    const int64_t cell = counting == middle ? tile[inner].extent * plan.item : word;
    const int64_t bank_step = oar_max_i64(unit_dividing(uint64_t(cell)), word);
    const int64_t pitch = (oar_round_up(row_chunks * wide + lead, bank_step) | bank_step) +
                          (copy.source_pitch & (word - 1));
    const int64_t stage_bytes = rows * pitch + 2 * wide;
    if (rows * row_chunks > chunks_per_thread * block_threads || stage_bytes > most_stage_bytes ||
        tiles > gpu::max_blocks)
        return {};
    copy.row_chunks = small_divisor(row_chunks);
    copy.chunks = uint32_t(rows * row_chunks);
    copy.stage_pitch = int32_t(pitch);

    if (counting < tile_rank)
        tile[counting].staged = pitch;
    copy.origin = int32_t(before);
    copy.per_row = int32_t(tile[outer].staged);
    copy.per_unit = int32_t(tile[inner].staged);
    copy.period = small_divisor(tile[inner].extent);
    copy.jump = int32_t(tile[middle].staged - tile[inner].extent * tile[inner].staged);

    copy.row_units = int32_t(tile[inner].extent * tile[middle].extent);
    const int64_t target_lead = oar_max_i64(word - unit_dividing(target_bits), 0);
    copy.row_words = small_divisor(oar_ceil_div(copy.row_units * plan.item + target_lead, word));
    copy.words = uint32_t(tile[outer].extent * copy.row_words.value);
    // The direct kernel is better at whole words than at their parts.
    const uint32_t least_words = plan.item == word ? 2 * block_threads : block_threads / 2;
    const bool worthwhile = copy.words >= least_words && copy.words < 1 << 15;
    const auto meets_in_banks = [&](int role) {
        return role != counting && tile[role].extent > 4 && tile[role].from % (2 * word) == 0;
    };
    copy.spread = oar_route(call, "copy.spread", meets_in_banks(inner) || meets_in_banks(middle));
    return {worthwhile ? tiles : 0, block_threads,
            size_t(stage_bytes + stage_bytes / line_bytes * word)};
}

template <bool Spread>
auto kernel_of(int64_t unit) {
    return unit == 1   ? copy_tiles<uint8_t, Spread>
           : unit == 2 ? copy_tiles<uint16_t, Spread>
                       : copy_tiles<uint32_t, Spread>;
}

} // namespace

oar_status copy_staged(const oar_call *call, oar_copy_plan plan, bool *done) {
    oar_copy_split_item(&plan,
                        unit_dividing(placement_bits(plan) | uint64_t(plan.item) | uint64_t(word)));
    if (plan.rank == 0 || plan.axes[0].to != plan.item || !oar_route(call, "copy.stage", true))
        return OAR_OK;
    staged_copy copy;
    copy.target = plan.target;
    copy.bounds = oar_copy_source_bounds(&plan);
    // Smaller tiles where large ones would leave processors idle, or hold too many gaps.
    const int64_t share = oar_copy_items(&plan) * plan.item / (4 * gpu::limits(call).processors);
    for (int64_t bytes = most_tile_bytes; bytes >= least_tile_bytes; bytes /= 2) {
        const gpu::grid grid = bytes > share && bytes > 2 * least_tile_bytes
                                   ? gpu::grid{}
                                   : describe(call, plan, bytes, copy);
        if (grid.blocks == 0)
            continue;
        *done = true;
        return gpu::launch(call,
                           copy.spread ? kernel_of<true>(plan.item) : kernel_of<false>(plan.item),
                           grid, copy);
    }
    return OAR_OK;
}

} // namespace movement
