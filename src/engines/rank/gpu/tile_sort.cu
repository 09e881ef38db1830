// Sorts rows in shared memory: many short rows to a block, one row, or a piece of one.
#include "engines/rank/gpu/block_sort.cuh"
#include "engines/rank/gpu/merge.cuh"
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

constexpr int thread_items = network_items;

struct tiling {
    int segment_bits;          // a row or a piece takes 2^segment_bits slots
    int row_bits;              // a tile has 2^row_bits rows
    int in_across, out_across; // neighbouring threads take 2^across rows, where that coalesces
    bool dense_in, dense_out;  // the rows are [rows, length], and the outputs [rows, ranks]
    sorted_runs runs;          // where pieces go that are merged in pairs
};

// The slot that the thread numbered `turn` takes. A patch is 2^across rows. From the top, the bits
// of a turn are patch, index and row within the patch, and those of a slot patch, row and index.
__device__ int slot_for(int turn, int segment_bits, int across) {
    const int row = turn & ((1 << across) - 1), patch = turn >> (segment_bits + across);
    const int index = turn >> across & ((1 << segment_bits) - 1);
    return (patch << across | row) << segment_bits | index;
}

// What one block sorts.
struct tile_part {
    int64_t first_row;
    int rows, skipped, length;
};

// Padding repeats a real element, so that the loads need no branch. Dense rows take a fraction of
// the arithmetic.
template <typename Bits, bool Dense>
__device__ bounds<key_of<Bits>> load_tile(const row_job &job, const tiling &tile,
                                          const tile_part &part, key_of<Bits> *keys) {
    const Bits *corner = job.row_data<Bits>(part.first_row) + (Dense ? part.skipped : 0);
    int slots[thread_items];
    Bits loaded[thread_items];
#pragma unroll
    for (int i = 0; i < thread_items; i++) {
        const int turn = threadIdx.x + i * blockDim.x;
        slots[i] = Dense ? turn : slot_for(turn, tile.segment_bits, tile.in_across);
        const uint32_t row = min(slots[i] >> tile.segment_bits, part.rows - 1);
        const uint32_t index = min(slots[i] & ((1 << tile.segment_bits) - 1), part.length - 1);
        if constexpr (Dense)
            loaded[i] = corner[row * part.length + index];
        else
            loaded[i] =
                job.row_data<Bits>(part.first_row + row)[(part.skipped + index) * job.in.step];
    }
    bounds<key_of<Bits>> own;
#pragma unroll
    for (int i = 0; i < thread_items; i++)
        own.include(keys[slots[i]] = job.codec.key(loaded[i]));
    return own;
}

template <typename Bits, bool Dense>
__device__ void store_tile(const row_job &job, const tiling &tile, const tile_part &part,
                           const block_sorter<key_of<Bits>> &sorted) {
    const int ranks = int(job.last - job.first), rank_bits = bit_width(uint32_t(ranks - 1));
    const int turns = (Dense ? part.rows : 1 << tile.row_bits) << rank_bits;
    const int64_t corner = part.first_row * ranks;
#pragma unroll 1
    for (int turn = threadIdx.x; turn < turns; turn += int(blockDim.x)) {
        const int at = Dense ? turn : slot_for(turn, rank_bits, tile.out_across);
        const int row = at >> rank_bits, place = at & ((1 << rank_bits) - 1);
        if (place >= ranks || (!Dense && row >= part.rows))
            continue;
        const int index = sorted.order[row * sorted.segment + int(job.first) + place];
        const auto key = job.values ? sorted.keys[row * sorted.segment + index] : 0;
        if constexpr (Dense)
            job.emit_at<Bits>(corner + uint32_t(row * ranks + place), part.first_row + row, key,
                              index);
        else
            job.emit<Bits>(part.first_row + row, job.first + place, key, index);
    }
}

template <typename Bits>
__global__ void __launch_bounds__(1024)
    sort_tiles(row_job job, tiling tile, run_table<entry_of<Bits>> searched) {
    using Key = key_of<Bits>;
    const int segment = 1 << tile.segment_bits, slots = segment << tile.row_bits;
    Key *keys = static_cast<Key *>(port::dynamic_shared());
    uint32_t *words = reinterpret_cast<uint32_t *>(keys + slots);
    uint16_t *order = reinterpret_cast<uint16_t *>(words + slots);

    tile_part part;
    part.first_row = int64_t(blockIdx.x) << tile.row_bits;
    part.rows = int(min(job.rows - part.first_row, int64_t(1) << tile.row_bits));
    part.skipped = int(blockIdx.y) * segment;
    part.length = min(int(job.length) - part.skipped, segment);
    const block_sorter<Key> sorter = {
        keys, words, order, part.length, segment, (part.rows - 1) * segment + part.length};
    sorter.sort(block_bounds(tile.dense_in ? load_tile<Bits, true>(job, tile, part, keys)
                                           : load_tile<Bits, false>(job, tile, part, keys)));

    const int64_t start = part.first_row * job.length + part.skipped;
    if (tile.runs.values) {
#pragma unroll 2
        for (int rank = threadIdx.x; rank < part.length; rank += int(blockDim.x)) {
            const int index = part.skipped + order[rank];
            static_cast<Bits *>(tile.runs.values)[start + rank] =
                job.element<Bits>(part.first_row, keys[order[rank]], index);
            if (tile.runs.indices)
                tile.runs.indices[start + rank] = index;
        }
    } else if (searched.entries) {
        const entry_format<entry_of<Bits>> format(job.length);
        const int kept = min(part.length, int(searched.most));
        if (threadIdx.x == 0)
            searched.length(part.first_row, int(blockIdx.y)) = kept;
#pragma unroll 1
        for (int rank = threadIdx.x; rank < kept; rank += int(blockDim.x))
            searched.start(part.first_row, int(blockIdx.y))[rank] =
                format.make(keys[order[rank]], part.skipped + order[rank]);
    } else if (tile.dense_out) {
        store_tile<Bits, true>(job, tile, part, sorter);
    } else {
        store_tile<Bits, false>(job, tile, part, sorter);
    }
}

// A job as merge.cuh takes it.
template <typename Bits>
struct merged_rows {
    row_job job;

    __device__ int length(int64_t) const { return int(job.length); }
    __device__ void place(int64_t row, int rank, entry_of<Bits> entry) const {
        const entry_format<entry_of<Bits>> format(job.length);
        if (rank >= job.first)
            job.emit<Bits>(row, rank, key_of<Bits>(format.key(entry)), format.index(entry));
    }
    __device__ void finish(int64_t, int) const {}
};

// A key, a word and a place in the order.
int slot_bytes(const row_job &job) {
    return (oar_dtype_size(job.dtype) == 8 ? 8 : 4) + int(sizeof(uint32_t) + sizeof(uint16_t));
}

int largest_tile(const oar_call *call, const row_job &job) {
    int slots = 1024 * thread_items;
    while (size_t(slots) * slot_bytes(job) > shared_budget(call))
        slots /= 2;
    return slots;
}

int64_t tiles_cost(const oar_call *call, const row_job &job, int64_t segment) {
    const int64_t blocks = job.rows * oar_ceil_div(job.length, segment);
    const int64_t slots = oar_ceil_div(blocks, limits(call).processors) * segment;
    // A slot takes about one visit for each level of the network. Keys of 64 bits take more, and
    // doubles most: their leading bits are mostly exponent, which leaves more ties to settle.
    const int extra = job.dtype == OAR_F64 ? 10 : oar_dtype_size(job.dtype) == 8 ? 2 : -1;
    return launch_cost(call) + slots * (bit_width(segment) + extra);
}

// Every element is sought in every piece, so this grows with the square of a row's length. It beats
// pairs by 1.5x on a row of 30,000 floats and by 1.15x on one of 60,000, and loses on 100,000.
int64_t search_merge_cost(const oar_call *call, const row_job &job, int64_t piece) {
    const int64_t pieces = oar_ceil_div(job.length, piece);
    const int64_t entry_bytes = oar_dtype_size(job.dtype) == 8 ? 16 : 8;
    if (pieces > fan_in || job.rows * job.length * entry_bytes > job.room)
        return no_plan;
    return launch_cost(call) + sweep_cost(call, job) * pieces * bit_width(piece) / 2;
}

// Short rows share a block until it has `fullest` slots, or the device has a few blocks left to
// each processor. Strided rows want more company, as a sector holds one element of each.
int row_bits_for(const oar_call *call, const row_job &job, int64_t segment) {
    constexpr int64_t emptiest = 64 * thread_items, processor_blocks = 4;
    const bool strided = job.in.step != 1 || job.out.step != 1;
    const int64_t fullest =
        oar_min_i64(strided && segment >= 512 ? 4096 : 2048, largest_tile(call, job));
    const int64_t even =
        ceil_power(job.rows * segment / (processor_blocks * limits(call).processors));
    return max(bit_width(oar_min_i64(oar_max_i64(even, emptiest), fullest) / segment) - 1, 0);
}

} // namespace

// Smaller pieces put more processors to work on a small call, and take more merging.
tile_plan plan_tiles(const oar_call *call, const row_job &job, merging merge) {
    const int64_t whole = ceil_power(job.length), largest = largest_tile(call, job);
    if (merge == merging::none)
        return {merge, whole, whole <= largest ? tiles_cost(call, job, whole) : no_plan};
    tile_plan best = {merge, 0, no_plan};
    for (int64_t piece = oar_min_i64(largest, whole / 2); piece >= shortest_piece; piece /= 2) {
        const int64_t cost = tiles_cost(call, job, piece) +
                             (merge == merging::in_pairs ? pair_merge_cost(call, job, piece)
                                                         : search_merge_cost(call, job, piece));
        if (cost < best.cost)
            best = {merge, piece, cost};
    }
    // Below this, the second launch costs the host more than it saves the device.
    if (job.length <= oar_min_i64(largest, launch_cost(call) / 4) && best.cost < no_plan)
        best.cost = oar_max_i64(best.cost, tiles_cost(call, job, whole) + 1);
    return best;
}

oar_status sort_in_tiles(const oar_call *call, const row_job &job, const tile_plan &plan) {
    constexpr int sector_row_bits = 3; // 8 rows of 4-byte elements fill a sector
    tiling tile = {};
    tile.segment_bits = bit_width(plan.segment - 1);
    tile.row_bits = plan.merge == merging::none ? row_bits_for(call, job, plan.segment) : 0;
    tile.in_across = job.in.step == 1 ? 0 : min(tile.row_bits, sector_row_bits);
    tile.out_across = job.out.step == 1 ? 0 : min(tile.row_bits, sector_row_bits);
    const bool adjoin = tile.row_bits == 0 || job.rows == 1 ||
                        (job.in.inner == 1 && job.in.outer_stride == job.length);
    tile.dense_in = job.in.step == 1 && adjoin && oar_route(call, "rank.dense_tiles", true);
    tile.dense_out = job.out.step == 1 && oar_route(call, "rank.dense_tiles", true);
    const int slots = int(plan.segment) << tile.row_bits;
    const grid tiles = {oar_ceil_div(job.rows, int64_t(1) << tile.row_bits), slots / thread_items,
                        size_t(slots) * slot_bytes(job), oar_ceil_div(job.length, plan.segment)};
    return for_width(job.dtype, [&](auto bits) {
        using Bits = decltype(bits);
        run_merger<entry_of<Bits>> merger = {job.rows, job.length, job.last};
        if (plan.merge == merging::by_search)
            OAR_TRY(merger.reserve(call, plan.segment));
        if (plan.merge == merging::in_pairs)
            OAR_TRY(reserve_runs(call, job, tile.runs));
        OAR_TRY(launch(call, sort_tiles<Bits>, tiles, job, tile, merger.pieces));
        // In a sort all blocks have work, and small shares even it out. In a selection one wave of
        // blocks reaches the last wanted rank, and further ones would search in vain.
        const int blocks_per_processor = 2 * job.last > job.length ? 32 : 4;
        if (plan.merge == merging::by_search)
            return merger.merge(call, merged_rows<Bits>{job}, blocks_per_processor);
        return plan.merge == merging::none ? OAR_OK
                                           : merge_in_pairs(call, job, tile.runs, plan.segment);
    });
}

} // namespace gpu::rank
