// Quantiles of rows that a team of threads holds in its registers. A rank's key is found bit by
// bit, by counting the keys below it.
#include "ops/selection/quantile/job.cuh"

#include "gpu/team.cuh"

namespace gpu::quantile {
namespace {

constexpr int warp_block_threads = 256, thread_bytes = 128;

template <typename T>
__device__ T team_min(const teams &team, T own) {
    T values[] = {own};
    team.reduce(values, no_entry<T>, [](T a, T b) { return min(a, b); });
    return values[0];
}

// The number of a rank is the least that is not below `floor`. So many numbers are less than it,
// and so many are no greater.
template <typename Number>
struct bracket {
    Number floor;
    int less, at_most;
};

// Among `count` numbers of `bits` bits, of which this thread has own_below(n) that are below n.
template <typename Number, typename Below>
__device__ bracket<Number> bisect(const teams &team, int bits, int count, int rank,
                                  Below own_below) {
    bracket<Number> found = {0, 0, count};
#pragma unroll 1
    while (bits-- > 0) {
        const bool open = found.at_most - found.less > 1;
        if (team.size() > 1 ? !port::ballot(open) : !open) // a warp's teams shuffle together
            break;
        const Number middle = found.floor | Number(1) << bits;
        int below[] = {own_below(middle)};
        team.sum(below);
        if (below[0] <= rank)
            found.floor = middle, found.less = below[0];
        else
            found.at_most = below[0];
    }
    return found;
}

// Member m of a team has the elements m, m + size and so on. Places past the end hold no_entry.
template <typename Key>
struct held_keys {
    static constexpr int most_batches = thread_bytes / sizeof(Key) / batch;
    Key keys[most_batches][batch];
    int batches;

    template <typename Body>
    __device__ void for_each(Body body) {
#pragma unroll
        for (int b = 0; b < most_batches; b++) {
            if (b == batches)
                break;
#pragma unroll
            for (int i = 0; i < batch; i++)
                body(keys[b][i], b * batch + i);
        }
    }
};

// The index of the `nth` of a row's `count` marked elements.
__device__ uint32_t nth_marked(const teams &team, int length, uint32_t marks, int count, int nth) {
    const auto marks_from = [&](uint32_t index) {
        const int before = (int(index) + team.size() - 1 - team.member()) >> team.size_bits;
        return before < 32 ? marks >> before << before : 0;
    };
    const auto below = [&](uint32_t index) { return __popc(marks ^ marks_from(index)); };
    const uint32_t later =
        marks_from(bisect<uint32_t>(team, bit_width(length - 1), count, nth, below).floor);
    return team_min(team, later ? uint32_t((__ffs(int(later)) - 1) * team.size() + team.member())
                                : uint32_t(length));
}

// Each row of the grid takes one spot.
template <typename Key>
__global__ void __launch_bounds__(most_block_threads)
    bisect_keys(const __grid_constant__ job j, const __grid_constant__ spots wanted,
                const teams team) {
    const oar_spot spot = wanted.of[blockIdx.y];
    const int64_t row = min(grid_thread() >> team.size_bits, j.rows - 1);
    const int64_t first = j.start(row), step = j.inner << team.size_bits;
    const int length = int(j.length), rank = int(spot.rank);
    const int own = (length + team.size() - 1 - team.member()) >> team.size_bits;
    held_keys<Key> held = {};
    held.batches = ((length - 1) >> team.size_bits) / batch + 1;
#pragma unroll
    for (int b = 0; b < held.most_batches; b++)
        if (b < held.batches)
            j.fetch(first + team.member() * j.inner + b * batch * step, step, own - b * batch,
                    held.keys[b]);
    uint32_t first_nan = uint32_t(length);
    held.for_each([&](Key &key, int i) {
        key = j.codec.key(key);
        if (j.is_nan(key))
            first_nan = min(first_nan, uint32_t(i * team.size() + team.member()));
        key = i < own ? key : no_entry<Key>;
    });
    first_nan = team_min(team, first_nan);

    const bracket<Key> found = bisect<Key>(team, j.key_bits, length, rank, [&](Key middle) {
        int below = 0;
        held.for_each([&](Key key, int) { below += key < middle; });
        return below;
    });
    const auto least_from = [&](Key floor) {
        Key least = no_entry<Key>;
        held.for_each([&](Key key, int) { least = key >= floor ? min(least, key) : least; });
        return team_min(team, least);
    };
    const Key lower = least_from(found.floor);
    const bool writes = grid_thread() == row << team.size_bits;
    if (!j.indices) {
        const Key next = spot.share > 0 ? least_from(lower + 1) : lower;
        if (writes)
            j.blend((wanted.first + blockIdx.y) * j.rows + row, lower,
                    found.at_most > rank + 1 ? lower : next, spot.share, int(first_nan) < length);
        return;
    }
    uint32_t ties = 0;
    held.for_each([&](Key key, int i) { ties |= uint32_t(key == lower) << i; });
    const uint32_t index =
        nth_marked(team, length, ties, found.at_most - found.less, rank - found.less);
    if (writes)
        j.choose(row, int(first_nan) < length ? first_nan : min(index, uint32_t(length - 1)));
}

} // namespace

int64_t most_bisected(oar_dtype dtype) {
    return most_block_threads * thread_bytes / oar_max_i64(oar_dtype_size(dtype), 4);
}

oar_status bisect_rows(const oar_call *call, const oar_quantiles &wanted, const job &j) {
    const int64_t most_each = most_bisected(j.dtype) / most_block_threads;
    int64_t size = power_of_two_above(oar_ceil_div(j.length, most_each));
    // A team grows while that shortens its work and threads would idle, but not out of its warp.
    const int64_t busy_threads = 1024 * limits(call).processors;
    while (size * batch < j.length && size < most_block_threads && size != warp_width &&
           2 * size * j.rows * wanted.count <= busy_threads)
        size *= 2;
    // One that spans warps has a block to itself, as teams end their searches at different bits.
    size = size > warp_width ? oar_max_i64(size, 64) : size;
    const int threads = int(size > warp_width ? size : warp_block_threads);
    return for_spots(wanted, j.length, [&](const spots &some) {
        return launch(call, j.key_bits == 64 ? bisect_keys<uint64_t> : bisect_keys<uint32_t>,
                      {oar_ceil_div(j.rows * size, threads), threads, 0, some.count}, j, some,
                      teams(1, size));
    });
}

} // namespace gpu::quantile
