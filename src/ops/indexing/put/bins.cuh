// Puts along lines that span many tiles, with no atomics in device memory. The elements of one
// outer position are dealt into bins, and its updates cut into chunks. One launch sorts each chunk
// by bin. In the next, a block holds a bin in shared memory and collects its part of every chunk.
#pragma once

#include "fours.cuh"
#include "tile.cuh"

#include OAR_PORT_CUB(block, block_scan)

#include "gpu/key.cuh"
#include "gpu/residency.cuh"

namespace put {

constexpr int bin_threads = 512, most_bins = 2 * bin_threads - 1;

using bin_scan = port::cub::BlockScan<uint32_t, bin_threads>;

template <typename T>
struct binning {
    // A term is the value itself.
    struct carry {
        using type = T;
        using term = T;
        static constexpr bool adds = true;
        static __device__ T term_of(oar_put_reduce, T value, int) { return value; }
    };

    struct alignas(sizeof(T) < 8 ? 8 : 16) record {
        uint16_t element, number; // within the bin, and within the chunk
        T value;
    };

    // A record as one load gives it. The compiler would load its members one by one.
    struct packed {
        gpu::pack<uint32_t, sizeof(record) / 4> words;

        __device__ record unpacked() const {
            record r;
            memcpy(&r, &words, sizeof r);
            return r;
        }
    };

    static constexpr int batch = sizeof(T) < 8 ? 8 : 4, chunk = batch * bin_threads;
    using slab = tile<carry, uint32_t, batch>;

    gpu::divisor<uint32_t> chunks, bins; // of each outer position
    int bin_bits, hand_bits; // a bin's elements, and the neighbours that it is dealt at a time
    record *records;         // [outer][chunk][number]
    uint16_t *starts;        // [outer][chunk][bins + 1]: where each bin's records begin

    __device__ uint32_t bin_of(uint32_t element) const {
        return bins.remainder(element >> hand_bits);
    }
    __device__ uint32_t in_hand(uint32_t element) const {
        return element & ((1U << hand_bits) - 1);
    }
    __device__ uint32_t in_bin(uint32_t element) const {
        return bins.quotient(element >> hand_bits) << hand_bits | in_hand(element);
    }
    __device__ uint32_t element_of(uint32_t bin, uint32_t nth) const {
        return ((nth >> hand_bits) * bins.value + bin) << hand_bits | in_hand(nth);
    }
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
            ranks[i] = atomicAdd(&counts[b.bin_of(own[i])], 1U);
    __syncthreads();
    uint32_t *pair = counts + 2 * threadIdx.x, before, total;
    const uint32_t even = pair[0];
    bin_scan(scan).ExclusiveSum(even + pair[1], before, total);
    pair[0] = before, pair[1] = before + even;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < batch; i++)
        if (own[i] < t.elements.count)
            sorted[counts[b.bin_of(own[i])] + ranks[i]] = {
                uint16_t(b.in_bin(own[i])), uint16_t(i * bin_threads + threadIdx.x), values[i]};
    for (uint32_t bin = threadIdx.x; bin <= b.bins.value; bin += bin_threads)
        b.starts[size_t(blockIdx.x) * (b.bins.value + 1) + bin] = uint16_t(counts[bin]);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < total; i += bin_threads)
        b.records[size_t(blockIdx.x) * chunk + i] = sorted[i];
}

// Reads the records of a block's bin.
template <typename T>
struct bin_reader {
    using packed = typename binning<T>::packed;
    static constexpr int chunk = binning<T>::chunk;

    // For the parts that are not empty in a run of chunks, which has a chunk for each thread.
    struct storage {
        uint32_t firsts[bin_threads + 1]; // the records before the part's own; beyond them, all
        uint32_t shifts[bin_threads];     // from a record's number to its place in the run
        bin_scan::TempStorage scan;
    };

    const binning<T> &b;
    storage &shared;
    uint32_t outer = b.bins.quotient(blockIdx.x), bin = b.bins.remainder(blockIdx.x);

    struct part {
        uint32_t begin, end;
    };

    __device__ part part_of(uint32_t nth) const {
        const uint32_t chunks = b.chunks.value;
        const uint16_t *starts =
            b.starts + size_t(outer * chunks + min(nth, chunks - 1)) * (b.bins.value + 1) + bin;
        return {starts[0], starts[nth < chunks]};
    }

    // All threads call visit(run, total) together, for each run of chunks: the first of those, and
    // their records. `own` is part_of(threadIdx.x), which the caller can load early.
    template <typename Visit>
    __device__ void each_run(part own, Visit visit) const {
        for (uint32_t run = 0; run < b.chunks.value; run += bin_threads) {
            constexpr uint32_t one_part = 2 * bin_threads * chunk; // counted above the records
            const uint32_t records = own.end - own.begin;
            uint32_t before, all;
            bin_scan(shared.scan).ExclusiveSum(records > 0 ? one_part + records : 0, before, all);
            const uint32_t nth = before / one_part, first = before % one_part,
                           total = all % one_part;
            if (records > 0)
                shared.firsts[nth] = first,
                shared.shifts[nth] = threadIdx.x * chunk + own.begin - first;
            if (threadIdx.x + 1 >= all / one_part)
                shared.firsts[threadIdx.x + 1] = total;
            __syncthreads();
            if (run + bin_threads < b.chunks.value)
                own = part_of(run + bin_threads + threadIdx.x);
            visit(run, total);
            __syncthreads();
        }
    }

    // Which part of the run holds its record `n`.
    __device__ uint32_t part_with(uint32_t n) const {
        uint32_t nth = 0;
#pragma unroll
        for (int half = bin_threads / 2; half > 0; half /= 2)
            nth += shared.firsts[nth + half] <= n ? half : 0;
        return nth;
    }

    __device__ packed record_at(uint32_t run, uint32_t place) const {
        const size_t first = size_t(outer * b.chunks.value + run) * chunk;
        return (reinterpret_cast<const packed *>(b.records) + first)[place];
    }

    // The update's number in its run.
    static __device__ uint32_t number_of(uint32_t place, packed record) {
        return place / chunk * chunk + record.unpacked().number;
    }

    // All threads call this together. It calls visit(i, place) for a thread's records among the
    // `Batch` times `bin_threads` from `first` on. A warp searches only for its first record of
    // each step, and for all steps at once.
    template <int Batch, typename Visit>
    __device__ void find(uint32_t first, uint32_t total, Visit visit) const {
        uint32_t found = 0;
#pragma unroll
        for (int i = 0; i < Batch; i++) {
            const uint32_t n = first + i * bin_threads + threadIdx.x;
            if (i % gpu::warp_width == 0)
                found = part_with(n + gpu::lane() * (bin_threads - 1));
            uint32_t nth = port::shuffle(found, i % gpu::warp_width);
            if (n >= total)
                continue;
            while (shared.firsts[nth + 1] <= n)
                nth++;
            visit(i, n + shared.shifts[nth]);
        }
    }

    // All threads call visit(some) together. some(each) calls each(record, number) a few times.
    // Updates are numbered from 1.
    template <typename Visit>
    __device__ void read(part own, Visit visit) const {
        constexpr int batch = 4;
        each_run(own, [&](uint32_t run, uint32_t total) {
            for (uint32_t first = 0; first < total; first += batch * bin_threads) {
                packed loaded[batch] = {};
                uint32_t places[batch] = {};
                find<batch>(first, total, [&](int i, uint32_t place) {
                    places[i] = place, loaded[i] = record_at(run, place);
                });
                visit([&](auto each) {
#pragma unroll
                    for (int i = 0; i < batch; i++)
                        if (first + i * bin_threads + threadIdx.x < total)
                            each(loaded[i].unpacked(),
                                 run * chunk + number_of(places[i], loaded[i]) + 1);
                });
            }
        });
    }
};

constexpr int resident_bins = gpu::resident_blocks(bin_threads, 3 * bin_threads);

// A bin is one stretch here.
template <typename T>
__global__ void __launch_bounds__(bin_threads, resident_bins)
    assign_in_bins(const T *arr, T *out, uint32_t slab, const __grid_constant__ binning<T> b,
                   gpu::index_guard guard) {
    __shared__ typename bin_reader<T>::storage storage;
    if (!guard.passes())
        return;
    const bin_reader<T> reader = {b, storage};
    const auto part = reader.part_of(threadIdx.x);
    const uint32_t size = 1U << b.bin_bits, start = reader.outer * slab + reader.bin * size;
    const uint32_t count = min(size, slab - reader.bin * size);
    uint32_t *latest = cleared_shared_slots<assign<T>>(size).slots;
    T *elements = reinterpret_cast<T *>(latest + size) + gpu::skew_of(arr + start);
    if (arr != out)
        gpu::copy_stretch(arr + start, elements, count);
    reader.read(part, [&](auto some) {
        some([&](auto record, uint32_t number) { atomicMax(latest + record.element, number); });
        __syncthreads();
        some([&](auto record, uint32_t number) {
            if (latest[record.element] == number)
                elements[record.element] = record.value;
        });
        __syncthreads();
    });
    if (arr != out)
        return gpu::copy_stretch(elements, out + start, count);
    for (uint32_t i = threadIdx.x; i < count; i += bin_threads)
        if (latest[i] != 0)
            out[start + i] = elements[i];
}

// Where one round holds all of a bin's records, they stay in registers for the second pass.
template <typename T>
__global__ void __launch_bounds__(bin_threads, 2)
    add_in_bins(const T *arr, T *out, uint32_t slab, const __grid_constant__ binning<T> b,
                gpu::index_guard guard) {
    // A round has room to spare for two updates to each element of a usual bin of f32.
    constexpr uint32_t batch = sizeof(T) < 8 ? 18 : 9, round = batch * bin_threads;
    __shared__ typename bin_reader<T>::storage storage;
    if (!guard.passes())
        return;
    const bin_reader<T> reader = {b, storage};
    const auto part = reader.part_of(threadIdx.x);
    const uint32_t size = 1U << b.bin_bits;
    const auto rule = cleared_shared_slots<add_floats<T>>(size);
    typename binning<T>::packed held[batch] = {};
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        reader.each_run(part, [&](uint32_t run, uint32_t total) {
            const bool are_held = pass > 0 && b.chunks.value <= bin_threads && total <= round;
            for (uint32_t first = 0; first < total; first += round) {
                if (!are_held)
                    reader.template find<batch>(first, total, [&](int i, uint32_t place) {
                        held[i] = reader.record_at(run, place);
                    });
#pragma unroll
                for (uint32_t i = 0, n = first + threadIdx.x; i < batch; i++, n += bin_threads) {
                    const auto record = held[i].unpacked();
                    if (n >= total)
                        break;
                    if (pass == 0)
                        rule.announce(record.element, gpu::widen(record.value));
                    else
                        rule.template combine<true>(record.element, gpu::widen(record.value));
                }
            }
        });
    }
    sums_in_fours(arr, size, [&](uint32_t nth) {
        const uint32_t element = b.element_of(reader.bin, nth);
        return span{reader.outer * slab + element, min(int(size - nth), int(slab - element))};
    }).write(rule, out);
}

// The first launch. `b` has its bins, and the second launch will have so many `blocks`.
template <typename T>
oar_status deal_into_bins(const oar_call *call, const oar_put &p, int64_t blocks, binning<T> &b,
                          gpu::index_guard &guard) {
    const int64_t chunks = oar_ceil_div(p.count * p.inner, b.chunk),
                  record_count = p.outer * chunks * b.chunk;
    char *memory;
    OAR_WORKSPACE(call, memory,
                  record_count * sizeof *b.records +
                      p.outer * chunks * (b.bins.value + 1) * sizeof *b.starts);
    b.chunks = gpu::divisor<uint32_t>(chunks);
    b.records = reinterpret_cast<decltype(b.records)>(memory);
    b.starts = reinterpret_cast<uint16_t *>(b.records + record_count);
    OAR_TRY(gpu::guard_given_output(call, p.indices, p.outer * chunks + blocks, &guard));
    const typename binning<T>::slab t = {
        {1, p.length, p.inner}, {1, p.count, p.inner}, gpu::divisor<uint32_t>(p.index_run)};
    return gpu::launch(call, sort_into_bins<T>, {p.outer * chunks, bin_threads}, p, t, b, guard);
}

// Bins take workspace in whole chunks, which would not be linear in shorter lines.
template <typename T>
bool fills_a_chunk(const oar_put &p) {
    return p.count > 0 && oar_max_i64(p.length, p.count) * p.inner >= binning<T>::chunk;
}

// Assigns, or adds floats, for a problem that fits 32 bits. `done` is left alone where bins do not
// suit.
template <typename Rule>
oar_status put_by_bins(const oar_call *call, const oar_put &p, bool *done) {
    using T = typename Rule::type;
    constexpr int64_t least_size = Rule::adds ? 1 : 2048,
                      usual_size = !Rule::adds && sizeof(T) < 4 ? 8192 : 4096, static_bytes = 8192;
    const gpu::device_limits &limits = gpu::limits(call);
    const int64_t slab = p.length * p.inner, updates = p.count * p.inner;
    const int64_t filling = oar_min_i64(
        oar_max_i64(p.outer * slab / (2 * int64_t(limits.processors)), least_size), usual_size);
    const int bin_bits = gpu::bit_width(oar_max_i64(filling, oar_ceil_div(slab, most_bins)) - 1);
    const int64_t bins = oar_ceil_div(slab, int64_t(1) << bin_bits), blocks = p.outer * bins;
    const int64_t shared_bytes =
        (int64_t(Rule::slot_bytes + (Rule::adds ? 0 : sizeof(T))) << bin_bits) +
        4 * Rule::slot_bytes;
    // A row with one index is better sorted, or assigned in stages, as one update. Sorting also
    // beats a few crowded bins.
    const bool in_rows = p.index_strides.inner == 0 && p.inner * sizeof(T) >= sizeof(piece);
    const bool suits = Rule::adds
                           ? blocks >= 32 || updates <= bins << 15
                           : p.count <= p.length && gpu::aligned(sizeof(piece), p.arr, p.out);
    if (in_rows || !suits || !fills_a_chunk<T>(p) || bin_bits > 16 ||
        shared_bytes + static_bytes > limits.shared_bytes)
        return OAR_OK;
    // Sums often crowd into one region, which is therefore dealt out to many bins.
    constexpr int sector_bits = sizeof(T) < 4 ? 4 : 3;
    binning<T> b = {{},
                    gpu::divisor<uint32_t>(bins),
                    bin_bits,
                    Rule::adds ? min(bin_bits, sector_bits) : bin_bits};
    gpu::index_guard guard;
    OAR_TRY(deal_into_bins(call, p, blocks, b, guard));
    *done = true;
    const auto launch = [&](auto kernel) {
        return gpu::launch(call, kernel, {blocks, bin_threads, size_t(shared_bytes)},
                           reinterpret_cast<const T *>(p.arr), reinterpret_cast<T *>(p.out),
                           uint32_t(slab), b, guard);
    };
    if constexpr (Rule::adds)
        return launch(add_in_bins<T>);
    else
        return launch(assign_in_bins<T>);
}

} // namespace put
