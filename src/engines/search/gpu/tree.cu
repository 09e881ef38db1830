// The GPU's search for many queries. A block holds the top of a row's tree in shared memory, and
// each level below it costs a query one 32-byte sector.
#include "engines/search/gpu/halving.cuh"

namespace gpu::search {
namespace {

struct tree_plan {
    oar_search_tree tree;
    int depth;       // the top has 2^depth slots
    int64_t slots;   // of one row's tree in workspace: the top, then the levels
    bool has_leaves; // the table's aligned sectors can be read whole
    int margin;      // for search_nearby, or 0 not to try it
};

template <typename Bits>
__global__ void __launch_bounds__(block_threads)
    build_trees(oar_search s, tree_plan plan, key_of<Bits> *trees, sorter_guard guard) {
    const int64_t slot = grid_thread();
    if (!guard.passes() || slot >= plan.slots)
        return;
    const int64_t source = oar_tree_slot_source(&plan.tree, plan.depth, slot);
    key_of<Bits> key[] = {source < 0 ? Bits(0) : row_view<Bits>(s, blockIdx.y).at(s, source)};
    encode<Bits>(key, s.table_dtype);
    trees[blockIdx.y * plan.slots + slot] = source < 0 ? ~key_of<Bits>(0) : key[0];
}

// Takes the top straight from the row, in the row's order.
template <typename Bits>
__device__ void fill_top(const oar_search &s, const row_view<Bits> &row, const tree_plan &plan,
                         key_of<Bits> *top) {
    constexpr int together = 4;
    const auto slots = 1U << plan.depth, separators = uint32_t(oar_tree_separators(&plan.tree, 0));
    for (uint32_t first = threadIdx.x; first < slots; first += together * blockDim.x) {
        key_of<Bits> keys[together] = {};
#pragma unroll
        for (int i = 0; i < together; i++)
            if (first + i * blockDim.x < separators)
                keys[i] = row.at(s, oar_tree_source(&plan.tree, 0, first + i * blockDim.x));
        encode<Bits>(keys, s.table_dtype);
#pragma unroll
        for (int i = 0; i < together; i++) {
            // Counted from 1, a separator's trailing zeros are its height in the top, and its other
            // bits the way there. This inverts oar_tree_top_separator.
            const uint32_t number = first + i * blockDim.x + 1;
            if (number <= slots)
                top[number < slots ? (number + slots) >> __ffs(int(number)) : 0] =
                    number <= separators ? keys[i] : ~key_of<Bits>(0);
        }
    }
}

// Goes from slot n to 2n or 2n + 1. Slots are counted in bytes, which saves a shift at each step.
template <typename Key, int Count>
__device__ void rank_in_top(const Key *top, int depth, const Key (&bounds)[Count],
                            uint32_t (&places)[Count]) {
    const char *bytes = reinterpret_cast<const char *>(top);
    uint32_t at[Count];
#pragma unroll
    for (int i = 0; i < Count; i++)
        at[i] = sizeof(Key);
    for (int step = 0; step < depth; step++) {
#pragma unroll
        for (int i = 0; i < Count; i++)
            at[i] = 2 * at[i] + (*reinterpret_cast<const Key *>(bytes + at[i]) < bounds[i]
                                     ? uint32_t(sizeof(Key))
                                     : 0);
    }
    const Key greatest = top[0];
#pragma unroll
    for (int i = 0; i < Count; i++)
        places[i] = at[i] / uint32_t(sizeof(Key)) - (1U << depth) + (greatest < bounds[i]);
}

// Adds to each place the number of elements below its limit in the aligned sector at that place.
// Two lanes share the sectors of both, as a sector that two instructions read is often fetched
// twice.
template <typename Tag, typename Bits, typename Limit>
__device__ void rank_in_sectors(const Bits *elements, const Limit (&limits)[batch],
                                uint32_t (&places)[batch]) {
    constexpr int width = sector_bytes / 2 / sizeof(Bits);
    using half = pack<Bits, width>;
    const bool odd = threadIdx.x % 2;
    elements += odd ? width : 0;
    uint32_t own_ranks = 0, other_ranks = 0; // a byte for each query
#pragma unroll
    for (int pair = 0; pair < batch; pair += 2) {
        half loaded[2][2]; // of the even lane's sector, and of the odd lane's
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const uint32_t own = places[pair + i], other = port::shuffle_xor(own, 1);
            loaded[i][0] = *reinterpret_cast<const half *>(elements + (odd ? other : own));
            loaded[i][1] = *reinterpret_cast<const half *>(elements + (odd ? own : other));
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const Limit own = limits[pair + i], other = port::shuffle_xor(own, 1);
            uint32_t ranks[2] = {};
#pragma unroll
            for (int k = 0; k < width; k++) {
                ranks[0] += Tag::is_below(loaded[i][0].items[k], odd ? other : own);
                ranks[1] += Tag::is_below(loaded[i][1].items[k], odd ? own : other);
            }
            own_ranks += (odd ? ranks[1] : ranks[0]) << 8 * (pair + i);
            other_ranks += (odd ? ranks[0] : ranks[1]) << 8 * (pair + i);
        }
    }
    own_ranks += port::shuffle_xor(other_ranks, 1);
#pragma unroll
    for (int i = 0; i < batch; i++)
        places[i] += own_ranks >> 8 * i & 0xFF;
}

// Turns the numbers of windows into answers. A window's last element is its separator, which needs
// no second look unless whole sectors are read.
template <typename Tag, typename Bits>
__device__ void search_windows(const oar_search &s, const row_view<Bits> &row,
                               const tree_plan &plan, const key_of<Bits> (&bounds)[batch],
                               uint32_t (&places)[batch]) {
    constexpr uint32_t sector = sector_bytes / sizeof(Bits);
    const bool has_leaves = sizeof(Bits) > 1 && plan.has_leaves;
    const uint32_t reach = (1U << plan.tree.window_bits) - !has_leaves;
    const uint32_t leaf = min(reach, 2 * sector);
    bool aligned = has_leaves;
    decltype(Tag::limit(0)) limits[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
        const int start = int(places[i] << plan.tree.window_bits) - plan.tree.skew;
        places[i] = uint32_t(max(min(start, int(s.length) - int(reach)), 0));
        aligned &= int(places[i]) == start;
        limits[i] = Tag::limit(bounds[i]);
    }
    aligned = port::ballot(!aligned) == 0;
    if (oar_search_is_contiguous(&s))
        halve<Tag>(reach, aligned ? leaf : 0, limits, places,
                   [&](uint32_t at) { return row.elements[at]; });
    else
        halve<Tag>(reach, 0U, limits, places, [&](uint32_t at) { return row.at(s, at); });
    if (!aligned)
        return;
    uint32_t second[batch];
#pragma unroll
    for (int i = 0; i < batch; i++)
        second[i] = places[i] + sector;
    rank_in_sectors<Tag>(row.elements, limits, places);
    if (leaf == sector)
        return;
    // Those who passed the first sector go on. The others all read one, which stays in the cache.
    const auto spare = uint32_t(-plan.tree.skew) % sector;
    bool goes_on[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
        goes_on[i] = places[i] == second[i];
        second[i] = goes_on[i] ? second[i] : spare;
    }
    rank_in_sectors<Tag>(row.elements, limits, second);
#pragma unroll
    for (int i = 0; i < batch; i++)
        places[i] = goes_on[i] ? second[i] : places[i];
}

// Where queries ascend, those that a warp loads together are likely to end close to each other. So
// only one near their middle goes through the top, and all search its part of the row and a margin.
// Returns whether that found the whole warp's answers.
template <typename Bits>
__device__ bool search_nearby(const oar_search &s, const row_view<Bits> &row, const tree_plan &plan,
                              const key_of<Bits> *top, const key_of<Bits> (&bounds)[batch],
                              uint32_t (&places)[batch]) {
    bool ascends = true;
#pragma unroll
    for (int i = 1; i < batch; i++)
        ascends &= bounds[i - 1] <= bounds[i];
    if (port::ballot(!ascends))
        return false;
    key_of<Bits> scout[1] = {}; // query lane % batch, by masks: an index would spill the array
#pragma unroll
    for (int i = 0; i < batch; i++)
        scout[0] |= bounds[i] & -key_of<Bits>(lane() % batch == i);
    uint32_t part[1], starts[batch];
    rank_in_top(top, plan.depth, scout, part);
    const int shift = oar_tree_shift(&plan.tree, plan.tree.levels), length = int(s.length);
    const int reach = min((1 << shift) + 2 * plan.margin, length);
    const int start =
        max(min(int(part[0] << shift) - plan.tree.skew - plan.margin, length - reach), 0);
#pragma unroll
    for (int i = 0; i < batch; i++)
        places[i] = starts[i] = port::shuffle(start, warp_width / 2 + i);
    with_dtype<Bits>(s.table_dtype, [&](auto tag) {
        decltype(tag.limit(0)) limits[batch];
#pragma unroll
        for (int i = 0; i < batch; i++)
            limits[i] = tag.limit(bounds[i]);
        halve<decltype(tag)>(uint32_t(reach), 0U, limits, places,
                             [&](uint32_t at) { return row.elements[at]; });
    });
    bool escapes = false;
#pragma unroll
    for (int i = 0; i < batch; i++)
        escapes |= (places[i] == starts[i] && places[i] > 0) ||
                   (places[i] == starts[i] + reach && int(places[i]) < length);
    return !port::ballot(escapes);
}

// `shares` blocks take turns at the queries of each row. Without `trees` there are no levels, and
// each block takes the top from the table.
template <typename Bits>
__global__ void __launch_bounds__(most_threads)
    search_in_tree(oar_search s, tree_plan plan, const key_of<Bits> *trees,
                   divisor<uint32_t> shares, sorter_guard guard) {
    using Key = key_of<Bits>;
    if (!guard.passes())
        return;
    const int64_t row_number = shares.quotient(blockIdx.x), end = (row_number + 1) * s.queries;
    const int tile = int(blockDim.x) * batch;
    const row_view<Bits> row(s, row_number);
    queries<Bits, batch> next(
        s, end - s.queries + int64_t(shares.remainder(blockIdx.x)) * tile + threadIdx.x, end);

    Key *top = static_cast<Key *>(port::dynamic_shared());
    if (trees) {
        using piece = pack<Key, 16 / sizeof(Key)>;
        trees += row_number * plan.slots;
#pragma unroll 4
        for (uint32_t i = threadIdx.x; i < (sizeof(Key) << plan.depth) / 16; i += blockDim.x)
            reinterpret_cast<piece *>(top)[i] = reinterpret_cast<const piece *>(trees)[i];
        trees += 1 << plan.depth;
    } else {
        fill_top(s, row, plan, top);
    }
    __syncthreads();

    while (port::ballot(next.has(0)) != 0) {
        queries<Bits, batch> own = next;
        next = {s, own.first + int64_t(shares.value) * tile, end};
        own.set_bounds(s);
        uint32_t places[batch];
        if (plan.margin > 0 && search_nearby(s, row, plan, top, own.bounds.keys, places)) {
            own.answer(s, places);
            continue;
        }
        rank_in_top(top, plan.depth, own.bounds.keys, places);
        const Key *keys = trees;
        for (int level = plan.tree.levels - 1; level >= 0;
             keys += oar_tree_slots(&plan.tree, level--)) {
#pragma unroll
            for (int i = 0; i < batch; i++)
                places[i] *= sector_bytes / sizeof(Key);
            rank_in_sectors<unsigned_tag<Key>>(keys, own.bounds.keys, places);
        }
        if (plan.tree.window_bits > 0)
            with_dtype<Bits>(s.table_dtype, [&](auto tag) {
                search_windows<decltype(tag)>(s, row, plan, own.bounds.keys, places);
            });
        own.answer(s, places);
    }
}

// A tree that is not `stored` in workspace has only a top, of at most `top` keys.
tree_plan plan_tree(const oar_call *call, const oar_search &s, int key_size, int64_t top,
                    bool stored) {
    const int skew = oar_search_skew(&s, sector_bytes), sector = sector_bytes / s.table_size;
    tree_plan plan = {{s.length, 0, 0, bit_width(sector_bytes / key_size - 1), 0}};
    // A window of 2 takes no more loads one element at a time.
    plan.has_leaves = skew >= 0 && s.table_size > 1 && (stored || s.length > 2 * top) &&
                      oar_route(call, "search.sectors", true);
    plan.tree.skew = plan.has_leaves ? skew : 0;
    plan.tree.span += plan.tree.skew;
    // With 8-byte keys or 1-byte elements, a key for each sector would pass a quarter of the table.
    const int least = stored            ? (key_size == 8 || s.table_size == 1 ? 2 : 1) * sector
                      : plan.has_leaves ? sector
                                        : 1;
    oar_tree_fit(&plan.tree, bit_width(least - 1), stored ? oar_max_i64(s.queries, top) : top, top);
    plan.depth = bit_width(oar_max_i64(oar_tree_separators(&plan.tree, plan.tree.levels), 2) - 1);
    // Four times what half a warp's sorted queries span on average. Many rows would not stay in the
    // cache, which halving needs.
    if (plan.tree.window_bits > 0 && s.rows == 1 && oar_search_is_contiguous(&s) &&
        s.length <= 2 * s.queries && oar_route(call, "search.nearby", true))
        plan.margin = int(s.length * 2 * warp_width / s.queries) + 8;
    if (stored) {
        plan.depth = int(oar_max_i64(plan.depth, plan.tree.node_bits)); // whole sectors
        plan.slots = (int64_t(1) << plan.depth) + oar_tree_lower_slots(&plan.tree);
    }
    return plan;
}

// The blocks for each row, of which `resident` run at once. More of them even out the last wave,
// but each has to fill a top of `top` keys, and takes `tile` queries at a time.
int64_t choose_shares(const oar_search &s, int64_t resident, int64_t tile, int64_t top) {
    const int64_t tiles = oar_ceil_div(s.queries, tile);
    int64_t best = 1, least_cost = INT64_MAX;
    // Costs are in queries. Starting a block costs half a tile, and four keys of its top one query.
    constexpr int64_t most_waves = 6;
    for (int64_t waves = 1; waves <= most_waves; waves++) {
        const int64_t shares = oar_min_i64(oar_max_i64(waves * resident / s.rows, 1), tiles);
        const int64_t cost = oar_ceil_div(s.rows * shares, resident) *
                             (oar_ceil_div(tiles, shares) * tile + tile / 2 + top / 4);
        if (cost < least_cost)
            best = shares, least_cost = cost;
    }
    return best;
}

template <typename Bits>
oar_status launch_tree(const oar_call *call, const oar_search &s) {
    using Key = key_of<Bits>;
    const device_limits &limits = gpu::limits(call);
    const int64_t count = s.rows * s.queries;
    // Filling the top should take a block no longer than its queries do.
    const int64_t per_processor = oar_min_i64(s.queries, oar_ceil_div(count, limits.processors));
    const int64_t room = limits.shared_bytes / int64_t(sizeof(Key));
    constexpr int64_t least_top = 256;
    const auto fitting = [&](int64_t keys) {
        return int64_t(1) << bit_width(oar_min_i64(oar_max_i64(keys, least_top), room) / 2);
    };
    // A tree in workspace costs a launch, but spares each block the scattered reads of its top.
    // That
    // gains a quarter for 16M queries in 1M f32, and loses in 30,000 f64.
    constexpr int64_t stored_queries = 2048, stored_window = 8;
    const int64_t most = fitting(per_processor);
    const bool stored =
        s.rows <= max_rows && s.length > most &&
        oar_route(call, "search.stored",
                  per_processor >= stored_queries &&
                      s.length > oar_max_i64(stored_window * most, longest_unstored));
    const int64_t top = stored || s.length <= most || s.rows < limits.processors
                            ? most
                            : fitting(per_processor / 3);
    const tree_plan plan = plan_tree(call, s, sizeof(Key), top, stored);

    const size_t shared_bytes = sizeof(Key) << plan.depth;
    const int threads = shared_bytes > 16384                 ? most_threads
                        : s.queries >= block_threads * batch ? block_threads
                                                             : 64;
    const int64_t resident = limits.processors * (most_threads / threads);
    const int64_t shares = choose_shares(s, resident, threads * batch, int64_t(1) << plan.depth);
    sorter_guard guard;
    OAR_TRY(guard_sorter(call, s, s.rows * shares, &guard));
    Key *trees = nullptr;
    if (stored) {
        OAR_WORKSPACE(call, trees, s.rows * plan.slots);
        OAR_TRY(launch(call, build_trees<Bits>,
                       {oar_ceil_div(plan.slots, block_threads), block_threads, 0, s.rows}, s, plan,
                       trees, guard));
    }
    return launch(call, search_in_tree<Bits>, {s.rows * shares, threads, shared_bytes}, s, plan,
                  trees, divisor<uint32_t>(shares), guard);
}

} // namespace

oar_status search_by_tree(const oar_call *call, const oar_search &s) {
    return for_width(s.table_dtype,
                     [&](auto sample) { return launch_tree<decltype(sample)>(call, s); });
}

} // namespace gpu::search
