// The reduce engine on a GPU. A group of threads scans a row, or a block a tile of columns. Where
// those are too few to fill the device, the axis is cut into parts that the last block merges.
//
// The kernels are templates on a reducer, which is a class of static members:
//
//     element, dtypes   the bits that it reads, and the dtypes that they may have
//     state, total      what stands for the elements of a part, and for those of any parts
//     rounds            whether the order of joins changes the result
//     start(plan)       the state of no elements
//     take<dtype>(plan, state, pack, count, position, step)
//                       adds the first `count` of a pack, which lie `step` apart along the axis; a
//                       thread's positions rise
//     join(plan, a, b)  adds one state to another, or one total
//     total_of(state, position of the part)
//     put(plan, output, total)
#pragma once

#include "engines/map/gpu/operands.cuh"
#include "gpu/arrival.cuh"
#include "gpu/key.cuh"
#include "engines/reduce/fold.h"

namespace gpu::reduce {

constexpr int block_threads = 256, most_threads = 1024;
constexpr int unrolled = 4; // loads of 16 bytes that a thread has in flight

// A pass, and how its kernel's threads share it.
struct plan : oar_reduce_pass {
    oar_fold fold; // for the reducers of folds
    int out_size;  // of a result, in bytes
    int64_t outputs, part_length;
    int group_bits;     // threads of a block: that share a row, or that lie across columns
    void *totals;       // [output][part], or NULL with one part
    uint32_t *arrivals; // of the parts, for each blockIdx.x

    __device__ int64_t part_start() const { return blockIdx.y * part_length; }
    __device__ int part_count() const {
        return int(oar_min_i64(part_length, length - part_start()));
    }

    // The start of the block's part of a line.
    template <typename Element>
    __device__ const Element *line(int64_t output) const {
        const int64_t o = outer > 1 ? int64_t(uint64_t(output) / uint64_t(inner)) : 0;
        return reinterpret_cast<const Element *>(x) + o * outer_stride +
               (output - o * inner) * inner_stride + part_start() * stride;
    }
};

// A state moves between threads in words of this type.
template <typename State>
using word_of = std::conditional_t<alignof(State) >= 8, uint64_t, uint32_t>;

// Builds a state from `read(i)` for each of its words.
template <typename State, typename Read>
__device__ __forceinline__ State by_words(const Read &read) {
    constexpr int count = sizeof(State) / sizeof(word_of<State>);
    word_of<State> words[count];
#pragma unroll
    for (int i = 0; i < count; i++)
        words[i] = read(i);
    State state;
    map::copy_bits(state, words);
    return state;
}

// Among aligned groups of `lanes` lanes.
template <typename R, typename State>
__device__ void join_lanes(const plan &p, State &own, int lanes) {
#pragma unroll 1
    for (int bit = lanes / 2; bit > 0; bit /= 2) {
        word_of<State> words[sizeof(State) / sizeof(word_of<State>)];
        map::copy_bits(words, own);
        R::join(p, own, by_words<State>([&](int i) { return port::shuffle_xor(words[i], bit); }));
    }
}

// Among aligned groups of `group` threads, the first of which gets the result.
template <typename R, typename State>
__device__ void join_group(const plan &p, State &own, const State &nothing, int group) {
    join_lanes<R>(p, own, min(group, warp_width));
    if (group <= warp_width)
        return;
    __shared__ State of_warp[most_threads / warp_width];
    if (lane() == 0)
        of_warp[warp()] = own;
    __syncthreads();
    if ((int(threadIdx.x) & (group - 1)) >= warp_width)
        return;
    own = nothing;
#pragma unroll 1
    for (int w = lane(); w < group / warp_width; w += warp_width)
        R::join(p, own, of_warp[warp() + w]);
    join_lanes<R>(p, own, min(group / warp_width, warp_width));
}

template <typename R>
__device__ void put_part(const plan &p, int64_t output, const typename R::state &state) {
    const typename R::total total = R::total_of(state, p.part_start());
    if (p.totals)
        static_cast<typename R::total *>(p.totals)[output * gridDim.y + blockIdx.y] = total;
    else
        R::put(p, output, total);
}

// Every thread calls this once the block has put its `each` outputs, a power of two.
template <typename R>
__device__ void merge_parts(const plan &p, int each) {
    using total = typename R::total;
    const int parts = int(gridDim.y);
    if (parts == 1 || !arrives_last(p.arrivals + blockIdx.x, parts))
        return;
    const int group = min(max(int(blockDim.x) / each, 1), ceil_power(parts));
    const int member = int(threadIdx.x) & (group - 1), groups = int(blockDim.x) / group;
    const total nothing = R::total_of(R::start(p), 0);
#pragma unroll 1
    for (int done = 0; done < each; done += groups) {
        const int own = done + int(threadIdx.x) / group;
        const int64_t output = int64_t(blockIdx.x) * each + own;
        const bool exists = own < each && output < p.outputs;
        total all = nothing;
#pragma unroll 1
        for (int part = member; part < (exists ? parts : 0); part += unrolled * group) {
            total loaded[unrolled];
#pragma unroll
            for (int u = 0; u < unrolled; u++) {
                const auto *words = reinterpret_cast<const word_of<total> *>(
                    static_cast<const total *>(p.totals) + output * parts +
                    min(part + u * group, parts - 1));
                loaded[u] = by_words<total>([&](int i) { return __ldcg(words + i); });
            }
#pragma unroll
            for (int u = 0; u < unrolled; u++)
                if (part + u * group < parts)
                    R::join(p, all, loaded[u]);
        }
        join_group<R>(p, all, nothing, group);
        if (member == 0 && exists)
            R::put(p, output, all);
    }
}

// Calls `step(at)` for `at` from `first` to `end` by `by`, to add to a thread's `states`. A reducer
// that rounds starts afresh after every `Run` steps, and the runs are joined pairwise, as the
// carries of a binary counter. Few threads have a second run, and only they touch local memory.
template <typename R, int Run, int Width, typename Step>
__device__ __forceinline__ void in_runs(const plan &p, typename R::state (&states)[Width],
                                        int first, int end, int by, const Step &step) {
    // The top level takes all that overflows it, which needs tens of gigabytes of input.
    constexpr int levels = R::rounds ? 12 : 1;
    typename R::state waiting[levels][Width];
    uint32_t steps = 0, held = 0; // bit i for a state that waits at level i
#pragma unroll 1
    for (int at = first; at < end; at += by) {
        step(at);
        const bool is_last = at + by >= end;
        if (!R::rounds || (is_last ? held == 0 : ++steps % Run != 0))
            continue;
        const int free_level = min(__ffs(int(~held)) - 1, levels - 1);
#pragma unroll 1
        for (uint32_t due = is_last ? held : held & ((2U << free_level) - 1); due != 0;
             due &= due - 1) {
#pragma unroll
            for (int i = 0; i < Width; i++)
                R::join(p, states[i], waiting[__ffs(int(due)) - 1][i]);
        }
        if (is_last)
            return;
        held = (held >> free_level | 1) << free_level;
#pragma unroll
        for (int i = 0; i < Width; i++)
            waiting[free_level][i] = states[i], states[i] = R::start(p);
    }
}

constexpr int run_takes = 64; // which a state adds one after another

// A thread's share of a contiguous row, which `group` threads scan.
template <typename R, oar_dtype Dtype>
__device__ __forceinline__ void scan_packs(const plan &p, const typename R::element *row,
                                           int member, int group, typename R::state (&state)[1]) {
    using element = typename R::element;
    constexpr int width = 16 / sizeof(element);
    const int count = p.part_count();
    const int head = min(count, int(-reinterpret_cast<uintptr_t>(row) % 16 / sizeof(element)));
    const int packs = (count - head) / width;
    const auto *body = reinterpret_cast<const map::words<16> *>(row + head);
#pragma unroll 1
    for (int i = member; i < head; i += group)
        R::template take<Dtype>(p, state[0], pack<element, 1>{{row[i]}}, 1, i, 1);
    in_runs<R, run_takes / unrolled>(p, state, member, packs, unrolled * group, [&](int first) {
        map::words<16> loaded[unrolled] = {};
#pragma unroll
        for (int u = 0; u < unrolled; u++)
            if (first + u * group < packs)
                loaded[u] = body[first + u * group];
#pragma unroll
        for (int u = 0; u < unrolled; u++) {
            pack<element, width> elements;
            map::copy_bits(elements, loaded[u]);
            if (first + u * group < packs)
                R::template take<Dtype>(p, state[0], elements, width,
                                        head + (first + u * group) * width, 1);
        }
    });
#pragma unroll 1
    for (int i = head + packs * width + member; i < count; i += group)
        R::template take<Dtype>(p, state[0], pack<element, 1>{{row[i]}}, 1, i, 1);
}

// A thread's share of `Width` neighbouring lines of any stride: every `depth`th element, for a
// power of two.
template <typename R, oar_dtype Dtype, int Width>
__device__ __forceinline__ void scan_lines(const plan &p, const typename R::element *line,
                                           int first, int depth,
                                           typename R::state (&states)[Width]) {
    using element = typename R::element;
    using bits = std::conditional_t<Width == 1, element, map::words<sizeof(element) * Width>>;
    constexpr int rows = sizeof(bits) >= 16 ? unrolled : 2 * unrolled;
    const int count = p.part_count();
    in_runs<R, run_takes / rows>(p, states, first, count, rows * depth, [&](int row) {
        bits loaded[rows] = {};
        const element *from = line + row * p.stride;
#pragma unroll
        for (int u = 0; u < rows; u++, from += depth * p.stride)
            if (row + u * depth < count)
                loaded[u] = *reinterpret_cast<const bits *>(from);
        const int present = min(((count - row - 1) >> (__ffs(depth) - 1)) + 1, rows);
        element across[rows][Width];
        map::copy_bits(across, loaded);
#pragma unroll
        for (int i = 0; i < Width; i++) {
            pack<element, rows> down;
#pragma unroll
            for (int u = 0; u < rows; u++)
                down.items[u] = across[u][i];
            R::template take<Dtype>(p, states[i], down, present, row, depth);
        }
    });
}

template <typename R, bool Contiguous>
__global__ void __launch_bounds__(most_threads) scan_rows(plan p) {
    const int group = 1 << p.group_bits, member = int(threadIdx.x) & (group - 1);
    const int64_t output = grid_thread() >> p.group_bits;
    typename R::state state[1] = {R::start(p)};
    if (output < p.outputs) {
        const auto *row = p.line<typename R::element>(output);
        map::with_dtype<R::dtypes>(p.dtype, [&](auto dtype) {
            if constexpr (Contiguous)
                scan_packs<R, decltype(dtype)::value>(p, row, member, group, state);
            else
                scan_lines<R, decltype(dtype)::value>(p, row, member, group, state);
        });
    }
    join_group<R>(p, state[0], R::start(p), group);
    if (member == 0 && output < p.outputs)
        put_part<R>(p, output, state[0]);
    merge_parts<R>(p, int(blockDim.x) >> p.group_bits);
}

// Each thread has `Width` neighbouring columns, and every `depth`th row. Left to aim for two blocks
// on a multiprocessor, the compiler would spare too few registers for the loads in flight.
template <typename R, int Width>
__global__ void __launch_bounds__(most_threads, 1) scan_columns(plan p) {
    using state = typename R::state;
    const int across = 1 << p.group_bits, depth = int(blockDim.x) >> p.group_bits;
    const int first_row = int(threadIdx.x) >> p.group_bits;
    const int64_t output = (int64_t(blockIdx.x) * across + (threadIdx.x & (across - 1))) * Width;
    state states[Width];
#pragma unroll
    for (int i = 0; i < Width; i++)
        states[i] = R::start(p);
    if (output < p.outputs)
        map::with_dtype<R::dtypes>(p.dtype, [&](auto dtype) {
            scan_lines<R, decltype(dtype)::value>(p, p.line<typename R::element>(output), first_row,
                                                  depth, states);
        });
    state *own = static_cast<state *>(port::dynamic_shared()) + threadIdx.x; // [Width][thread]
    for (int half = depth / 2; half > 0; half /= 2) {
#pragma unroll
        for (int i = 0; i < Width; i++)
            if (first_row >= half && first_row < 2 * half)
                own[i * blockDim.x] = states[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Width; i++)
            if (first_row < half)
                R::join(p, states[i], own[i * blockDim.x + half * across]);
    }
#pragma unroll
    for (int i = 0; i < Width; i++)
        if (first_row == 0 && output < p.outputs)
            put_part<R>(p, output + i, states[i]);
    merge_parts<R>(p, across * Width);
}

// One line of a few elements is too little for a thread to have in flight, so each takes several.
constexpr int longest_short_line = 4, short_lines = 4;

template <typename R>
__global__ void __launch_bounds__(block_threads) scan_short_lines(plan p) {
    using element = typename R::element;
    const int64_t first = int64_t(blockIdx.x) * (short_lines * block_threads) + threadIdx.x;
    const int length = int(p.length);
    pack<element, longest_short_line> loaded[short_lines] = {};
#pragma unroll
    for (int l = 0; l < short_lines; l++) {
        const element *line = p.line<element>(min(first + l * block_threads, p.outputs - 1));
#pragma unroll
        for (int i = 0; i < longest_short_line; i++)
            if (i < length)
                loaded[l].items[i] = line[i * p.stride];
    }
#pragma unroll
    for (int l = 0; l < short_lines; l++) {
        typename R::state state = R::start(p);
        map::with_dtype<R::dtypes>(p.dtype, [&](auto dtype) {
            R::template take<decltype(dtype)::value>(p, state, loaded[l], length, 0, 1);
        });
        if (first + l * block_threads < p.outputs)
            R::put(p, first + l * block_threads, R::total_of(state, 0));
    }
}

// A reducer's kernels. The first two serve any pass, and are all that passes over states have.
struct kernels {
    using kernel = void (*)(plan);
    int state_size, total_size;
    kernel loose_rows, loose_columns;
    kernel contiguous_rows, packed_columns, short_lines;
    int packed_width; // the columns that a thread loads at once
};

template <typename R>
kernels loose_kernels_of() {
    return {sizeof(typename R::state), sizeof(typename R::total), scan_rows<R, false>,
            scan_columns<R, 1>};
}

template <typename R>
kernels kernels_of() {
    constexpr int size = sizeof(typename R::element);
    constexpr int width = size == 8 ? 2 : size == 2 && sizeof(typename R::state) == 4 ? 8 : 4;
    kernels all = loose_kernels_of<R>();
    all.contiguous_rows = scan_rows<R, true>;
    all.packed_columns = scan_columns<R, width>;
    all.packed_width = width;
    all.short_lines = scan_short_lines<R>;
    return all;
}

// `of_states` is NULL for a reducer whose result is a position, as that takes one pass.
oar_status run(const oar_call *call, const oar_reduction &reduction, const kernels &of_elements,
               const kernels *of_states, const oar_fold &fold = {});

oar_fold_fn run_fold;

// argmax and argmin, along one axis or all.
oar_status find_extreme(const oar_call *call, const oar_reduction &reduction);

} // namespace gpu::reduce
