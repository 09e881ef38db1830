// Assigns along lines that span many tiles, with no atomics in device memory. The elements of one
// outer position are cut into bins, and its updates into chunks. One launch sorts each chunk by
// bin. In the next, a block holds a bin in shared memory and collects its part of every chunk.
#pragma once

#include "tile.cuh"

#include OAR_PORT_CUB(block, block_scan)

#include "gpu/key.cuh"

namespace put {

constexpr int bin_threads = 512, most_bins = 2 * bin_threads - 1;

using bin_scan = port::cub::BlockScan<uint32_t, bin_threads>;

template <typename T>
struct binning {
    // A term is the value itself.
    struct carry {
        using type = T;
        using slot = T;
        static constexpr bool adds = true;
        static __device__ T term(T value, int) { return value; }
    };

    struct alignas(sizeof(T) < 8 ? 8 : 16) record {
        uint16_t element, number; // within the bin, and within the chunk
        T value;
    };

    static constexpr int batch = sizeof(T) < 8 ? 8 : 4, chunk = batch * bin_threads;
    using slab = tile<carry, uint32_t, batch>;

    gpu::divisor<uint32_t> chunks, bins; // of each outer position
    int bin_bits;
    record *records;  // [outer][chunk][number]
    uint16_t *starts; // [outer][chunk][bins + 1]: where each bin's records begin
};

template <typename T>
__global__ void __launch_bounds__(bin_threads, 2)
    sort_into_bins(oar_put p, typename binning<T>::slab t, binning<T> b, gpu::index_guard guard) {
    using record = typename binning<T>::record;
    constexpr int batch = binning<T>::batch, chunk = binning<T>::chunk;
    __shared__ record sorted[chunk];
    __shared__ uint32_t counts[2 * bin_threads];
    __shared__ bin_scan::TempStorage scan;
    if (!guard.passes())
        return;
    counts[threadIdx.x] = counts[bin_threads + threadIdx.x] = 0;
    t.origin = {b.chunks.quotient(blockIdx.x), 0, 0};
    uint32_t own[batch], ranks[batch] = {};
    T values[batch];
    t.aim(p, guard, b.chunks.remainder(blockIdx.x) * chunk + threadIdx.x, bin_threads, own, values);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < batch; i++)
        if (own[i] < t.elements.count)
            ranks[i] = atomicAdd(&counts[own[i] >> b.bin_bits], 1U);
    __syncthreads();
    uint32_t *pair = counts + 2 * threadIdx.x, before, total;
    const uint32_t even = pair[0];
    bin_scan(scan).ExclusiveSum(even + pair[1], before, total);
    pair[0] = before, pair[1] = before + even;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < batch; i++)
        if (own[i] < t.elements.count)
            sorted[counts[own[i] >> b.bin_bits] + ranks[i]] = {
                uint16_t(own[i] & ((1U << b.bin_bits) - 1)),
                uint16_t(i * bin_threads + threadIdx.x), values[i]};
    for (uint32_t bin = threadIdx.x; bin <= b.bins.value; bin += bin_threads)
        b.starts[size_t(blockIdx.x) * (b.bins.value + 1) + bin] = uint16_t(counts[bin]);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < total; i += bin_threads)
        b.records[size_t(blockIdx.x) * chunk + i] = sorted[i];
}

// A bin in shared memory, with the records that a run of chunks has for it.
template <typename T>
struct held_bin {
    using record = typename binning<T>::record;
    static constexpr int batch = 4, chunk = binning<T>::chunk;

    T *elements;
    uint32_t *latest;       // for each element, the number of its last update plus 1
    const uint32_t *firsts; // for each chunk, how many of the records come before its own
    const uint32_t *shifts; // from a record's place among those to its place in the chunk

    // Every thread takes a few of the `total` records, from `first` on.
    __device__ void assign(const record *records, uint32_t first_chunk, uint32_t first,
                           uint32_t total) const {
        record loaded[batch] = {};
        uint32_t numbers[batch] = {};
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const uint32_t n = first + i * bin_threads + threadIdx.x;
            if (n >= total)
                break;
            uint32_t own = 0;
#pragma unroll
            for (int half = bin_threads / 2; half > 0; half /= 2)
                own += firsts[own + half] <= n ? half : 0;
            numbers[i] = (first_chunk + own) * chunk + 1;
            loaded[i] = records[numbers[i] - 1 + n + shifts[own]];
        }
#pragma unroll
        for (int i = 0; i < batch; i++)
            if (numbers[i] != 0)
                atomicMax(latest + loaded[i].element, numbers[i] + loaded[i].number);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < batch; i++)
            if (numbers[i] != 0 && latest[loaded[i].element] == numbers[i] + loaded[i].number)
                elements[loaded[i].element] = loaded[i].value;
        __syncthreads();
    }
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr int resident_bins = 2; // Turing holds only 1,024 threads at once
#else
constexpr int resident_bins = 3;
#endif

template <typename T>
__global__ void __launch_bounds__(bin_threads, resident_bins)
    assign_in_bins(const T *arr, T *out, uint32_t slab, binning<T> b, gpu::index_guard guard) {
    __shared__ uint32_t firsts[bin_threads], shifts[bin_threads];
    __shared__ bin_scan::TempStorage scan;
    if (!guard.passes())
        return;
    const uint32_t outer = b.bins.quotient(blockIdx.x), bin = b.bins.remainder(blockIdx.x);
    const uint32_t chunks = b.chunks.value, size = 1U << b.bin_bits;
    const uint32_t start = outer * slab + bin * size, count = min(size, slab - bin * size);
    uint32_t begin = 0, end = 0;
    const auto find_part = [&](uint32_t chunk) {
        const uint16_t *starts =
            b.starts + size_t(outer * chunks + min(chunk, chunks - 1)) * (b.bins.value + 1) + bin;
        begin = starts[0], end = starts[chunk < chunks];
    };
    find_part(threadIdx.x);
    uint32_t *latest = cleared_shared_slots<uint32_t>(size);
    const held_bin<T> held = {reinterpret_cast<T *>(latest + size) + gpu::skew_of(arr + start),
                              latest, firsts, shifts};
    if (arr != out)
        gpu::copy_stretch(arr + start, held.elements, count);
    for (uint32_t chunk = 0; chunk < chunks; chunk += bin_threads) {
        uint32_t before, total;
        bin_scan(scan).ExclusiveSum(end - begin, before, total);
        firsts[threadIdx.x] = before, shifts[threadIdx.x] = begin - before;
        __syncthreads();
        if (chunk + bin_threads < chunks)
            find_part(chunk + bin_threads + threadIdx.x);
        for (uint32_t first = 0; first < total; first += held.batch * bin_threads)
            held.assign(b.records + size_t(outer) * chunks * held.chunk, chunk, first, total);
    }
    if (arr != out)
        return gpu::copy_stretch(held.elements, out + start, count);
    for (uint32_t i = threadIdx.x; i < count; i += bin_threads)
        if (latest[i] != 0)
            out[start + i] = held.elements[i];
}

// For a problem that fits 32 bits. `done` is left alone where bins do not suit.
template <typename T>
oar_status assign_by_bins(const oar_call *call, const oar_put &p, bool *done) {
    constexpr int64_t least_size = 2048, usual_size = sizeof(T) < 4 ? 8192 : 4096,
                      static_bytes = 8192;
    const gpu::device_limits &limits = gpu::limits(call);
    const int64_t slab = p.length * p.inner;
    const int64_t filling = oar_min_i64(
        oar_max_i64(p.outer * slab / (2 * int64_t(limits.processors)), least_size), usual_size);
    const int bin_bits = gpu::bit_width(oar_max_i64(filling, oar_ceil_div(slab, most_bins)) - 1);
    const int64_t shared_bytes =
        (int64_t(sizeof(T) + sizeof(uint32_t)) << bin_bits) + int64_t(sizeof(piece));
    // The stages take a row with one index as one update.
    const bool in_rows = p.index_strides.inner == 0 && p.inner * sizeof(T) >= sizeof(piece);
    if (in_rows || p.count == 0 || p.count > p.length || slab < binning<T>::chunk ||
        bin_bits > 16 || shared_bytes + static_bytes > limits.shared_bytes ||
        !gpu::aligned(sizeof(piece), p.arr, p.out))
        return OAR_OK;
    const int64_t chunks = oar_ceil_div(p.count * p.inner, binning<T>::chunk),
                  bins = oar_ceil_div(slab, int64_t(1) << bin_bits);
    binning<T> b = {gpu::divisor<uint32_t>(chunks), gpu::divisor<uint32_t>(bins), bin_bits};
    const int64_t record_count = p.outer * chunks * b.chunk;
    char *memory;
    OAR_WORKSPACE(call, memory,
                  record_count * sizeof *b.records +
                      p.outer * chunks * (bins + 1) * sizeof *b.starts);
    b.records = reinterpret_cast<decltype(b.records)>(memory);
    b.starts = reinterpret_cast<uint16_t *>(b.records + record_count);
    gpu::index_guard guard;
    OAR_TRY(gpu::guard_given_output(call, p.indices, p.outer * (chunks + bins), &guard));
    *done = true;
    const typename binning<T>::slab t = {
        {1, p.length, p.inner}, {1, p.count, p.inner}, gpu::divisor<uint32_t>(p.index_run)};
    OAR_TRY(gpu::launch(call, sort_into_bins<T>, {p.outer * chunks, bin_threads}, p, t, b, guard));
    return gpu::launch(call, assign_in_bins<T>, {p.outer * bins, bin_threads, size_t(shared_bytes)},
                       reinterpret_cast<const T *>(p.arr), reinterpret_cast<T *>(p.out),
                       uint32_t(slab), b, guard);
}

} // namespace put
