// The strided-copy engine's choice of method, and its direct kernel.
#include "engines/copy/gpu/copy.cuh"

namespace movement {
namespace {

// Below this many units a copy takes no longer than its launch, whatever the method.
constexpr int64_t few_units = 1 << 14;
constexpr int64_t most_units = int64_t(1) << 30;

struct direct_copy {
    const char *source;
    char *target;
    uint32_t count;
    int rank;
    int mirrored; // if not 0, each chunk holds items of this size, whose order is reversed
    walked_axis axes[OAR_MAX_RANK + 1];
};

// Reverses the order of a chunk's items. __byte_perm's last argument has a hex digit for each byte
// of the result, which says where it comes from.
__device__ inline chunk mirror(chunk c, int item) {
    if (item == 8)
        return {{c.items[2], c.items[3], c.items[0], c.items[1]}};
    const uint32_t order = item == 1 ? 0x0123 : item == 2 ? 0x1032 : 0x3210;
    return {{__byte_perm(c.items[3], 0, order), __byte_perm(c.items[2], 0, order),
             __byte_perm(c.items[1], 0, order), __byte_perm(c.items[0], 0, order)}};
}

template <typename Unit>
constexpr int units_per_thread = sizeof(Unit) == sizeof(chunk) ? 2 : 4;

// Each thread works out where its units lie on both sides.
template <typename Unit>
__global__ void __launch_bounds__(block_threads)
    copy_units(const __grid_constant__ direct_copy copy) {
    constexpr int batch = units_per_thread<Unit>;
    const uint32_t first = blockIdx.x * (batch * block_threads) + threadIdx.x;
    uint32_t rest[batch];
    int64_t from[batch] = {}, to[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++)
        rest[i] = first + i * block_threads;
#pragma unroll 1
    for (int a = 0; a < copy.rank; a++) {
        const auto axis = copy.axes[a];
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const uint32_t outer = axis.extent.quotient(rest[i]);
            const int64_t index = rest[i] - outer * axis.extent.value;
            from[i] += index * axis.from;
            to[i] += index * axis.to;
            rest[i] = outer;
        }
    }
    Unit units[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++)
        if (first + i * block_threads < copy.count)
            units[i] = *reinterpret_cast<const Unit *>(copy.source + from[i]);
#pragma unroll
    for (int i = 0; i < batch; i++) {
        if constexpr (std::is_same_v<Unit, chunk>)
            if (copy.mirrored)
                units[i] = mirror(units[i], copy.mirrored);
        if (first + i * block_threads < copy.count)
            *reinterpret_cast<Unit *>(copy.target + to[i]) = units[i];
    }
}

template <typename Unit>
oar_status launch_units(const oar_call *call, const direct_copy &copy) {
    const int64_t blocks = oar_ceil_div(copy.count, units_per_thread<Unit> * block_threads);
    return gpu::launch(call, copy_units<Unit>, {blocks, block_threads}, copy);
}

// The plan's item is a unit: a power of two up to a chunk, and aligned.
oar_status copy_direct(const oar_call *call, const oar_copy_plan &plan, int mirrored) {
    const int64_t count = oar_copy_items(&plan);
    if (count > most_units) { // in halves, so that indices keep to 32 bits
        int outer = plan.rank - 1;
        while (plan.axes[outer].extent == 1)
            outer--;
        const oar_copy_axis axis = plan.axes[outer];
        oar_copy_plan half = plan;
        half.axes[outer].extent = axis.extent / 2;
        OAR_TRY(copy_direct(call, half, mirrored));
        half.source += axis.extent / 2 * axis.from;
        half.target += axis.extent / 2 * axis.to;
        half.axes[outer].extent = axis.extent - axis.extent / 2;
        return copy_direct(call, half, mirrored);
    }
    direct_copy copy = {plan.source, plan.target, uint32_t(count), plan.rank, mirrored, {}};
    for (int i = 0; i < plan.rank; i++)
        copy.axes[i] = {gpu::divisor<uint32_t>(plan.axes[i].extent), plan.axes[i].from,
                        plan.axes[i].to};
    switch (plan.item) {
    case 1: return launch_units<uint8_t>(call, copy);
    case 2: return launch_units<uint16_t>(call, copy);
    case 4: return launch_units<uint32_t>(call, copy);
    case 8: return launch_units<uint64_t>(call, copy);
    default: return launch_units<chunk>(call, copy);
    }
}

// Whether the innermost axis reverses narrow items in rows of aligned chunks.
bool reverses_chunks(const oar_copy_plan &plan) {
    constexpr int64_t wide = sizeof(chunk);
    if (plan.rank == 0 || plan.item >= wide || wide % plan.item != 0)
        return false;
    const oar_copy_axis row = plan.axes[0];
    uint64_t bits = uintptr_t(plan.source + plan.item) | uintptr_t(plan.target) |
                    uint64_t(row.extent * plan.item);
    for (int a = 1; a < plan.rank; a++)
        bits |= uint64_t(plan.axes[a].from | plan.axes[a].to);
    return row.to == plan.item && row.from == -plan.item && bits % wide == 0;
}

oar_status copy_mirrored(const oar_call *call, oar_copy_plan &plan) {
    constexpr int64_t wide = sizeof(chunk);
    const int64_t item = plan.item;
    plan.source += item - wide;
    plan.axes[0] = {plan.axes[0].extent * item / wide, -wide, wide};
    plan.item = wide;
    return copy_direct(call, plan, int(item));
}

// Whether the direct kernel has wide units, and uses all of each sector that a block reads: because
// items are long, or rows are, or the first two axes together lie within a block's share.
bool suits_direct(const oar_copy_plan &plan, int unit) {
    constexpr int64_t sector_bytes = 32, block_bytes = 4096;
    if (unit < 8 || plan.rank == 0 || plan.item >= 2 * sector_bytes)
        return unit >= 8;
    const int64_t row_bytes = plan.axes[0].extent * plan.item,
                  step = oar_abs_i64(plan.axes[0].from);
    switch (oar_copy_nearest_axis(&plan, 0)) {
    case 0: return plan.axes[0].extent * step >= sector_bytes || step <= plan.item;
    case 1:
        return plan.axes[1].to == row_bytes && plan.axes[1].extent * plan.item >= sector_bytes &&
               row_bytes * plan.axes[1].extent <= block_bytes;
    default: return false;
    }
}

oar_status copy(const oar_call *call, oar_copy_plan &plan) {
    const int64_t item = plan.item;
    if (reverses_chunks(plan) && oar_route(call, "copy.mirror", true))
        return copy_mirrored(call, plan);
    const int unit = unit_dividing(placement_bits(plan) | uint64_t(item));
    bool done = false;
    if (oar_route(call, "copy.shared",
                  !suits_direct(plan, unit) && oar_copy_items(&plan) * item > few_units * unit)) {
        OAR_TRY(copy_transposed(call, plan, false, &done));
        if (!done)
            OAR_TRY(copy_staged(call, plan, &done));
        if (!done)
            OAR_TRY(copy_transposed(call, plan, true, &done));
    }
    oar_copy_split_item(&plan, unit);
    return done ? OAR_OK : copy_direct(call, plan, 0);
}

} // namespace

} // namespace movement

oar_status gpu::relayout(const oar_call *call, const oar_tensor *source, const oar_tensor *target) {
    oar_copy_plan plan;
    return oar_copy_plan_make(&plan, source, target) ? movement::copy(call, plan) : OAR_OK;
}
