// A block's selection of the least entries of a row, for use inside any kernel.
//
// Entries are distinct unsigned numbers, usually from entry_format. They come from a loader:
// load(i), for i below `count`, gives an entry, or no_entry for an element that takes no part. It
// is called several times for each i, and is fastest without branches. The count, k and whatever
// the loader tests may be known on the device alone.
//
//     block_selector<uint64_t> best(port::dynamic_shared(), capacity);
//     const int found = best.sorted(count, k, [&](uint32_t i) {
//         return passes(i) ? format.make(codec.key(score_bits[i]), i) : no_entry<uint64_t>;
//     });
//     ... format.index(best[rank]), for rank below `found` ...
//
// For the next k, let the loader refuse entries up to the last one taken. The block's size is a
// power of two, and all its threads make each call with the same arguments. A call ends with a
// barrier; what the loader reads from shared memory needs the caller's before it.
#pragma once

#include "engines/rank/gpu/block_sort.cuh"

namespace gpu::rank {

template <typename Entry>
class block_selector {
  public:
    // Any capacity from k to 32,768 works. This one leaves room for the quickest route.
    __host__ __device__ static constexpr int capacity_for(int k) {
        return k + (k <= 2048 ? k / 2 : k / 8) + counted_most;
    }

    // A multiple of 16.
    __host__ __device__ static constexpr size_t shared_bytes(int capacity, int threads) {
        const int slots = slots_for(capacity), bins = thread_bins * threads;
        return slots * (sizeof(Entry) + sizeof(uint16_t)) +
               (slots > bins ? slots : bins) * sizeof(uint32_t);
    }

    // `shared` is aligned to 16 bytes.
    __device__ block_selector(void *shared, int most)
        : entries(static_cast<Entry *>(shared)),
          order(reinterpret_cast<uint16_t *>(entries + slots_for(most))),
          words(reinterpret_cast<uint32_t *>(order + slots_for(most))), capacity(most) {}

    // Puts the k least entries in order, and returns their number: fewer than k if there are no
    // more. See `gather` for `guess`.
    template <typename Load>
    __device__ int sorted(uint32_t count, int k, Load load, Entry guess = no_entry<Entry>) {
        return min(sort(gather(count, k, load, guess)), k);
    }

    __device__ Entry operator[](int rank) const { return entries[order[rank]]; }

    // The entry of one rank, counted from 0, which must exist. Any capacity serves any rank.
    template <typename Load>
    __device__ Entry at_rank(uint32_t count, uint32_t rank, Load load) {
        const auto row = visitor(count, load);
        const uint32_t most = min(capacity, int(counted_most));
        const window found = narrow(row, survey(row), rank + 1, most, false);
        const uint32_t held = sort(int(min(collect(row, found.range), uint32_t(capacity))));
        // A row that has changed between the passes may lack the rank, or repeat an entry.
        const uint32_t slot = rank - found.below < held ? order[rank - found.below] : held;
        return slot < held ? entries[slot] : load(0);
    }

    // Gathers, in no order, every entry up to a ceiling that lets in at least the k least, and
    // returns their number. A `guess` at the ceiling must let those in too, and saves a pass over
    // the row if it lets in few more: no_entry - 1 suits a loader that refuses most elements.
    template <typename Load>
    __device__ int gather(uint32_t count, int k, Load load, Entry guess = no_entry<Entry>) {
        const auto row = visitor(count, load);
        const int goal = min(capacity, k + k / 16 + 8);
        if (k == 0)
            return __syncthreads(), 0;
        if (count <= uint32_t(min(capacity, max(goal + k / 8, int(counted_most)))))
            guess = no_entry<Entry> - 1;
        // Each route gives a lower ceiling than the one before, at a higher cost.
        enum { by_guess, by_minima, by_histogram };
        const bool minima_suffice = k <= thread_bins * int(blockDim.x) / 2;
        for (int route = guess == no_entry<Entry> ? by_minima : by_guess;; route++) {
            if (route == by_guess)
                ceiling = guess;
            else if (route == by_minima && minima_suffice)
                ceiling = ceiling_from_minima(row, k, goal);
            else
                ceiling = narrow(row, survey(row), k, goal, true).range.high, route = by_histogram;
            const uint32_t found = collect(row, {0, ceiling});
            if (found <= uint32_t(capacity) || route == by_histogram)
                return int(min(found, uint32_t(capacity)));
        }
    }

    __device__ Entry gathered(int slot) const { return entries[slot]; }
    __device__ Entry gathered_ceiling() const { return ceiling; }

    // Orders the `found` entries that were gathered, and returns `found`.
    __device__ int sort(int found) {
        if (found <= counted_most) {
#pragma unroll 1
            for (int slot = threadIdx.x; slot < found; slot += int(blockDim.x)) {
                const Entry own = entries[slot];
                int rank = 0;
#pragma unroll 8
                for (int other = 0; other < found; other++)
                    rank += entries[other] < own;
                order[rank] = uint16_t(slot);
            }
            __syncthreads();
            return found;
        }
        bounds<Entry> own;
#pragma unroll 1
        for (int slot = threadIdx.x; slot < found; slot += int(blockDim.x))
            own.include(entries[slot]);
        block_sorter<Entry>{entries, words, order, found, ceil_power(found), found}.sort(
            block_bounds(own));
        return found;
    }

    // At least `capacity` words, aligned to 16 bytes, that are the caller's between calls.
    __device__ uint32_t *scratch() const { return words; }

  private:
    static constexpr int counted_most = 96; // so few entries are ranked by comparing all pairs
    static constexpr int batch = 4;         // loads in flight per thread

    Entry *entries;
    uint16_t *order;
    uint32_t *words; // the histogram, and later the sort's scratch
    int capacity;
    Entry ceiling = 0;

    struct window {
        bounds<Entry> range;
        uint32_t below; // entries less than the range
    };

    __host__ __device__ static constexpr int slots_for(int capacity) {
        return (capacity + network_items - 1) & -network_items;
    }

    template <typename Load>
    struct row_visitor {
        uint32_t count;
        Load load;

        // Calls body(entry, place in the batch) on this thread's share of the row.
        template <typename Body>
        __device__ void operator()(Body body) const {
#pragma unroll 1
            for (uint32_t base = threadIdx.x; base < count; base += batch * blockDim.x) {
                Entry loaded[batch];
#pragma unroll
                for (int i = 0; i < batch; i++)
                    loaded[i] = load(min(base + i * blockDim.x, count - 1));
#pragma unroll
                for (int i = 0; i < batch; i++)
                    if (base + i * blockDim.x < count)
                        body(loaded[i], i);
            }
        }
    };

    template <typename Load>
    __device__ static row_visitor<Load> visitor(uint32_t count, Load load) {
        return {count, load};
    }

    template <typename Row>
    __device__ static bounds<Entry> survey(const Row &row) {
        bounds<Entry> own;
        row([&](Entry entry, int) {
            if (entry != no_entry<Entry>)
                own.include(entry);
        });
        return block_bounds(own);
    }

    // Shrinks a range around the k-th entry until it holds at most `most`, counting those below it
    // too if `with_lesser`. A row of fewer than k keeps its range.
    template <typename Row>
    __device__ window narrow(const Row &row, bounds<Entry> range, uint32_t k, uint32_t most,
                             bool with_lesser) const {
        using bins = pack<uint32_t, thread_bins>;
        bins &own = reinterpret_cast<bins *>(words)[threadIdx.x];
        const int bin_bits = __ffs(int(thread_bins * blockDim.x)) - 1;
        uint32_t below = 0;
        while (range.low < range.high) {
            const Entry width = range.high - range.low;
            const int shift = max(bit_width(width) - bin_bits, 0);
            own = {};
            __syncthreads();
            row([&](Entry entry, int) {
                if (entry - range.low <= width)
                    atomicAdd(&words[uint32_t((entry - range.low) >> shift)], 1U);
            });
            __syncthreads();
            const located<uint32_t> spot = locate_rank(bins(own), k - 1 - below);
            if (spot.bin < 0)
                break;
            const Entry bin_width = (Entry(1) << shift) - 1;
            range.low += Entry(spot.bin) << shift;
            range.high = range.high - range.low > bin_width ? range.low + bin_width : range.high;
            below += spot.below;
            if ((with_lesser ? below : 0) + spot.inside <= most)
                break;
        }
        return {range, below};
    }

    // The k-th least of the minima of disjoint parts of a row is a ceiling for it, and a close one
    // while the parts outnumber k. Finding it takes no atomics per element.
    template <typename Row>
    __device__ Entry ceiling_from_minima(const Row &row, int k, int goal) const {
        Entry minima[batch];
#pragma unroll
        for (Entry &least : minima)
            least = no_entry<Entry>;
        row([&](Entry entry, int i) { minima[i] = entry < minima[i] ? entry : minima[i]; });
        const auto parts = [&](auto body) {
#pragma unroll
            for (int i = 0; i < batch; i++)
                body(minima[i], i);
        };
        const bounds<Entry> all = survey(parts);
        const Entry found = narrow(parts, all, k, goal, true).range.high;
        // With fewer than k minima, the greatest of them bounds nothing.
        return found == all.high ? no_entry<Entry> - 1 : found;
    }

    // Returns how many entries lie in `range`, of which the first `capacity` are stored.
    template <typename Row>
    __device__ uint32_t collect(const Row &row, bounds<Entry> range) {
        __shared__ uint32_t found;
        __syncthreads();
        if (threadIdx.x == 0)
            found = 0;
        __syncthreads();
        row([&](Entry entry, int) {
            if (entry >= range.low && entry <= range.high) {
                const uint32_t slot = atomicAdd(&found, 1U);
                if (slot < uint32_t(capacity))
                    entries[slot] = entry;
            }
        });
        __syncthreads();
        return found;
    }
};

} // namespace gpu::rank
