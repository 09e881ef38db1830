// Combines values in the order of their updates. A line's updates are sorted by target, and the
// thread at the start of each run of equal targets adds it up for one column. Whole groups of a
// long run are summed beforehand, level by level, so that no thread has much to add.
#pragma once

#include "engines/rank/gpu/engine.cuh"
#include "reducer.cuh"
#include "stages.cuh"

namespace put {

constexpr int group_bits = 5, most_top_groups = 256;

// A line is the `index_run` columns of one outer position that share their indices.
struct sorted_lines {
    int64_t count, per_outer;
    int levels, target_bytes;
    void *targets;  // [line][update]; the axis's length for a bad index
    int64_t *order; // the updates' positions along the axis
    void *groups;   // [line][2 * groups of level 1][column]; a level of n groups starts at n

    __device__ int64_t target(int64_t at) const {
        return target_bytes == 2
                   ? static_cast<const uint16_t *>(targets)[at]
                   : oar_load_index(targets, target_bytes == 4 ? OAR_I32 : OAR_I64, at);
    }
};

template <typename Target>
__global__ void list_targets(oar_put p, sorted_lines lines, Target *targets,
                             gpu::index_guard guard) {
    for (int64_t i = gpu::grid_thread(); i < lines.count * p.count; i += gpu::grid_threads()) {
        const int64_t line = i / p.count, outer = line / lines.per_outer;
        const position<uint64_t> at = {uint64_t(outer), uint64_t(i - line * p.count),
                                       uint64_t(line - outer * lines.per_outer)};
        uint64_t target[1];
        guard.load({at.offset(p.index_strides)}, target);
        targets[i] = Target(min(target[0], uint64_t(p.length)));
    }
}

// One column of a line, which is `Width` elements wide.
template <typename T, int Width>
struct column {
    using combiner = reducer<T, Width>;
    using values = typename combiner::stored;
    using sums = typename combiner::lanes;
    const combiner &combine;
    const oar_put &p;
    const sorted_lines &lines;
    int64_t line, nth;
    int64_t outer = line / lines.per_outer,
            inner = (line - outer * lines.per_outer) * p.index_run + nth;

    __device__ sums &group(int level, int64_t n) const {
        const int64_t at = line * 2 * (p.count >> group_bits) + (p.count >> level * group_bits) + n;
        return static_cast<sums *>(lines.groups)[at * p.index_run + nth];
    }

    // Adds the groups [begin, end) of a level. Those of level 0 are single updates.
    __device__ void add(sums &sum, int level, int64_t begin, int64_t end) const {
        constexpr int batch = 4;
        const oar_put_strides &strides = p.value_strides;
        const int64_t *order = lines.order + line * p.count;
        const int64_t first = outer * strides.outer + inner * strides.inner;
        for (int64_t n = begin; n < end; n += batch) {
            sums terms[batch];
            const auto load = [&](auto term_at) {
#pragma unroll
                for (int i = 0; i < batch; i++)
                    terms[i] = term_at(min(n + i, end - 1));
            };
            if (level > 0)
                load([&](int64_t at) { return group(level, at); });
            else
                load([&](int64_t at) {
                    return combiner::widened(
                        value_at<values>(p, first + order[at] * strides.along));
                });
#pragma unroll
            for (int i = 0; i < batch; i++)
                if (n + i < end)
                    sum = combine(sum, terms[i]);
        }
    }

    __device__ void sum_group(int level, int64_t n) const {
        sums sum = combine.nothing();
        add(sum, level - 1, n << group_bits, (n + 1) << group_bits);
        group(level, n) = sum;
    }

    __device__ int64_t end_of_run(int64_t begin, int64_t target) const {
        const auto is_in = [&](int64_t n) {
            return n < p.count && lines.target(line * p.count + n) == target;
        };
        int64_t last = begin, step = 1;
        for (; is_in(last + step); step *= 2)
            last += step;
        while ((step /= 2) > 0)
            last += is_in(last + step) ? step : 0;
        return last + 1;
    }

    __device__ void add_run(int64_t begin, int64_t target) const {
        const int64_t place = (outer * p.length + target) * p.inner + inner;
        sums sum = combiner::widened(reinterpret_cast<const values *>(p.arr)[place]);
        const int64_t end = end_of_run(begin, target);
        for (int64_t n = begin; n < end;) {
            // Take the largest groups that fit, up to where larger ones could begin.
            int level = 0;
            int64_t larger = 1 << group_bits;
            for (; level < lines.levels && (n & (larger - 1)) == 0 && n + larger <= end; level++)
                larger <<= group_bits;
            const int64_t stop = level < lines.levels ? min(end, (n | (larger - 1)) + 1) : end;
            const int shift = level * group_bits;
            add(sum, level, n >> shift, stop >> shift);
            n = stop >> shift << shift;
        }
        reinterpret_cast<values *>(p.out)[place] = combiner::narrowed(sum);
    }
};

// Sums the groups of a level that have one target, or at level 0 adds the runs to the output.
template <typename T, int Width>
__global__ void __launch_bounds__(block_threads)
    add_sorted(const __grid_constant__ oar_put p, const __grid_constant__ sorted_lines lines,
               reducer<T, Width> combine, int level, gpu::index_guard guard) {
    if (!guard.passes())
        return;
    const int shift = level * group_bits;
    const int64_t groups = p.count >> shift;
    for (int64_t i = gpu::grid_thread(); i < lines.count * groups * p.index_run;
         i += gpu::grid_threads()) {
        const int64_t row = i / p.index_run, line = row / groups, n = row - line * groups;
        const int64_t first = line * p.count + (n << shift), target = lines.target(first);
        const bool is_wanted = level > 0 ? lines.target(first + (int64_t(1) << shift) - 1) == target
                                         : n == 0 || lines.target(first - 1) != target;
        if (!is_wanted || target == p.length)
            continue;
        const column<T, Width> own = {combine, p, lines, line, i - row * p.index_run};
        level > 0 ? own.sum_group(level, n) : own.add_run(n, target);
    }
}

template <typename Target>
oar_status sort_targets(const oar_call *call, const oar_put &p, oar_dtype dtype,
                        const gpu::index_guard &guard, sorted_lines &lines) {
    const int64_t count = lines.count * p.count;
    Target *unsorted;
    OAR_WORKSPACE(call, unsorted, 2 * oar_round_up(count, 8));
    OAR_WORKSPACE(call, lines.order, count);
    lines.targets = unsorted + oar_round_up(count, 8), lines.target_bytes = sizeof(Target);
    OAR_TRY(gpu::launch(call, list_targets<Target>,
                        {gpu::blocks_for(count, block_threads), block_threads}, p, lines, unsorted,
                        guard));
    return gpu::rank::rank_dense(call, unsorted, dtype, lines.count, p.count, p.count, false,
                                 lines.targets, lines.order);
}

// Makes each element `width` of them, if each index covers a row of such groups.
inline bool widen(oar_put &p, int64_t width) {
    oar_put_strides &values = p.value_strides;
    if (values.inner != 1 || (p.index_run | p.inner | values.along | values.outer) % width != 0 ||
        !gpu::aligned(sizeof(piece), p.arr, p.out, p.values))
        return false;
    p.index_run /= width, p.inner /= width, values.along /= width, values.outer /= width;
    return true;
}

template <typename T, int Width>
oar_status add_levels(const oar_call *call, const oar_put &p, const sorted_lines &lines,
                      const gpu::index_guard &guard) {
    const auto launch = [&](int level) {
        const int64_t threads = p.outer * (p.count >> level * group_bits) * p.inner;
        return gpu::launch(call, add_sorted<T, Width>,
                           {gpu::blocks_for(threads, block_threads), block_threads}, p, lines,
                           reducer<T, Width>(p), level, guard);
    };
    for (int level = 1; level <= lines.levels; level++)
        OAR_TRY(launch(level));
    return launch(0);
}

template <typename T>
oar_status launch_sorted(const oar_call *call, oar_put p) {
    sorted_lines lines = {p.outer * p.inner / p.index_run, p.inner / p.index_run};
    gpu::index_guard guard;
    OAR_TRY(gpu::guard_given_output(
        call, p.indices, p.outer * p.inner * (p.length + p.count) / block_threads + 1, &guard));
    OAR_TRY(copy_elements<T>(call, p, guard));
    OAR_TRY(p.length <= UINT16_MAX  ? sort_targets<uint16_t>(call, p, OAR_U16, guard, lines)
            : p.length <= INT32_MAX ? sort_targets<int32_t>(call, p, OAR_I32, guard, lines)
                                    : sort_targets<int64_t>(call, p, OAR_I64, guard, lines));
    while (p.count >> lines.levels * group_bits > most_top_groups)
        lines.levels++;
    if (lines.levels > 0) {
        gpu::wide<T> *groups;
        OAR_WORKSPACE(call, groups, p.outer * 2 * (p.count >> group_bits) * p.inner);
        lines.groups = groups;
    }
    if constexpr (!std::is_integral_v<T>)
        if (widen(p, 4))
            return add_levels<T, 4>(call, p, lines, guard);
    return add_levels<T, 1>(call, p, lines, guard);
}

} // namespace put
