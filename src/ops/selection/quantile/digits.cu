// Quantiles of long rows. One histogram for each digit finds the keys of a spot's two ranks. Blocks
// that share a row take a launch for each digit, and the last to finish reads their histogram.
#include "ops/selection/quantile/job.cuh"

#include "engines/rank/gpu/block_collectives.cuh"
#include "gpu/arrival.cuh"

namespace gpu::quantile {
namespace {

using count_t = unsigned long long; // the type of the 64-bit atomics

constexpr int block_threads = 512, digit_bits = 11, bins = 1 << digit_bits;
static_assert(bins == block_threads * rank::thread_bins);
constexpr int64_t tile_elements = int64_t(batch) * block_threads;

// The leading digits of the key sought, and the number of keys with lesser ones.
struct progress {
    count_t prefix, below;
};

// Of one spot in one row. It starts as zeros.
struct shared_search {
    count_t histogram[bins];
    progress known;
    count_t inverted_next;
    uint32_t has_nan, arrivals;
};

// Finds the digits from bit `top` of the keys down to bit `bottom`. Without `searches`, a block has
// a row to itself. Each row of the grid takes one spot.
template <typename Key>
__global__ void __launch_bounds__(block_threads)
    find_digits(const __grid_constant__ job j, const __grid_constant__ spots wanted,
                shared_search *searches, const uint32_t splits, int top, const int bottom) {
    __shared__ uint32_t histogram[bins];
    __shared__ count_t inverted_next; // of the least key above those in the histogram
    const oar_spot spot = wanted.of[blockIdx.y];
    const int64_t row = blockIdx.x / splits;
    shared_search *search = searches ? searches + blockIdx.y * j.rows + row : nullptr;
    progress known = search ? search->known : progress{};
    while (top > bottom) {
        const int width = min(top, +digit_bits);
        top -= width;
        for (int bin = threadIdx.x; bin < bins; bin += block_threads)
            histogram[bin] = 0;
        inverted_next = 0;
        __syncthreads();
        const Key first = Key(known.prefix << width), last = first + ((1U << width) - 1);
        Key next = no_entry<Key>, greatest = 0;
        for (int64_t at = blockIdx.x % splits * tile_elements + threadIdx.x; at < j.length;
             at += splits * tile_elements) {
            const int count = int(min(j.length - at, +tile_elements) - 1);
            Key bits[batch];
            j.fetch(row * j.length + at, block_threads, count / block_threads + 1, bits);
#pragma unroll
            for (int i = 0; i < batch && i * block_threads <= count; i++) {
                const Key key = j.codec.key(bits[i]), digit = (key >> top) - first;
                if (digit < 1U << width)
                    atomicAdd(&histogram[digit], 1U);
                next = key > last ? min(next, key) : next;
                greatest = max(greatest, key);
            }
        }
        next = warp_reduce(next, [](Key a, Key b) { return min(a, b); });
        if (top == 0 && lane() == 0)
            atomicMax(&inverted_next, ~count_t(next));
        bool has_nan = __syncthreads_or(j.is_nan(greatest));

        pack<count_t, rank::thread_bins> own;
        if (search) {
            for (int bin = threadIdx.x; bin < bins; bin += block_threads)
                if (histogram[bin])
                    atomicAdd(&search->histogram[bin], count_t(histogram[bin]));
            if (threadIdx.x == 0 && top == 0)
                atomicMax(&search->inverted_next, inverted_next);
            if (threadIdx.x == 0 && has_nan)
                search->has_nan = 1;
            if (!arrives_last(&search->arrivals, splits))
                return;
            auto &joined = reinterpret_cast<decltype(own) *>(search->histogram)[threadIdx.x];
            own = joined;
            joined = {};
            has_nan = search->has_nan;
        } else {
            for (int i = 0; i < rank::thread_bins; i++)
                own.items[i] = histogram[threadIdx.x * rank::thread_bins + i];
        }
        const count_t place = count_t(spot.rank) - known.below;
        const rank::located<count_t> lower = rank::locate_rank(own, place);
        known = {first + uint32_t(lower.bin), known.below + lower.below};
        if (top > 0)
            continue;
        const int upper = rank::locate_rank(own, place + (spot.share > 0)).bin;
        next = Key(~(search ? search->inverted_next : inverted_next));
        if (threadIdx.x == 0)
            j.blend((wanted.first + blockIdx.y) * j.rows + row, Key(known.prefix),
                    upper < 0 ? next : first + upper, spot.share, has_nan);
    }
    if (search && threadIdx.x == 0)
        search->known = known;
}

} // namespace

oar_status count_digits(const oar_call *call, const oar_quantiles &wanted, const job &j) {
    const auto kernel = j.key_bits == 64 ? find_digits<uint64_t> : find_digits<uint32_t>;
    return for_spots(wanted, j.length, [&](const spots &some) {
        const int64_t count = j.rows * some.count;
        const int64_t splits = oar_max_i64(
            oar_min_i64(3 * limits(call).processors / count, j.length / (2 * tile_elements)),
            j.length / INT32_MAX + 1); // a block counts in 32 bits
        shared_search *searches = nullptr;
        if (splits > 1) {
            OAR_WORKSPACE(call, searches, count);
            OAR_TRY(fill_bytes(call, searches, 0, count * sizeof *searches));
        }
        const int step = searches ? digit_bits : j.key_bits;
        for (int top = j.key_bits; top > 0; top -= step)
            OAR_TRY(launch(call, kernel, {j.rows * splits, block_threads, 0, some.count}, j, some,
                           searches, uint32_t(splits), top, top > step ? top - step : 0));
        return OAR_OK;
    });
}

} // namespace gpu::quantile
