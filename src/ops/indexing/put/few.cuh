// Assigns, or combines floats, along lines that have only a few updates each. A block copies a
// stretch of the output. The first update of each element in it then looks through its line for the
// later ones.
#pragma once

#include "reducer.cuh"
#include "tile.cuh"

namespace put {

// A block has some whole lines, or one cut of a line. Each thread has at most one of their updates.
struct few_job {
    gpu::divisor<uint32_t> cuts, count; // of a line
    uint32_t lines, along;              // of a block
};

// Stands in for a reducer where values are assigned.
template <typename Bits>
struct replacer {
    using stored = Bits;

    static __device__ Bits widened(Bits x) { return x; }
    static __device__ Bits narrowed(Bits x) { return x; }
    __device__ Bits operator()(Bits, Bits later) const { return later; }
};

template <typename Combiner>
__global__ void __launch_bounds__(block_threads)
    combine_few(oar_put p, few_job job, Combiner combine, gpu::index_guard guard) {
    using stored = typename Combiner::stored;
    __shared__ uint32_t targets[block_threads];
    __shared__ stored values[block_threads];
    if (!guard.passes())
        return;
    const uint32_t length = uint32_t(p.length), stack = job.cuts.quotient(blockIdx.x);
    const uint32_t first = stack * job.lines, lines = min(job.lines, uint32_t(p.outer) - first);
    const uint32_t begin = (blockIdx.x - stack * job.cuts.value) * job.along,
                   along = min(job.along, length - begin);
    const uint32_t line = job.count.quotient(threadIdx.x), nth = job.count.remainder(threadIdx.x);
    const position<uint32_t> at = {first + min(line, lines - 1), nth, 0};
    const stored value = value_at<stored>(p, at.offset(p.value_strides));
    uint32_t target[1];
    guard.load({at.offset(p.index_strides)}, target);

    const stored *arr = reinterpret_cast<const stored *>(p.arr) + (first * length + begin);
    stored *out = reinterpret_cast<stored *>(p.out) + (first * length + begin);
    if (gpu::skew_of(arr) != gpu::skew_of(out))
        for (uint32_t i = threadIdx.x; i < lines * along; i += block_threads)
            out[i] = arr[i];
    else if (arr != out)
        gpu::copy_stretch(arr, out, lines * along);
    targets[threadIdx.x] = target[0], values[threadIdx.x] = value;
    __syncthreads();
    if (line >= lines || target[0] - begin >= along)
        return;
    const uint32_t place = line * length + target[0] - begin;
    bool is_first = true;
    for (uint32_t i = threadIdx.x - nth; i < threadIdx.x; i++)
        is_first &= targets[i] != target[0];
    if (!is_first)
        return;
    auto result = combine(combine.widened(arr[place]), combine.widened(value));
    for (uint32_t i = threadIdx.x + 1; i < threadIdx.x - nth + job.count.value; i++)
        if (targets[i] == target[0])
            result = combine(result, combine.widened(values[i]));
    out[place] = combine.narrowed(result);
}

// For a problem that fits 32 bits, with no inner axis and at most `block_threads` updates a line.
template <typename Combiner>
oar_status launch_few(const oar_call *call, const oar_put &p, Combiner combine) {
    const int64_t usual =
        4 * block_threads * int64_t(sizeof(piece)) / p.size; // one round of a copy
    const int64_t along = oar_min_i64(p.length, usual), cuts = oar_ceil_div(p.length, along);
    const int64_t lines = oar_min_i64(block_threads / p.count, usual / along),
                  blocks = oar_ceil_div(p.outer, lines) * cuts;
    const few_job job = {gpu::divisor<uint32_t>(cuts), gpu::divisor<uint32_t>(p.count),
                         uint32_t(lines), uint32_t(along)};
    gpu::index_guard guard;
    OAR_TRY(gpu::guard_given_output(call, p.indices, blocks, &guard));
    return gpu::launch(call, combine_few<Combiner>, {blocks, block_threads}, p, job, combine,
                       guard);
}

} // namespace put
