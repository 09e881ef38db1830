// Merges the sorted runs of long rows of distinct entries. An entry's rank is the number of lesser
// ones in all runs, so one launch merges many runs by searching each. The lengths of rows and runs
// need be known on the device alone.
//
// `Rows` has length(row), place(row, rank, entry), and finish(row, ranks placed), which all threads
// of one block call.
#pragma once

#include "gpu/arena.cuh"
#include "gpu/key.cuh"
#include "gpu/residency.cuh"

namespace gpu::rank {

constexpr int search_threads = 512, thread_searches = 2;
constexpr int fan_in = 32; // runs that one launch merges into one

// The least `most` entries, in order, of each `span` elements of each row. `span` is a power of
// two.
template <typename Entry>
struct run_table {
    int64_t span, most;
    int64_t runs, row_entries; // for each row
    Entry *entries;
    int32_t *lengths;

    static run_table of(int64_t longest, int64_t span, int64_t wanted) {
        const int64_t most = oar_min_i64(wanted, span), runs = oar_ceil_div(longest, span);
        return {span, most, runs, oar_min_i64(runs * most, longest), nullptr, nullptr};
    }

    __device__ int runs_in(int length) const {
        return int(int64_t(max(length, 1) - 1) >> bit_width(span - 1)) + 1;
    }
    __device__ Entry *start(int64_t row, int run) const {
        return entries + row * row_entries + run * most;
    }
    __device__ int32_t &length(int64_t row, int run) const { return lengths[row * runs + run]; }
};

// Where one run goes: to the table, or to its places if it is the whole row.
template <typename Rows, typename Entry>
struct run_writer {
    const Rows &rows;
    const run_table<Entry> &table;
    int64_t row;
    int run;
    bool is_whole;

    __device__ void put(int rank, Entry entry) const {
        if (is_whole)
            rows.place(row, rank, entry);
        else
            table.start(row, run)[rank] = entry;
    }

    // For all threads of one block.
    __device__ void finish(int length) const {
        if (is_whole)
            rows.finish(row, length);
        else if (threadIdx.x == 0)
            table.length(row, run) = length;
    }
};

// A block ranks 2^tile_bits entries at a time: the more runs there are to search, the more threads
// share an entry.
__host__ __device__ inline int tile_bits_for(int runs) {
    const int others = (runs < fan_in ? runs : fan_in) - 1;
    return bit_width(search_threads - 1) - bit_width((others - 1) / thread_searches);
}

// How many entries of a few runs are less than `own`. The searches advance together, so that their
// loads overlap. A probe past the end of a run reads its last entry.
template <typename Entry>
__device__ int count_lessers(const Entry *row, const int (&starts)[thread_searches],
                             const int (&lengths)[thread_searches], Entry own) {
    uint32_t passed[thread_searches], last[thread_searches]; // places in the row
    int longest = 0, lessers = 0;
#pragma unroll
    for (int i = 0; i < thread_searches; i++) {
        passed[i] = starts[i] - 1;
        last[i] = passed[i] + max(lengths[i], 1);
        longest = max(longest, lengths[i]);
    }
#pragma unroll 1
    for (uint32_t step = (1U << bit_width(uint32_t(longest))) / 2; step > 0; step /= 2)
#pragma unroll
        for (int i = 0; i < thread_searches; i++) {
            const uint32_t probe = min(passed[i] + step, last[i]);
            passed[i] = row[probe] < own ? probe : passed[i];
        }
#pragma unroll
    for (int i = 0; i < thread_searches; i++)
        lessers += lengths[i] ? int(passed[i] + 1 - starts[i]) : 0;
    return lessers;
}

// A row has gridDim.y blocks, which share out its runs and then the tiles of each run. Every probe
// waits for memory, so the bounds ask for as many resident threads as a processor takes. A thread's
// searches are as short as a few divisions, so it makes no more of those than it must.
template <typename Rows, typename Entry>
__global__ void __launch_bounds__(search_threads, resident_blocks(search_threads))
    merge_by_search(const __grid_constant__ Rows rows,
                    const __grid_constant__ run_table<Entry> from,
                    const __grid_constant__ run_table<Entry> to) {
    __shared__ int ranks[search_threads];
    const int64_t row = blockIdx.x;
    const int runs = from.runs_in(rows.length(row));
    if (runs == 1)
        return;
    const int tile_bits = tile_bits_for(runs), tile = 1 << tile_bits;
    const int slot = int(threadIdx.x) & (tile - 1), searcher = int(threadIdx.x) >> tile_bits;
    const int run_blocks = max(int(gridDim.y / uint32_t(runs)), 1);
    const int part = int(blockIdx.y / uint32_t(runs));
    if (part >= run_blocks)
        return;
    for (int run = int(blockIdx.y) - part * runs; run < runs; run += int(gridDim.y)) {
        const int length = from.length(row, run);
        const int first = run - run % fan_in, end = min(first + fan_in, runs);
        const run_writer<Rows, Entry> out = {rows, to, row, run / fan_in, runs <= fan_in};
        int starts[thread_searches], lengths[thread_searches];
#pragma unroll
        for (int i = 0; i < thread_searches; i++) {
            int other = first + searcher * thread_searches + i;
            other += other >= run;
            lengths[i] = other < end ? from.length(row, other) : 0;
            starts[i] = (lengths[i] ? other : run) * int(from.most);
        }
        for (int base = part * tile; base < length; base += run_blocks * tile) {
            if (searcher == 0)
                ranks[slot] = base + slot;
            const Entry own = from.start(row, run)[min(base + slot, length - 1)];
            const int lessers = count_lessers(from.start(row, 0), starts, lengths, own);
            __syncthreads();
            atomicAdd(&ranks[slot], lessers);
            __syncthreads();
            const bool is_wanted = searcher == 0 && base + slot < length && ranks[slot] < to.most;
            if (is_wanted)
                out.put(ranks[slot], own);
            if (__syncthreads_count(is_wanted) < tile)
                break;
        }
        if (run == first && part == 0) {
            int total = 0;
            for (int other = first + lane(); other < end; other += warp_width)
                total += from.length(row, other);
            out.finish(min(warp_sum(total), int(to.most)));
        }
    }
}

// Finds the `wanted` least entries of each of `count` rows. Between the two calls, the caller's
// kernel fills `pieces`, or places a row that is one piece itself.
template <typename Entry>
struct run_merger {
    int64_t count, longest, wanted;
    run_table<Entry> pieces = {}, spare = {};

    oar_status reserve(const oar_call *call, int64_t piece) {
        pieces = run_table<Entry>::of(longest, piece, wanted);
        spare = run_table<Entry>::of(longest, piece * fan_in, wanted);
        return arena::divide(call, [&](arena &memory) {
            for (run_table<Entry> *table : {&pieces, &spare}) {
                memory.take(table->entries, table->runs > 1 ? count * table->row_entries : 0);
                memory.take(table->lengths, table->runs > 1 ? count * table->runs : 0);
            }
        });
    }

    // Rows that may be far shorter than `longest` should ask for few blocks, as most would idle.
    template <typename Rows>
    oar_status merge(const oar_call *call, const Rows &rows, int blocks_per_processor) {
        const int64_t most_blocks =
            oar_ceil_div(int64_t(blocks_per_processor) * limits(call).processors, count);
        for (run_table<Entry> from = pieces; from.runs > 1;) {
            // No table is larger than the one before it.
            auto to = run_table<Entry>::of(longest, from.span * fan_in, wanted);
            to.entries = spare.entries, to.lengths = spare.lengths;
            const int64_t tiles = oar_ceil_div(from.most, 1 << tile_bits_for(int(from.runs)));
            const int64_t row_blocks = oar_min_i64(from.runs * tiles, most_blocks);
            OAR_TRY(launch(call, merge_by_search<Rows, Entry>,
                           {count, search_threads, 0, row_blocks}, rows, from, to));
            spare = from, from = to;
        }
        return OAR_OK;
    }
};

} // namespace gpu::rank
