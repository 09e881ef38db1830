// The GPU's search. Rows whose queries are too few to repay a tree are halved, where they lie or in
// shared memory.
#include "engines/search/gpu/halving.cuh"

namespace gpu::search {
namespace {

// A processor holds four or more blocks with small copies of rows, and one with a large copy.
constexpr int64_t small_copy_bytes = 16384, large_copy_bytes = 65536;
// A row's queries that repay a tree: for 256 in each row of 1,024 it is a fifth faster than a copy.
constexpr int64_t tree_queries = 256, scattered_tree_queries = 1024;
// Until each processor has so many queries, latency is all that counts. A tree takes longer to
// repay than copies, most of all one that has a launch of its own.
constexpr int64_t busy_for_copies = 1024, busy_for_tree = 2048, busy_for_stored_tree = 3072;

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

template <typename Bits>
__global__ void __launch_bounds__(block_threads) search_in_place(oar_search s, sorter_guard guard) {
    if (!guard.passes())
        return;
    queries<Bits, 1> own(s, grid_thread(), s.rows * s.queries);
    const row_view<Bits> row(s, s.rows > 1 && own.has(0) ? own.first / s.queries : 0);
    const int64_t start[] = {0};
    answer_by_halving(s, own, start, [&](int64_t at) { return row.at(s, at); });
}

// Keeps probes that are a power of two apart in different banks.
__host__ __device__ uint32_t padded(uint32_t at) { return at + at / 32 + at / 1024; }

// A block streams `rows` whole rows of a dense table into shared memory. Blocks that differ in
// blockIdx.y take turns at the queries.
template <typename Bits, int Count>
__global__ void __launch_bounds__(most_threads)
    search_in_copies(oar_search s, divisor<uint32_t> per_row, uint32_t rows) {
    const int64_t first_row = int64_t(blockIdx.x) * rows, first = first_row * s.queries;
    rows = uint32_t(oar_min_i64(rows, s.rows - first_row));
    const int64_t end = first + rows * s.queries;
    queries<Bits, Count> next(s, first + blockIdx.y * Count * blockDim.x + threadIdx.x, end);
    const Bits *table = reinterpret_cast<const Bits *>(s.table) + first_row * s.length;
    Bits *copy = static_cast<Bits *>(port::dynamic_shared());
    const auto place = [](uint32_t at) { return Count > 1 ? padded(at) : at; };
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

template <typename Bits>
oar_status launch_in_place(const oar_call *call, const oar_search &s) {
    const int64_t blocks = oar_ceil_div(s.rows * s.queries, block_threads);
    sorter_guard guard;
    OAR_TRY(guard_sorter(call, s, blocks, &guard));
    return launch(call, search_in_place<Bits>, {blocks, block_threads}, s, guard);
}

template <typename Bits>
oar_status launch_in_copies(const oar_call *call, const oar_search &s) {
    // A block takes up to so many queries or bytes of rows, and fewer to occupy the device.
    constexpr int64_t block_queries = 4096;
    const int64_t row_bytes = s.length * s.table_size;
    const int64_t wanted = oar_min_i64(block_queries / s.queries, small_copy_bytes / row_bytes);
    const int64_t rows =
        oar_max_i64(oar_min_i64(wanted, s.rows / (4 * limits(call).processors)), 1);
    const int threads = row_bytes > large_copy_bytes   ? most_threads
                        : row_bytes > small_copy_bytes ? most_threads / 2
                                                       : block_threads;
    const int64_t blocks = oar_ceil_div(s.rows, rows),
                  resident = int64_t(limits(call).processors) * most_threads / threads;
    const int64_t shares =
        oar_max_i64(oar_min_i64(resident / blocks, rows * s.queries / threads), 1);
    const bool batches = oar_route(call, "search.batches", rows * s.queries > 2 * threads * shares);
    const size_t bytes = padded(uint32_t(rows * s.length)) * sizeof(Bits);
    const auto kernel = batches ? search_in_copies<Bits, batch> : search_in_copies<Bits, 1>;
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
    // A tree saves few steps in a short row, and a row of one sector is read at once anyway.
    constexpr int64_t short_length = 32, short_queries = 2048, sector_queries = 4;
    if (s.length <= short_length)
        return s.queries < short_queries && (bytes > sector_bytes || s.queries >= sector_queries);
    const bool medium = bytes > small_copy_bytes && bytes <= large_copy_bytes;
    return s.queries < (medium                     ? 2 * s.length
                        : bytes > large_copy_bytes ? s.length / 2
                                                   : tree_queries);
}

template <typename Bits>
oar_status run(const oar_call *call, const oar_search &s) {
    const int64_t count = s.rows * s.queries, processors = limits(call).processors;
    const bool contiguous = oar_search_is_contiguous(&s);
    const bool dense = contiguous && (s.rows == 1 || s.row_stride == s.length);
    const int64_t room = limits(call).shared_bytes / 16 * 15; // less the padding
    const bool fits = s.length > 0 && s.length * s.table_size <= room && s.queries < 1 << 30;
    if (dense && fits &&
        oar_route(call, "search.copies",
                  count >= busy_for_copies * processors && repays_copies(s, limits(call))))
        return launch_in_copies<Bits>(call, s);
    const int64_t repaying = s.sorter || s.rows > 1 || s.length <= longest_unstored
                                 ? busy_for_tree
                                 : busy_for_stored_tree;
    if (s.length < INT32_MAX - sector_bytes &&
        oar_route(call, "search.tree",
                  count >= repaying * processors &&
                      s.queries >= (contiguous ? tree_queries : scattered_tree_queries)))
        return search_by_tree(call, s);
    return launch_in_place<Bits>(call, s);
}

} // namespace
} // namespace gpu::search

oar_status oar_search_gpu(const oar_call *call, const oar_search *search) {
    return gpu::for_width(search->table_dtype, [&](auto sample) {
        return gpu::search::run<decltype(sample)>(call, *search);
    });
}
