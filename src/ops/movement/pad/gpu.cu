// Each thread writes one chunk of the result. Where that is not one stretch of x, it is gathered a
// unit at a time, and passes from row to row without a division.
#include "engines/copy/gpu/join.cuh"

#include "args.h"

namespace {

using movement::block_threads;
using movement::chunk;

template <typename Index>
struct padded_axis {
    gpu::divisor<Index> extent, padded;
    std::make_signed_t<Index> before;
    Index stride; // in x

    // The index in x for one that lies outside it. The mode is not constant.
    __device__ Index fold(oar_pad_mode mode, std::make_signed_t<Index> i) const {
        const Index last = extent.value - 1;
        if (mode == OAR_PAD_REFLECT)
            return i < 0 ? -i : 2 * last - i;
        if (mode == OAR_PAD_REPLICATE)
            return i < 0 ? 0 : last;
        const Index rest = extent.remainder(i < 0 ? ~i : i);
        return i < 0 ? last - rest : rest;
    }
};

// Positions and strides count units.
template <typename Index>
struct padding {
    using Offset = std::make_signed_t<Index>;
    static constexpr Index constant_row = ~Index(0);

    const char *x;
    char *out;
    chunk constants;
    oar_pad_mode mode;
    int rank;
    Index count, row_before, row_extent;
    gpu::divisor<Index> item, row;
    padded_axis<Index> axes[OAR_MAX_RANK];

    // Where a row begins in x, and how many more follow it there.
    struct source {
        Index start, following;
    };

    __device__ source find(Index rest) const {
        source found = {0, 0};
#pragma unroll 1
        for (int a = 1; a < rank; a++) {
            const padded_axis<Index> &axis = axes[a];
            const Index outer = axis.padded.quotient(rest), at = rest - outer * axis.padded.value;
            Index i = at - axis.before;
            if (i >= axis.extent.value && mode == OAR_PAD_CONSTANT)
                return {constant_row, 0};
            if (i >= axis.extent.value)
                i = axis.fold(mode, Offset(i));
            else if (a == 1)
                found.following = min(axis.extent.value - i, axis.padded.value - at) - 1;
            found.start += i * axis.stride;
            rest = outer;
        }
        return found;
    }

    // For a column outside x.
    __device__ Index fold_column(Index column) const {
        const Index nth = item.quotient(column);
        return (axes[0].fold(mode, Offset(nth) - axes[0].before) - nth) * item.value + column;
    }
};

template <typename Unit, typename Index>
__global__ void __launch_bounds__(block_threads)
    pad_chunks(const __grid_constant__ padding<Index> p) {
    constexpr Index units = sizeof(chunk) / sizeof(Unit);
    const Index first = (Index(blockIdx.x) * block_threads + threadIdx.x) * units;
    if (first >= p.count)
        return;
    Index row = p.row.quotient(first), column = first - row * p.row.value;
    auto from = p.find(row);
    const Unit *x = reinterpret_cast<const Unit *>(p.x);
    Unit *out = reinterpret_cast<Unit *>(p.out) + first;
    const bool whole = first + units <= p.count && uintptr_t(p.out) % sizeof(chunk) == 0;

    // Whole words may reach a little further on either side, so they keep clear of the row's ends.
    if constexpr (sizeof(Unit) < 4) {
        constexpr Index margin = 4 / sizeof(Unit) - 1;
        const Index i = column - p.row_before;
        if (whole && from.start != p.constant_row && i >= margin && i < p.row_extent &&
            i + units + margin <= p.row_extent && column + units <= p.row.value) {
            const char *at = reinterpret_cast<const char *>(x + (from.start + i));
            *reinterpret_cast<chunk *>(out) = movement::load_by_words(at, uintptr_t(at) % 4);
            return;
        }
    }
    gpu::pack<Unit, units> gathered;
    memcpy(&gathered, &p.constants, sizeof gathered);
#pragma unroll
    for (Index k = 0; k < units; k++, column++) {
        if (first + k >= p.count)
            break;
        if (k > 0 && column == p.row.value) {
            column = 0, row++;
            from = from.following > 0
                       ? decltype(from){from.start + p.row_extent, from.following - 1}
                       : p.find(row);
        }
        Index i = column - p.row_before;
        if (i >= p.row_extent && p.mode != OAR_PAD_CONSTANT)
            i = p.fold_column(column);
        if (i < p.row_extent && from.start != p.constant_row)
            gathered.items[k] = x[from.start + i];
    }
    if (whole) {
        *reinterpret_cast<decltype(gathered) *>(out) = gathered;
        return;
    }
#pragma unroll
    for (Index k = 0; k < units; k++)
        if (first + k < p.count)
            out[k] = gathered.items[k];
}

template <typename Unit, typename Index>
oar_status launch(const oar_call *call, const oar_pad_plan &plan, int64_t bytes) {
    using divisor = gpu::divisor<Index>;
    constexpr int64_t unit = sizeof(Unit);
    padding<Index> p = {plan.x, plan.out, {}, plan.mode, plan.rank, Index(bytes / unit)};
    for (size_t at = 0; at < sizeof(chunk); at += plan.size)
        memcpy(reinterpret_cast<char *>(&p.constants) + at, &plan.constant, plan.size);
    // Where a unit is wider than an item, the first axis counts units.
    const int64_t item = oar_max_i64(plan.item / unit, 1), joined = item * unit / plan.item;
    int64_t stride = item;
    for (int a = 0; a < plan.rank; a++) {
        const oar_pad_axis &axis = plan.axes[a];
        const int64_t by = a == 0 ? joined : 1, extent = axis.extent / by;
        p.axes[a] = {divisor(oar_max_i64(extent, 1)), divisor(axis.padded / by),
                     typename padding<Index>::Offset(axis.before / by), Index(stride)};
        p.axes[a].extent.value = Index(extent);
        stride *= extent;
    }
    p.item = divisor(item), p.row = divisor(item * p.axes[0].padded.value);
    p.row_before = Index(item * p.axes[0].before), p.row_extent = p.axes[1].stride;
    return gpu::launch(call, pad_chunks<Unit, Index>,
                       {oar_ceil_div(bytes, block_threads * sizeof(chunk)), block_threads}, p);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_pad_args>(call);
    oar_pad_plan plan;
    oar_pad_plan_make(&plan, &args);
    const int64_t bytes = oar_tensor_bytes(args.out.output);
    if (!movement::fits_narrow_index(bytes + oar_tensor_bytes(args.x.tensor)))
        return launch<uint8_t, uint64_t>(call, plan, bytes);
    const oar_pad_axis &row = plan.axes[0];
    const bool joins = plan.mode == OAR_PAD_CONSTANT || plan.mode == OAR_PAD_CIRCULAR;
    const int64_t lengths = joins ? (row.extent | row.before | row.padded) * plan.item : plan.item;
    switch (movement::unit_dividing(uintptr_t(plan.x) | uintptr_t(plan.out) | lengths)) {
    case 1: return launch<uint8_t, uint32_t>(call, plan, bytes);
    case 2: return launch<uint16_t, uint32_t>(call, plan, bytes);
    case sizeof(chunk): return launch<chunk, uint32_t>(call, plan, bytes);
    default: return launch<uint32_t, uint32_t>(call, plan, bytes);
    }
}

} // namespace

OAR_GPU_KERNELS(pad) = {{"pad", "pad_gpu", run, OAR_DTYPES_ALL}, {}};
