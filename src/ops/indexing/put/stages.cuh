// Takes the whole output as one tile, with slots in device memory and a launch for each step. Sums
// of floats do not come here.
#pragma once

#include "tile.cuh"

namespace put {

constexpr int crowded_bytes = 32768;

template <typename Rule, typename Index>
using whole_tile = tile<Rule, Index, 4>;

enum class stage { clear_touched, close, close_touched };

template <typename Rule, typename Index>
__global__ void __launch_bounds__(block_threads)
    put_in_stages(oar_put p, whole_tile<Rule, Index> t, stage now, gpu::index_guard guard) {
    if (!guard.passes())
        return;
    t.origin = {};
    const Index step = block_threads, first = Index(blockIdx.x) * (t.batch * step) + threadIdx.x;
    Index own[t.batch];
    t.choose(p, guard, now != stage::close, first, step, own);
    if (now == stage::clear_touched)
        t.each(own, {}, [&](Index at, auto zero) { t.rule.slots[at] = zero; });
    else
        t.close(p, own, p.arr == p.out);
}

template <typename Rule, typename Index>
__global__ void __launch_bounds__(block_threads)
    combine_updates(oar_put p, whole_tile<Rule, Index> t, gpu::index_guard guard) {
    if (!guard.passes())
        return;
    t.origin = {};
    const Index step = block_threads;
    t.template combine<false>(p, guard, Index(blockIdx.x) * (t.batch * step) + threadIdx.x, step);
}

// Many updates would queue for few slots, so each block first combines its own in shared memory.
template <typename Rule, typename Index>
__global__ void __launch_bounds__(most_threads)
    combine_crowded(oar_put p, whole_tile<Rule, Index> t, gpu::index_guard guard) {
    if (!guard.passes())
        return;
    const Rule common = t.rule;
    t.origin = {};
    t.rule = cleared_shared_slots<Rule>(uint32_t(t.elements.count));
    __syncthreads();
    const auto step = Index(gpu::grid_threads());
    for (auto i = Index(gpu::grid_thread()); i < t.updates.count; i += step * t.batch)
        t.template combine<true>(p, guard, i, step);
    __syncthreads();
    for (Index i = threadIdx.x; i < t.elements.count; i += blockDim.x)
        if (t.rule.read(i) != 0)
            common.template combine<false>(i, t.rule.read(i));
}

template <typename T>
__global__ void copy_guarded(const T *from, T *to, int64_t count, gpu::index_guard guard) {
    if (!guard.passes())
        return;
#pragma unroll 4
    for (int64_t i = gpu::grid_thread(); i < count; i += gpu::grid_threads())
        to[i] = from[i];
}

// A bad index stops the copy to an output that the caller gave.
template <typename T>
oar_status copy_elements(const oar_call *call, const oar_put &p, const gpu::index_guard &guard) {
    const int64_t elements = p.outer * p.length * p.inner;
    if (p.arr == p.out)
        return OAR_OK;
    if (!call->created)
        return gpu::launch(
            call, copy_guarded<T>, {gpu::blocks_for(elements, 4 * block_threads), block_threads},
            reinterpret_cast<const T *>(p.arr), reinterpret_cast<T *>(p.out), elements, guard);
    oar_tensor from = oar_tensor_view(p.arr, p.dtype, 1, &elements), to = from;
    to.data = p.out;
    return gpu::relayout(call, &from, &to);
}

template <typename Rule, typename Index>
struct staged_put {
    using Slot = typename Rule::slot;
    using whole = whole_tile<Rule, Index>;
    const oar_call *call;
    gpu::index_guard guard;
    Slot *slots;

    whole tile_of(const oar_put &p, bool slot_per_row = false) const {
        return {{p.outer, p.length, p.inner},
                {p.outer, p.count, p.inner},
                gpu::divisor<Index>(p.index_run),
                {},
                {slots},
                slot_per_row};
    }

    static gpu::grid grid_for(Index count) {
        return {oar_ceil_div(int64_t(count), whole::batch * block_threads), block_threads};
    }

    oar_status launch(const oar_put &p, stage now, bool slot_per_row = false) const {
        const whole t = tile_of(p, slot_per_row);
        const bool all = now == stage::close;
        return gpu::launch(call, put_in_stages<Rule, Index>,
                           grid_for(all ? t.elements.count : t.updates.count), p, t, now, guard);
    }

    oar_status combine(const oar_put &p) const {
        const whole t = tile_of(p);
        const int64_t elements = p.outer * p.length * p.inner,
                      updates = p.outer * p.count * p.inner;
        const int64_t bytes = oar_round_up(elements, 4) * Rule::slot_bytes;
        if (bytes <= crowded_bytes && oar_route(call, "put.crowded", updates >= 16 * elements)) {
            const int64_t blocks = oar_min_i64(oar_ceil_div(updates, 4 * elements + most_threads),
                                               gpu::limits(call).processors);
            return gpu::launch(call, combine_crowded<Rule, Index>,
                               {blocks, most_threads, size_t(bytes)}, p, t, guard);
        }
        return gpu::launch(call, combine_updates<Rule, Index>, grid_for(t.updates.count), p, t,
                           guard);
    }

    oar_status run(const oar_put &p) {
        const int64_t elements = p.outer * p.length * p.inner,
                      updates = p.outer * p.count * p.inner;
        OAR_TRY(gpu::guard_given_output(call, p.indices, (elements + updates) / 1024 + 1, &guard));
        // The steps that write no element see a row with one index as one element.
        oar_put lines = p;
        if (!reads_values<Rule> && p.index_strides.inner == 0)
            lines.inner = 1;
        if constexpr (sums_in_place<Rule>) {
            slots = reinterpret_cast<Slot *>(p.out);
            OAR_TRY(copy_elements<typename Rule::type>(call, p, guard));
            return combine(p);
        }
        const bool sparse =
            lines.inner == p.inner && closes_touched<Rule>(p) &&
            oar_route(call, "put.touched", elements > (Rule::adds ? 16 : 40) * updates + (1 << 20));
        const int64_t slot_count = p.outer * p.length * lines.inner;
        OAR_WORKSPACE(call, slots, slot_count);
        if (sparse) {
            OAR_TRY(copy_elements<typename Rule::type>(call, p, guard));
            OAR_TRY(launch(p, stage::clear_touched));
        } else {
            OAR_TRY(gpu::fill_bytes(call, slots, 0, size_t(slot_count) * sizeof(Slot)));
        }
        OAR_TRY(combine(lines));
        return launch(p, sparse ? stage::close_touched : stage::close, lines.inner != p.inner);
    }
};

} // namespace put
