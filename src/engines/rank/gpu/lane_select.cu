// The first few ranks of short rows, without shared memory. Neighbouring lanes hold a row in their
// registers, in its order, and give up its least key once for each rank.
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

constexpr int block_threads = 256, lane_items = 8;

template <typename Bits>
__device__ pack<Bits, lane_items> load_items(const row_job &job, int64_t row, int first) {
    using items = pack<Bits, lane_items>;
    const Bits *data = job.row_data<Bits>(row);
    if (job.in.step == 1 && job.length % lane_items == 0 &&
        reinterpret_cast<uintptr_t>(data) % alignof(items) == 0)
        return *reinterpret_cast<const items *>(data + min(first, int(job.length) - lane_items));
    items loaded;
#pragma unroll
    for (int i = 0; i < lane_items; i++)
        loaded.items[i] = data[min(first + i, int(job.length) - 1) * job.in.step];
    return loaded;
}

template <typename Bits>
__global__ void __launch_bounds__(block_threads) select_in_lanes(row_job job, int lane_bits) {
    using Key = key_of<Bits>;
    const int lanes = 1 << lane_bits, member = lane() & (lanes - 1), first = member * lane_items;
    const int64_t row = grid_thread() >> lane_bits;
    const pack<Bits, lane_items> loaded = load_items<Bits>(job, min(row, job.rows - 1), first);
    Key keys[lane_items];
#pragma unroll
    for (int i = 0; i < lane_items; i++)
        keys[i] = job.codec.key(loaded.items[i]);
    const int held = row < job.rows ? max(min(int(job.length) - first, +lane_items), 0) : 0;
    uint32_t remaining = (1U << held) - 1;
    // The lanes of this row that come before this one, and so win a tie.
    const lane_mask earlier = lanes_below() >> (lane() - member) << (lane() - member);
    int64_t out = job.out.start(min(row, job.rows - 1)) - job.first * job.out.step;

#pragma unroll 1
    for (int rank = 0; rank < int(job.last); rank++, out += job.out.step) {
        Key own = no_entry<Key>;
        int slot = 0;
#pragma unroll
        for (int i = lane_items - 1; i >= 0; i--) {
            const bool better = (remaining >> i & 1) && keys[i] <= own;
            own = better ? keys[i] : own;
            slot = better ? i : slot;
        }
        Key least = own;
#pragma unroll
        for (int bit = 1; bit < warp_width; bit *= 2)
            if (bit < lanes)
                least = min(least, port::shuffle_xor(least, bit));
        const bool has_least = remaining && own == least;
        if ((port::ballot(has_least) & earlier) || !has_least)
            continue;
        remaining ^= 1U << slot;
        if (rank >= int(job.first))
            job.emit_at<Bits>(out, row, own, first + slot);
    }
}

} // namespace

// A rank takes about as long as half a level of a sorting network. The best 8 of 256 gain
// 1.1x, and the best 4 of 64 gain 1.45x.
bool takes_lanes(const oar_call *call, const row_job &job) {
    return job.length <= lane_items * warp_width &&
           oar_route(call, "rank.lanes", job.last < 2 * bit_width(job.length / 2));
}

oar_status select_by_lanes(const oar_call *call, const row_job &job) {
    const int lane_bits = bit_width((job.length - 1) / lane_items);
    const grid blocks = {oar_ceil_div(job.rows << lane_bits, block_threads), block_threads};
    return for_width(job.dtype, [&](auto bits) {
        return launch(call, select_in_lanes<decltype(bits)>, blocks, job, lane_bits);
    });
}

} // namespace gpu::rank
