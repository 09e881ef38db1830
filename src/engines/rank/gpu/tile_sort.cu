// Sorts rows in shared memory: many short rows to a block, one row, or a piece of one. A small call
// merges a row's pieces in one launch, by searching each for the keys of the others.
#include "engines/rank/gpu/block_sort.cuh"
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

constexpr int thread_items = network_items;

struct tiling {
    int segment_bits;          // a row or a piece takes 2^segment_bits slots
    int row_bits;              // a tile has 2^row_bits rows
    int in_across, out_across; // neighbouring threads take 2^across rows, where that coalesces
    int pieces;                // per row
    sorted_runs runs;          // where pieces go that are merged in pairs
    void *piece_keys;          // [rows, length], for pieces that are searched
    uint16_t *piece_order;
};

// The slot that the thread numbered `turn` takes.
__device__ int slot_for(int turn, int segment_bits, int across) {
    const int row = turn & ((1 << across) - 1), patch = turn >> (segment_bits + across);
    return (patch << across | row) << segment_bits | (turn >> across & ((1 << segment_bits) - 1));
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
__global__ void __launch_bounds__(1024) sort_tiles(row_job job, tiling tile) {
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
    const bool dense = job.in.step == 1 &&
                       (part.rows == 1 || (job.in.inner == 1 && job.in.outer_stride == job.length));
    const block_sorter<Key> sorter = {
        keys, words, order, part.length, segment, (part.rows - 1) * segment + part.length};
    sorter.sort(block_bounds(dense ? load_tile<Bits, true>(job, tile, part, keys)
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
    } else if (tile.pieces > 1) {
#pragma unroll 1
        for (int rank = threadIdx.x; rank < part.length; rank += int(blockDim.x)) {
            static_cast<Bits *>(tile.piece_keys)[start + rank] = Bits(keys[order[rank]]);
            tile.piece_order[start + rank] = order[rank];
        }
    } else if (job.out.step == 1) {
        store_tile<Bits, true>(job, tile, part, sorter);
    } else {
        store_tile<Bits, false>(job, tile, part, sorter);
    }
}

constexpr int thread_searches = 2, most_pieces = 1024 / 64 * thread_searches + 1;

// An element's rank is the number of keys before it in each piece. Equal keys come before it in
// the earlier pieces only. A block has 2^element_bits elements, and shares out their searches.
template <typename Bits>
__global__ void __launch_bounds__(1024) merge_pieces(row_job job, tiling tile, int element_bits) {
    using Key = key_of<Bits>;
    __shared__ int ranks[256];
    const int64_t row = blockIdx.x;
    const int length = int(job.length), segment = 1 << tile.segment_bits;
    const int first = int(blockIdx.y) << element_bits, own_piece = first >> tile.segment_bits;
    if ((first & (segment - 1)) >= job.last)
        return;
    const int element = int(threadIdx.x) & ((1 << element_bits) - 1), at = first + element;
    const int share = int(threadIdx.x) >> element_bits;
    const Bits *keys = static_cast<const Bits *>(tile.piece_keys) + row * length;
    const Key key = keys[min(at, length - 1)];
    const int slot = share == 0 && at < length ? tile.piece_order[row * length + at] : 0;
    if (share == 0)
        ranks[element] = at & (segment - 1);
    __syncthreads();

    // A search past the end of its piece repeats the last key, and is cut back afterwards.
    uint32_t start[thread_searches], last[thread_searches], probe[thread_searches];
    Key limit[thread_searches];
    bool counts[thread_searches];
#pragma unroll
    for (int i = 0; i < thread_searches; i++) {
        const int other = share * thread_searches + i, piece = other + (other >= own_piece);
        counts[i] = piece < tile.pieces && (piece < own_piece || key > 0);
        limit[i] = key - (piece > own_piece);
        probe[i] = start[i] = piece * segment;
        last[i] = min((piece + 1) * segment, length) - 1;
    }
    const auto advance = [&](uint32_t step) {
#pragma unroll
        for (int i = 0; i < thread_searches; i++)
            if (keys[min(probe[i] + step - 1, last[i])] <= limit[i])
                probe[i] += step;
    };
    for (uint32_t step = uint32_t(segment) / 2; step > 0; step /= 2)
        advance(step);
    advance(1);
    int passed = 0;
#pragma unroll
    for (int i = 0; i < thread_searches; i++)
        passed += counts[i] ? int(min(probe[i], last[i] + 1) - start[i]) : 0;
    atomicAdd(&ranks[element], passed);
    __syncthreads();
    const int rank = ranks[element];
    if (share == 0 && at < length && rank >= job.first && rank < job.last)
        job.emit<Bits>(row, rank, key, own_piece * segment + slot);
}

int slot_bytes(const row_job &job) { return (oar_dtype_size(job.dtype) == 8 ? 8 : 4) + 6; }

int largest_tile(const oar_call *call, const row_job &job) {
    int slots = 1024 * thread_items;
    while (size_t(slots) * slot_bytes(job) > shared_budget(call))
        slots /= 2;
    return slots;
}

// A row's pieces are merged by searches, which grow with the square of its length, or in pairs.
struct tile_plan {
    int64_t segment;
    bool searched;
    int64_t cost;
};

int64_t tiles_cost(const oar_call *call, const row_job &job, int64_t segment) {
    const int64_t blocks = job.rows * oar_ceil_div(job.length, segment);
    const int64_t slots = oar_ceil_div(blocks, limits(call).processors) * segment;
    // A double's leading bits are mostly exponent, which leaves more ties to settle.
    const int extra = job.dtype == OAR_F64 ? 10 : oar_dtype_size(job.dtype) == 8 ? 2 : -1;
    return launch_cost(call) + slots * (bit_width(segment) + extra);
}

// Smaller pieces put more processors to work on a small call, and take more merging.
tile_plan plan_tiles(const oar_call *call, const row_job &job) {
    const int64_t largest = oar_min_i64(ceil_power(job.length), largest_tile(call, job));
    tile_plan best = {largest, false,
                      job.length <= largest ? tiles_cost(call, job, largest) : no_plan};
    // The second launch would cost the host more than it saves.
    if (job.length <= oar_min_i64(largest, launch_cost(call) / 4))
        return best;
    const bool has_room = job.rows * job.length * (oar_dtype_size(job.dtype) + 2) <= job.room;
    for (int64_t segment = oar_min_i64(largest, ceil_power(job.length) / 2); segment >= 1024;
         segment /= 2) {
        const int64_t pieces = oar_ceil_div(job.length, segment),
                      tiles = tiles_cost(call, job, segment);
        const int64_t paired = tiles + merge_cost(call, job, segment);
        if (paired < best.cost)
            best = {segment, false, paired};
        if (pieces > most_pieces || !has_room)
            continue;
        const int64_t searched =
            tiles + launch_cost(call) + sweep_cost(call, job) * pieces * bit_width(segment) * 2 / 5;
        if (searched < best.cost)
            best = {segment, true, searched};
    }
    return best;
}

} // namespace

int64_t tile_sort_cost(const oar_call *call, const row_job &job) {
    return plan_tiles(call, job).cost;
}

oar_status sort_in_tiles(const oar_call *call, const row_job &job) {
    const tile_plan plan = plan_tiles(call, job);
    const int64_t segment = plan.segment;
    tiling tile = {};
    tile.segment_bits = bit_width(segment - 1);
    tile.pieces = int(oar_ceil_div(job.length, segment));
    if (tile.pieces == 1) {
        const bool strided = job.in.step != 1 || job.out.step != 1;
        const int64_t share = ceil_power(job.rows * segment / (4 * limits(call).processors));
        const int64_t wanted = oar_min_i64(oar_max_i64(share, 64 * thread_items),
                                           strided && segment >= 512 ? 4096 : 2048);
        tile.row_bits =
            max(bit_width(oar_min_i64(wanted, largest_tile(call, job)) - 1) - tile.segment_bits, 0);
        tile.in_across = job.in.step == 1 ? 0 : min(tile.row_bits, 3);
        tile.out_across = job.out.step == 1 ? 0 : min(tile.row_bits, 3);
    } else if (!plan.searched) {
        OAR_TRY(reserve_runs(call, job, tile.runs));
    } else {
        const int64_t total = oar_round_up(job.rows * job.length, 4);
        OAR_WORKSPACE(call, tile.piece_order, total + total * oar_dtype_size(job.dtype) / 2);
        tile.piece_keys = tile.piece_order + total;
    }
    const int slots = int(segment) << tile.row_bits;
    const grid tiles = {oar_ceil_div(job.rows, int64_t(1) << tile.row_bits), slots / thread_items,
                        size_t(slots) * slot_bytes(job), tile.pieces};
    return for_width(job.dtype, [&](auto bits) {
        OAR_TRY(launch(call, sort_tiles<decltype(bits)>, tiles, job, tile));
        if (!plan.searched)
            return tile.pieces == 1 ? OAR_OK : merge_runs(call, job, tile.runs, segment);
        const int shares = int(oar_ceil_div(tile.pieces - 1, thread_searches));
        const int element_bits = shares <= 2 ? 8 : 6;
        return launch(
            call, merge_pieces<decltype(bits)>,
            {job.rows, shares << element_bits, 0, oar_ceil_div(job.length, 1 << element_bits)}, job,
            tile, element_bits);
    });
}

} // namespace gpu::rank
