// The GPU's gather and take_along_axis: each thread moves a few items of up to 16 bytes.
#include "engines/index/gpu/take_tiles.cuh"

namespace taking {
namespace {

constexpr int block_threads = 256, batch = 4, usual_rank = 3;

// The outermost axis takes what is left of the item's number, so it needs no division.
template <typename Index, int Rank>
struct layout {
    using Offset = std::make_signed_t<Index>;
    gpu::divisor<Index> extents[Rank];
    Offset x_strides[Rank], index_strides[Rank], step; // in items and in indices
    Index count;
    int rank;
};

template <typename Item, typename Index, int Rank>
__global__ void __launch_bounds__(block_threads)
    take_items(const Item *x, Item *out, layout<Index, Rank> shape, gpu::index_guard guard,
               Item undefined) {
    using Offset = std::make_signed_t<Index>;
    if (!guard.passes())
        return;
    const Index first = Index(blockIdx.x) * (block_threads * batch) + threadIdx.x;
    Offset sources[batch], at[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
        Index rest = min(Index(first + i * block_threads), Index(shape.count - 1));
        sources[i] = at[i] = 0;
#pragma unroll
        for (int axis = 0; axis < Rank; axis++) {
            if (Rank > usual_rank && axis >= shape.rank)
                break;
            const Index outer = axis + 1 < Rank ? shape.extents[axis].quotient(rest) : 0;
            const auto position = Offset(rest - outer * shape.extents[axis].value);
            sources[i] += position * shape.x_strides[axis];
            at[i] += position * shape.index_strides[axis];
            rest = outer;
        }
    }
    Index picks[batch];
    guard.load(at, picks);
    Item items[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
        items[i] = undefined;
        if (picks[i] != gpu::no_index<Index>)
            items[i] = x[sources[i] + Offset(picks[i]) * shape.step];
    }
#pragma unroll
    for (int i = 0; i < batch; i++)
        if (first + i * block_threads < shape.count)
            out[first + i * block_threads] = items[i];
}

template <typename Item, typename Shape>
oar_status launch_guarded(const oar_call *call, const oar_take &take,
                          void (*kernel)(const Item *, Item *, Shape, gpu::index_guard, Item),
                          const gpu::grid &grid, const Shape &shape) {
    gpu::index_guard guard;
    OAR_TRY(gpu::guard_given_output(call, take.indices, grid.blocks, &guard));
    Item undefined;
    memset(&undefined, take.undefined, sizeof undefined);
    return gpu::launch(call, kernel, grid, reinterpret_cast<const Item *>(take.it.data[OAR_PICKED]),
                       reinterpret_cast<Item *>(take.out), shape, guard, undefined);
}

template <typename Item, typename Index, int Rank>
oar_status launch(const oar_call *call, const oar_take &take, int64_t count) {
    using Offset = std::make_signed_t<Index>;
    layout<Index, Rank> shape = {};
    for (auto &extent : shape.extents)
        extent = gpu::divisor<Index>(1);
    for (int axis = 0; axis < take.it.rank; axis++) {
        shape.extents[axis] = gpu::divisor<Index>(take.it.axes[axis].extent);
        shape.x_strides[axis] =
            Offset(take.it.axes[axis].strides[OAR_PICKED] / int64_t(sizeof(Item)));
        shape.index_strides[axis] =
            Offset(take.it.axes[axis].strides[OAR_INDEX] / oar_element_bytes(take.indices.dtype));
    }
    shape.step = Offset(take.step / int64_t(sizeof(Item)));
    shape.count = Index(count);
    shape.rank = take.it.rank;
    return launch_guarded(call, take, take_items<Item, Index, Rank>,
                          {oar_ceil_div(count, block_threads * batch), block_threads}, shape);
}

template <typename Item>
oar_status launch_items(const oar_call *call, const oar_take &take) {
    const int64_t count = oar_iteration_count(&take.it);
    int64_t reach = oar_max_i64(llabs(take.step), take.size) * take.indices.extent;
    for (int axis = 0; axis < take.it.rank; axis++)
        reach += llabs(take.it.axes[axis].strides[OAR_PICKED]) * take.it.axes[axis].extent;
    if (take.it.rank > usual_rank || count >= 1 << 30 || reach / take.size >= INT32_MAX)
        return launch<Item, uint64_t, OAR_MAX_RANK + 1>(call, take, count);
    tiling tiles;
    if (const gpu::grid grid = plan_tiles(call, take, tiles); grid.blocks > 0)
        return launch_guarded(call, take, take_in_tiles<Item>, grid, tiles);
    return take.it.rank == usual_rank || !oar_route(call, "take.two_axes", true)
               ? launch<Item, uint32_t, usual_rank>(call, take, count)
               : launch<Item, uint32_t, usual_rank - 1>(call, take, count);
}

// The widest power of two, up to 16 bytes, on which every run begins and ends.
int64_t item_size(const oar_take &take) {
    const int64_t run = oar_take_run_bytes(&take);
    uint64_t bits = 16 | run | take.step | reinterpret_cast<uintptr_t>(take.it.data[OAR_PICKED]) |
                    reinterpret_cast<uintptr_t>(take.out);
    for (int axis = run > take.size ? 1 : 0; axis < take.it.rank; axis++)
        bits |= take.it.axes[axis].strides[OAR_PICKED];
    return int64_t(1) << __builtin_ctzll(bits);
}

} // namespace
} // namespace taking

oar_status oar_take_gpu(const oar_call *call, oar_take *take) {
    using namespace taking;
    const int64_t size = item_size(*take);
    if (oar_take_run_bytes(take) == take->size && size < take->size) {
        // A complex number that is aligned only to its parts is a run of them.
        memmove(take->it.axes + 1, take->it.axes,
                size_t(take->it.rank++) * sizeof take->it.axes[0]);
        take->it.axes[0] = {1, {take->size, 0}};
    }
    oar_take_resize(take, size);
    switch (size) {
    case 1: return launch_items<uint8_t>(call, *take);
    case 2: return launch_items<uint16_t>(call, *take);
    case 4: return launch_items<uint32_t>(call, *take);
    case 8: return launch_items<uint64_t>(call, *take);
    default: return launch_items<gpu::piece>(call, *take);
    }
}
