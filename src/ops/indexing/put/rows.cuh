// Combines whole rows of floats, each of which has one index. The indices are dealt into bins. A
// block then sorts the updates of one bin, and its groups of threads each take an equal share of
// them in that order. So every value is read once, in wide loads, and combined in registers.
#pragma once

#include "bins.cuh"
#include "reducer.cuh"

namespace put {

// An update is sorted as a key: its row in the bin, above its number in a run of chunks.
constexpr int number_bits = 21;
constexpr int most_held = 1792;     // packs of results, with which a block keeps within 64 KiB
using row_binning = binning<float>; // whose values go unused
static_assert(bin_threads * row_binning::chunk == 1 << number_bits &&
              most_held <= 1 << (32 - number_bits));

// Bitonic, so the keys are first filled up to a power of two. It begins and ends with a barrier.
__device__ inline void sort_keys(uint32_t *keys, uint32_t count) {
    const uint32_t size = gpu::ceil_power(count);
    for (uint32_t i = count + threadIdx.x; i < size; i += bin_threads)
        keys[i] = UINT32_MAX;
    __syncthreads();
    for (uint32_t span = 2; span <= size; span *= 2) {
        for (uint32_t distance = span / 2; distance > 0; distance /= 2) {
            for (uint32_t pair = threadIdx.x; pair < size / 2; pair += bin_threads) {
                const uint32_t low = 2 * pair - (pair & (distance - 1)), high = low + distance;
                const uint32_t a = keys[low], b = keys[high];
                if ((a > b) == !(low & span))
                    keys[low] = b, keys[high] = a;
            }
            // Near pairs stay with one warp.
            if ((distance > 1 ? distance : span) > gpu::warp_width)
                __syncthreads();
            else
                port::sync_warp();
        }
    }
    __syncthreads();
}

// Counts the keys of each row, and lets each key count the lesser ones of its own row. That takes
// far fewer steps than sort_keys, but it gives up where a row has many keys. All threads call it,
// and it begins and ends with a barrier. The upper half of `keys` must be free.
__device__ inline bool sort_by_counting(uint32_t *keys, uint32_t count, uint32_t *spare,
                                        bin_scan::TempStorage &scan) {
    constexpr uint32_t most_in_row = 128;
    uint32_t *ends = keys + row_binning::chunk / 2; // of each row, for one row to a thread
    ends[threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t n = threadIdx.x; n < count; n += bin_threads)
        atomicAdd(&ends[keys[n] >> number_bits], 1U);
    __syncthreads();
    const uint32_t in_row = ends[threadIdx.x];
    uint32_t before;
    bin_scan(scan).ExclusiveSum(in_row, before);
    ends[threadIdx.x] = before;
    if (__syncthreads_or(in_row > most_in_row))
        return false;
    for (uint32_t n = threadIdx.x; n < count; n += bin_threads)
        spare[atomicAdd(&ends[keys[n] >> number_bits], 1U)] = keys[n];
    __syncthreads();
    for (uint32_t n = threadIdx.x; n < count; n += bin_threads) {
        const uint32_t key = spare[n], row = key >> number_bits, end = ends[row];
        uint32_t place = row > 0 ? ends[row - 1] : 0;
        for (uint32_t other = place; other < end; other++)
            place += spare[other] < key;
        keys[place] = key;
    }
    __syncthreads();
    return true;
}

// A block has a strip of the rows of a bin. Each thread of a group has one pack of that strip.
template <typename T>
struct row_job {
    static constexpr int width = sizeof(piece) / sizeof(gpu::wide<T>);
    using combiner = reducer<T, width>;

    row_binning b;
    combiner combine;
    gpu::divisor<uint32_t> packs, groups; // of a strip, and of a block
    uint32_t rows;                        // of a bin
    bool packed;                          // every pack is whole, dense and aligned
};

template <typename T>
struct row_strip {
    static constexpr int width = row_job<T>::width, batch = 4;
    using combiner = typename row_job<T>::combiner;
    using stored = typename combiner::stored;
    using lanes = typename combiner::lanes;

    const oar_put &p;
    const row_job<T> &job;
    const uint32_t packs = job.packs.value;
    lanes *const results = static_cast<lanes *>(port::dynamic_shared()); // [row][pack]
    lanes *const carries = results + job.rows * packs;                   // [group][pack]
    uint32_t *const keys = reinterpret_cast<uint32_t *>(carries + bin_threads);
    bool *const touched = reinterpret_cast<bool *>(keys + row_binning::chunk); // [row]
    const uint32_t group = job.packs.quotient(threadIdx.x), pack = threadIdx.x - group * packs;
    const int column = int(blockIdx.y * packs + pack) * width;
    const int columns = group < job.groups.value ? int(p.inner) - column : 0; // from there on

    __device__ stored load(const T *from, int stride) const {
        if (job.packed)
            return *reinterpret_cast<const stored *>(from);
        return combiner::template each<stored>(
            [&](int k) { return from[k < columns ? k * stride : 0]; });
    }

    __device__ void store(T *to, const stored &x) const {
        if (job.packed)
            *reinterpret_cast<stored *>(to) = x;
#pragma unroll
        for (int k = 0; k < width; k++)
            if (!job.packed && k < columns)
                to[k] = x.items[k];
    }

    __device__ uint32_t row_of(uint32_t n) const { return keys[n] >> number_bits; }

    __device__ void merge(uint32_t row, const lanes &later) const {
        results[row * packs + pack] = job.combine(results[row * packs + pack], later);
        touched[row] = true;
    }

    __device__ void clear() const {
        for (uint32_t i = threadIdx.x; i < job.rows * packs; i += bin_threads)
            results[i] = job.combine.nothing();
        for (uint32_t row = threadIdx.x; row < job.rows; row += bin_threads)
            touched[row] = false;
    }

    // Of the sorted updates [begin, end). With `continues` the first row has earlier updates in
    // another group, so its part is set aside as a carry.
    __device__ void combine_share(const T *values, uint32_t begin, uint32_t end,
                                  bool continues) const {
        const int along = int(p.value_strides.along), inner = int(p.value_strides.inner);
        uint32_t row = row_of(begin);
        lanes run = job.combine.nothing();
        const auto close_run = [&] {
            if (continues)
                carries[threadIdx.x] = run;
            else
                merge(row, run);
            run = job.combine.nothing(), continues = false;
        };
        for (uint32_t first = begin; first < end; first += batch) {
            stored loaded[batch];
#pragma unroll
            for (int i = 0; i < batch; i++) {
                const int number = int(keys[min(first + i, end - 1)] & ((1 << number_bits) - 1));
                loaded[i] = load(values + (number * along + column * inner), inner);
            }
#pragma unroll
            for (int i = 0; i < batch; i++) {
                if (first + i >= end)
                    break;
                if (row_of(first + i) != row)
                    close_run(), row = row_of(first + i);
                run = job.combine(run, combiner::widened(loaded[i]));
            }
        }
        close_run();
    }

    // `values` is the row with the number 0. It ends with a barrier.
    __device__ void combine_sorted(const T *values, uint32_t count) const {
        const uint32_t share = job.groups.quotient(count + job.groups.value - 1),
                       begin = group * share;
        const bool works = columns > 0 && begin < count;
        const uint32_t row = works ? row_of(begin) : 0;
        const bool continues = works && begin > 0 && row_of(begin - 1) == row;
        if (works)
            combine_share(values, begin, min(begin + share, count), continues);
        __syncthreads();
        // The first carry of a row gathers the later ones.
        if (continues && (group == 1 || row_of(begin - share - 1) != row)) {
            lanes sum = carries[threadIdx.x];
            for (uint32_t n = begin + share, at = threadIdx.x + packs;
                 n < count && row_of(n) == row; n += share, at += packs)
                sum = job.combine(sum, carries[at]);
            merge(row, sum);
        }
        __syncthreads();
    }

    __device__ void write(uint32_t outer, uint32_t bin) const {
        const uint32_t length = uint32_t(p.length), groups = job.groups.value;
        for (uint32_t first = group; columns > 0 && first < job.rows; first += batch * groups) {
            stored selves[batch] = {};
            int places[batch];
#pragma unroll
            for (int i = 0; i < batch; i++) {
                const uint32_t nth = first + i * groups, row = job.b.element_of(bin, nth);
                const bool wanted =
                    nth < job.rows && row < length && (p.arr != p.out || touched[nth]);
                places[i] = wanted ? int(outer * length + row) * int(p.inner) + column : -1;
                if (wanted)
                    selves[i] = load(reinterpret_cast<const T *>(p.arr) + places[i], 1);
            }
#pragma unroll
            for (int i = 0; i < batch; i++) {
                const uint32_t nth = first + i * groups;
                if (places[i] < 0)
                    continue;
                if (touched[nth])
                    selves[i] = combiner::narrowed(
                        job.combine(combiner::widened(selves[i]), results[nth * packs + pack]));
                store(reinterpret_cast<T *>(p.out) + places[i], selves[i]);
            }
        }
    }
};

template <typename T>
__global__ void __launch_bounds__(bin_threads, resident_bins)
    combine_rows(const __grid_constant__ oar_put p, const __grid_constant__ row_job<T> job,
                 gpu::index_guard guard) {
    constexpr uint32_t most_keys = row_binning::chunk;
    constexpr uint32_t few_keys = 16; // which sort_keys sorts in ten steps
    __shared__ bin_reader<float>::storage storage;
    if (!guard.passes())
        return;
    const bin_reader<float> reader = {job.b, storage};
    const auto part = reader.part_of(threadIdx.x);
    const row_strip<T> strip = {p, job};
    strip.clear();
    reader.each_run(part, [&](uint32_t run, uint32_t total) {
        const position<uint32_t> first = {reader.outer, run * most_keys, 0};
        const T *values = reinterpret_cast<const T *>(p.values) + first.offset(p.value_strides);
        for (uint32_t begin = 0, end; begin < total; begin = end) {
            // The records of a chunk come in no fixed order, so a round takes whole chunks.
            end = total - begin <= most_keys ? total
                                             : storage.firsts[reader.part_with(begin + most_keys)];
            for (uint32_t n = begin + threadIdx.x; n < end; n += bin_threads) {
                const uint32_t place = n + storage.shifts[reader.part_with(n)];
                const auto record = reader.record_at(run, place);
                strip.keys[n - begin] = uint32_t(record.unpacked().element) << number_bits |
                                        reader.number_of(place, record);
            }
            const uint32_t count = end - begin;
            const bool counts =
                count > few_keys && count <= most_keys / 2 && job.rows <= bin_threads;
            if (!counts ||
                !sort_by_counting(strip.keys, count, reinterpret_cast<uint32_t *>(strip.carries),
                                  storage.scan))
                sort_keys(strip.keys, count);
            strip.combine_sorted(values, count);
        }
    });
    strip.write(reader.outer, reader.bin);
}

// For a problem that fits 32 bits. `done` is left alone where the shapes do not suit.
template <typename T>
oar_status launch_rows(const oar_call *call, const oar_put &p, bool *done) {
    constexpr int64_t width = row_job<T>::width;
    constexpr int64_t widest = 64, narrowest = 8; // packs of a strip: 1 KiB, and a line of memory
    constexpr int64_t usual_updates = 1024;       // of a bin; more take longer each to sort
    constexpr int64_t crowded_updates = 16384;    // of a bin; a sort by the whole device is faster
    const int64_t packs = oar_ceil_div(p.inner, width);
    // Neighbours that share a sector go to one bin.
    const int hand_bits = packs == 1 ? 2 : 0;
    const int64_t hands = oar_ceil_div(p.length, 1 << hand_bits);
    const int64_t room = oar_min_i64(
        widest, most_held / (oar_ceil_div(hands, most_bins) << hand_bits)); // for a row's packs
    if (room < oar_min_i64(packs, narrowest))
        return OAR_OK;
    const int64_t strips = oar_ceil_div(packs, room), strip = oar_ceil_div(packs, strips);
    const int64_t filling = resident_bins * gpu::limits(call).processors / (p.outer * strips);
    const int64_t bins =
        oar_min_i64(oar_min_i64(hands, most_bins),
                    oar_max_i64(oar_ceil_div(hands, most_held / strip >> hand_bits),
                                oar_max_i64(filling, p.count / usual_updates)));
    if (p.count / bins > crowded_updates || strips > gpu::max_rows)
        return OAR_OK;

    const oar_put_strides &values = p.value_strides;
    const int64_t rows = oar_ceil_div(hands, bins) << hand_bits;
    row_job<T> job = {{{}, gpu::divisor<uint32_t>(bins), 0, hand_bits},
                      typename row_job<T>::combiner(p),
                      gpu::divisor<uint32_t>(strip),
                      gpu::divisor<uint32_t>(bin_threads / strip),
                      uint32_t(rows),
                      values.inner == 1 && (p.inner | values.along | values.outer) % width == 0 &&
                          gpu::aligned(width * sizeof(T), p.arr, p.out, p.values)};
    oar_put indices = p;
    indices.inner = indices.index_run = 1, indices.values = nullptr;
    gpu::index_guard guard;
    OAR_TRY(deal_into_bins(call, indices, p.outer * bins * strips, job.b, guard));
    *done = true;
    const size_t shared_bytes =
        (rows * strip + bin_threads) * sizeof(piece) + row_binning::chunk * sizeof(uint32_t) + rows;
    return gpu::launch(call, combine_rows<T>, {p.outer * bins, bin_threads, shared_bytes, strips},
                       p, job, guard);
}

} // namespace put
