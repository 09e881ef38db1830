// unique and unique_consecutive on a GPU. The rank engine sorts elements, and merging sorts slices.
#include "engines/compact/gpu/compact.cuh"

#include "engines/rank/gpu/engine.cuh"
#include "gpu/arena.cuh"
#include "ops/selection/unique/table.cuh"
#include "math/key.h"

namespace {

constexpr int block_threads = 256, merged_by_thread = 4;

// Dense elements of any width. These kernels wait for scattered reads, not for this switch.
struct elements {
    const void *data;
    int size;

    __device__ uint64_t operator[](int64_t i) const {
        return size == 4   ? __ldg(static_cast<const uint32_t *>(data) + i)
               : size == 8 ? __ldg(static_cast<const uint64_t *>(data) + i)
               : size == 2 ? __ldg(static_cast<const uint16_t *>(data) + i)
                           : __ldg(static_cast<const uint8_t *>(data) + i);
    }

    __device__ void store(void *to, int64_t i, uint64_t bits) const {
        if (size == 4)
            static_cast<uint32_t *>(to)[i] = uint32_t(bits);
        else if (size == 8)
            static_cast<uint64_t *>(to)[i] = bits;
        else if (size == 2)
            static_cast<uint16_t *>(to)[i] = uint16_t(bits);
        else
            static_cast<uint8_t *>(to)[i] = uint8_t(bits);
    }
};

struct slices {
    elements x;
    oar_dtype dtype;
    int64_t count, width;

    __device__ uint64_t key(int64_t i) const {
        return x.size == 8 ? oar_key64(x[i], dtype) : oar_key32(uint32_t(x[i]), dtype);
    }

    // Negative if slice `a` comes first, and 0 for a tie.
    __device__ int compare(int64_t a, int64_t b) const {
#pragma unroll 1
        for (int64_t i = 0; i < width; i++) {
            const uint64_t left = key(a * width + i), right = key(b * width + i);
            if (left != right)
                return left < right ? -1 : 1;
        }
        return 0;
    }
};

// Merges neighbouring sorted runs of `run` slices. Without `from`, slices are as they were given.
__global__ void __launch_bounds__(block_threads)
    merge_slices(const slices s, const int64_t run, const int64_t *from, int64_t *to) {
    const int64_t share = min(2 * run, int64_t(merged_by_thread));
    const auto item = [&](int64_t position) { return from ? from[position] : position; };
    for (int64_t at = gpu::grid_thread() * share; at < s.count; at += gpu::grid_threads() * share) {
        const int64_t begin = at & -(2 * run), middle = min(begin + run, s.count);
        const int64_t end = min(middle + run, s.count);
        // Of the slices that go before `at`, those up to `left` come from the first run.
        int64_t left = max(begin, at - (end - middle));
        for (int64_t most = min(at, middle); left < most;) {
            const int64_t probe = (left + most) / 2;
            if (s.compare(item(probe), item(middle + at - probe - 1)) <= 0)
                left = probe + 1;
            else
                most = probe;
        }
        for (int64_t out = at, right = middle + at - left; out < min(at + share, end); out++) {
            const bool first =
                right == end || (left < middle && s.compare(item(left), item(right)) <= 0);
            to[out] = item(first ? left++ : right++);
        }
    }
}

__global__ void __launch_bounds__(block_threads)
    mark_slices(const slices s, const int64_t *order, uint8_t *heads) {
    for (int64_t at = gpu::grid_thread(); at < s.count; at += gpu::grid_threads())
        heads[at] = at == 0 || s.compare(order ? order[at - 1] : at - 1, order ? order[at] : at);
}

// The first of a run.
struct head {
    int64_t position, item;
    uint64_t bits;
};

struct run_writer {
    static constexpr bool numbers = true;
    static constexpr int batch = 4;
    oar_grouping g;
    elements x;           // elements in order, or slices as they were given
    const int64_t *order; // the item at each position, or NULL if that is the position
    int64_t *starts;      // of each run, if finish_runs needs them
    int64_t numbered;
    gpu::divisor<uint32_t> cells;

    __device__ int64_t item(int64_t position) const {
        return order ? __ldg(order + position) : position;
    }
    __device__ void number(int64_t place, int64_t row) const {
        oar_store_integer(g.inverse, g.wide, place, row);
    }
    __device__ head fetch(int, int64_t position) const {
        return {position, g.index ? item(position) : 0, g.width == 1 ? x[position] : 0};
    }
    __device__ void write(int64_t row, const head &first) const {
        if (g.width == 1)
            x.store(g.values, row, first.bits);
        if (g.index)
            oar_store_integer(g.index, g.wide, row, first.item);
        if (starts)
            starts[row] = first.position;
    }
    __device__ void pad(int64_t row) const {
        if (g.width == 1)
            x.store(g.values, row, 0);
        if (g.index)
            oar_store_integer(g.index, g.wide, row, -1);
    }
};

// Writes what needs the start of the next run, or more than one thread: counts and slices.
__global__ void __launch_bounds__(block_threads)
    finish_runs(const __grid_constant__ run_writer w, const int64_t padding_end) {
    const oar_grouping &g = w.g;
    const int64_t count = *g.count, rows = max(count, padding_end);
    for (int64_t row = gpu::grid_thread(); g.counts && row < rows; row += gpu::grid_threads()) {
        const int64_t end = row + 1 < count ? w.starts[row + 1] : g.items;
        oar_store_integer(g.counts, g.wide, row, row < count ? end - w.starts[row] : 0);
    }
    for (int64_t at = gpu::grid_thread(); g.width > 1 && at < rows * g.width;
         at += gpu::grid_threads()) {
        const int64_t row = at / g.width, column = at - row * g.width;
        w.x.store(g.values, at, row < count ? w.x[w.item(w.starts[row]) * g.width + column] : 0);
    }
}

// `orders` has two buffers if the slices are to be sorted.
oar_status group_slices(const oar_call *call, run_writer &w, int64_t *const (&orders)[2],
                        uint8_t *heads) {
    const slices s = {w.x, w.g.x->dtype, w.g.items, w.g.width};
    for (int64_t run = 1; w.g.sorts && run < s.count; run *= 2) {
        int64_t *merged = orders[w.order == orders[0]];
        const int64_t blocks = gpu::blocks_for(s.count, block_threads * merged_by_thread);
        OAR_TRY(gpu::launch(call, merge_slices, {blocks, block_threads}, s, run, w.order, merged));
        w.order = merged;
    }
    return gpu::launch(call, mark_slices, {gpu::blocks_for(s.count, block_threads), block_threads},
                       s, w.order, heads);
}

oar_status run(const oar_call *call, const oar_grouping &g) {
    if (g.items == 0)
        return gpu::fill_bytes(call, g.count, 0, sizeof *g.count);
    oar_tensor line;
    OAR_TRY(oar_line_up_items(call, gpu::relayout, &g, &line));
    const int size = oar_dtype_size(line.dtype);
    if (g.sorts && g.width == 1 && size == 1 && !g.index && oar_route(call, "unique.table", true))
        return gpu::unique_bytes(call, g, line);
    run_writer w = {g,       {line.data, size},       nullptr,
                    nullptr, g.inverse ? g.items : 0, gpu::divisor<uint32_t>(1)};
    const bool sliced = g.width != 1, finishes = g.counts || sliced;
    int64_t *orders[2] = {};
    uint8_t *listed = nullptr; // heads of slices, or sorted elements
    const auto lay_out = [&](gpu::arena &a) {
        if (finishes)
            a.take(w.starts, g.items);
        if (g.sorts && (sliced || g.index || g.inverse))
            a.take(orders[0], g.items);
        if (g.sorts && sliced)
            a.take(orders[1], g.items);
        if (g.sorts || sliced)
            a.take(listed, g.items * (sliced ? 1 : size));
    };
    if (finishes || g.sorts)
        OAR_TRY(gpu::arena::divide(call, lay_out));
    if (sliced) {
        OAR_TRY(group_slices(call, w, orders, listed));
    } else if (g.sorts) {
        OAR_TRY(gpu::rank::rank_dense(call, line.data, line.dtype, 1, g.items, g.items, false,
                                      listed, orders[0]));
        w.x.data = listed;
        w.order = orders[0];
    }
    if (listed)
        line = oar_vector_view(call, listed, sliced ? OAR_BOOL : line.dtype, g.items);
    OAR_TRY(gpu::compact::run(call, {&line, g.items, g.count, !sliced}, w));
    const int64_t blocks =
        oar_min_i64(oar_ceil_div(g.items * oar_max_i64(g.width, 1), block_threads),
                    8 * gpu::limits(call).processors);
    return gpu::launch(call, finish_runs, {finishes ? blocks : 0, block_threads}, w,
                       oar_padding_end(call, g.items));
}

oar_status run_unique(const oar_call *call) { return run(call, oar_unique_grouping(call)); }

oar_status run_unique_consecutive(const oar_call *call) {
    return run(call, oar_unique_consecutive_grouping(call));
}

bool can_sort(int32_t, const oar_arg *list) {
    const oar_tensor *x = reinterpret_cast<const oar_unique_args *>(list)->x.tensor;
    const int64_t count = oar_tensor_count(x);
    const oar_tensor line = oar_tensor_view(nullptr, x->dtype, 1, &count);
    return gpu::rank::can_rank(&line, 0);
}

} // namespace

OAR_GPU_KERNELS(unique) = {
    {"unique", "unique_gpu", run_unique, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_unique_args, x), 0,
     can_sort},
    {},
};

OAR_GPU_KERNELS(unique_consecutive) = {
    {"unique_consecutive", "unique_consecutive_gpu", run_unique_consecutive, OAR_DTYPES_ORDERED,
     OAR_STRIDED(oar_unique_consecutive_args, x)},
    {},
};
