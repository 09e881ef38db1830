// The GPU's search. Rows whose queries are too few to repay a tree are halved, where they lie or in
// shared memory.
#include "engines/search/gpu/halving.cuh"

namespace gpu::search {
namespace {

// Halves the rows of a thread's queries. `load` counts places from where `starts` does.
template <typename Bits, typename Index, int Count, typename Load>
__device__ void answer_by_halving(const oar_search &s, queries<Bits, Count> &own,
                                  const Index (&starts)[Count], Load load) {
    own.set_bounds(s);
    Index places[Count];
    with_dtype<Bits>(s.table_dtype, [&](auto tag) {
        decltype(tag.limit(0)) limits[Count];
#pragma unroll
        for (int i = 0; i < Count; i++)
            limits[i] = tag.limit(own.bounds.keys[i]), places[i] = starts[i];
        halve<decltype(tag)>(Index(s.length), Index(0), limits, places, load);
    });
#pragma unroll
    for (int i = 0; i < Count; i++)
        places[i] -= starts[i];
    own.answer(s, places);
}

// With a 32-bit Index the table is dense.
template <typename Bits, typename Index>
__global__ void __launch_bounds__(block_threads)
    search_in_place(oar_search s, divisor<Index> per_row, sorter_guard guard) {
    constexpr bool dense = sizeof(Index) == 4;
    if (!dense && !guard.passes())
        return;
    queries<Bits, 1> own(s, grid_thread(), s.rows * s.queries);
    const Index row = own.has(0) ? per_row.quotient(Index(own.first)) : 0;
    const Index start[] = {dense ? row * Index(s.length) : 0};
    answer_by_halving(s, own, start, [&](Index at) {
        return dense ? reinterpret_cast<const Bits *>(s.table)[at]
                     : row_view<Bits>(s, int64_t(row)).at(s, int64_t(at));
    });
}

// Keeps probes that are a power of two apart in different banks.
__host__ __device__ uint32_t padded(uint32_t at) { return at + at / 32 + at / 1024; }

// A block streams `rows` whole rows of a dense table into shared memory. Blocks that differ in
// blockIdx.y take turns at the queries.
template <typename Bits, int Count, bool Padded>
__global__ void __launch_bounds__(most_threads)
    search_in_copies(oar_search s, divisor<uint32_t> per_row, uint32_t rows) {
    const int64_t first_row = int64_t(blockIdx.x) * rows, first = first_row * s.queries;
    rows = uint32_t(oar_min_i64(rows, s.rows - first_row));
    const int64_t end = first + rows * s.queries;
    queries<Bits, Count> next(s, first + blockIdx.y * Count * blockDim.x + threadIdx.x, end);
    const Bits *table = reinterpret_cast<const Bits *>(s.table) + first_row * s.length;
    Bits *copy = static_cast<Bits *>(port::dynamic_shared());
    const auto place = [](uint32_t at) { return Padded ? padded(at) : at; };
    const uint32_t count = rows * uint32_t(s.length);
    for (uint32_t at = threadIdx.x; at < count; at += 8 * blockDim.x) {
        Bits loaded[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            loaded[i] = table[min(at + i * blockDim.x, count - 1)];
#pragma unroll
        for (int i = 0; i < 8; i++)
            if (at + i * blockDim.x < count)
                copy[place(at + i * blockDim.x)] = loaded[i];
    }
    __syncthreads();
    while (next.has(0)) {
        queries<Bits, Count> own = next;
        next = {s, own.first + gridDim.y * Count * blockDim.x, end};
        uint32_t starts[Count];
#pragma unroll
        for (int i = 0; i < Count; i++)
            starts[i] =
                min(per_row.quotient(uint32_t(own.first - first) + i * blockDim.x), rows - 1) *
                uint32_t(s.length);
        answer_by_halving(s, own, starts, [&](uint32_t at) { return copy[place(at)]; });
    }
}

template <typename Bits, typename Index>
oar_status launch_in_place(const oar_call *call, const oar_search &s) {
    const int64_t blocks = oar_ceil_div(s.rows * s.queries, block_threads);
    sorter_guard guard;
    OAR_TRY(guard_sorter(call, s, blocks, &guard));
    return launch(call, search_in_place<Bits, Index>, {blocks, block_threads}, s,
                  divisor<Index>(s.queries), guard);
}

template <typename Bits>
oar_status launch_in_copies(const oar_call *call, const oar_search &s) {
    // A block takes a few thousand elements or queries, and fewer to occupy the device.
    const int64_t row_bytes = s.length * s.table_size;
    const int64_t wanted = oar_min_i64(4096 / s.queries, 16384 / row_bytes);
    const int64_t rows =
        oar_max_i64(oar_min_i64(wanted, s.rows / (4 * limits(call).processors)), 1);
    const int threads = row_bytes > 65536 ? most_threads : row_bytes > 16384 ? 512 : block_threads;
    const int64_t blocks = oar_ceil_div(s.rows, rows),
                  resident = int64_t(limits(call).processors) * most_threads / threads;
    const int64_t shares =
        oar_max_i64(oar_min_i64(resident / blocks, rows * s.queries / threads), 1);
    const bool ample =
        rows * s.queries > 2 * threads * shares && oar_route(call, "search.ample", true);
    const size_t bytes = padded(uint32_t(rows * s.length)) * sizeof(Bits);
    const auto kernel = !ample ? search_in_copies<Bits, 1, false>
                        : oar_route(call, "search.padded", s.length > 256)
                            ? search_in_copies<Bits, batch, true>
                            : search_in_copies<Bits, batch, false>;
    return launch(call, kernel, {blocks, threads, bytes, shares}, s, divisor<uint32_t>(s.queries),
                  uint32_t(rows));
}

// Rows whose queries touch most of each, but are too few to repay filling a tree.
bool repays_copies(const oar_search &s, const device_limits &limits) {
    const int64_t bytes = s.length * s.table_size;
    const int64_t per_processor = oar_min_i64(s.queries, s.rows * s.queries / limits.processors);
    if (bytes > 2 * sector_bytes * per_processor)
        return false;
    if (s.rows < limits.processors)
        return s.rows > 1 && per_processor < s.length;
    if (s.length <= 32)
        return s.queries < 2048 && (bytes > sector_bytes || s.queries >= 8);
    return s.queries <
           oar_max_i64(256, bytes > 16384 && bytes <= 65536 ? 2 * s.length : s.length / 2);
}

template <typename Bits>
oar_status run(const oar_call *call, const oar_search &s) {
    const int64_t count = s.rows * s.queries, processors = limits(call).processors;
    const bool contiguous = oar_search_is_contiguous(&s);
    const bool dense = contiguous && (s.rows == 1 || s.row_stride == s.length);
    // Until every processor has a few warps, latency is all that counts. A tree takes longer to
    // repay, most of all one that has a launch of its own.
    const bool fits = s.length > 0 &&
                      s.length * s.table_size <= limits(call).shared_bytes / 16 * 15 &&
                      s.queries < 1 << 30;
    if (dense && fits &&
        oar_route(call, "search.copies",
                  count >= 1024 * processors && repays_copies(s, limits(call))))
        return launch_in_copies<Bits>(call, s);
    const int64_t repaying = s.sorter || s.rows > 1 || s.length <= longest_unstored ? 2048 : 3072;
    if (s.length < INT32_MAX - sector_bytes &&
        oar_route(call, "search.tree",
                  count >= repaying * processors && s.queries >= (contiguous ? 256 : 1024)))
        return search_by_tree(call, s);
    if (!dense || count >= INT32_MAX || s.rows * s.length >= INT32_MAX ||
        !oar_route(call, "search.dense", true))
        return launch_in_place<Bits, uint64_t>(call, s);
    return launch_in_place<Bits, uint32_t>(call, s);
}

} // namespace
} // namespace gpu::search

oar_status oar_search_gpu(const oar_call *call, const oar_search *search) {
    return gpu::for_width(search->table_dtype, [&](auto sample) {
        return gpu::search::run<decltype(sample)>(call, *search);
    });
}
