// Builds the box_tree of grid_nms.cuh. Any order of the boxes gives a correct tree; this one, by
// size and then along a Z curve, gives small nodes. It is stable, so that a crowd stays best first.
#include "engines/rank/gpu/engine.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"

namespace gpu::nms {
namespace {

constexpr int threads = 256, cell_bits = 21, size_bits = 6, key_bits = 2 * cell_bits + size_bits;

template <typename Real>
__device__ bool can_clash(const box<Real> &own) {
    return own.x1 <= own.x2 && own.y1 <= own.y2 &&
           (own.x2 - own.x1) * (own.y2 - own.y1) < Real(INFINITY);
}

// The number of the cell that holds `position`, with a zero after each bit, so that those of x and
// y interleave into a place on the Z curve.
__device__ uint64_t spread_cell(float position) {
    constexpr float half = 1 << (cell_bits - 1);
    uint64_t bits = uint32_t(oar_min_f32(oar_max_f32(position, -half), half - 1) + half);
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF;
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F;
    bits = (bits | bits << 2) & 0x3333333333333333;
    return (bits | bits << 1) & 0x5555555555555555;
}

// Sizes go by powers of four, and each has cells about as large as its boxes.
template <typename Real>
__device__ uint64_t spatial_key(const box<Real> &own) {
    const float side = float(max(own.x2 - own.x1, own.y2 - own.y1));
    const int exponent = int(oar_f32_bits(side) >> 23 & 0xFF) - 127;
    const int size = min(max(exponent + 63, 0) / 2, (1 << size_bits) - 2);
    const int cell_exponent = 2 * size - 62;
    const float per_cell = oar_f32_from_bits(uint32_t(127 - cell_exponent) << 23);
    return uint64_t(size) << 2 * cell_bits |
           spread_cell(float(own.y1 + own.y2) / 2 * per_cell) << 1 |
           spread_cell(float(own.x1 + own.x2) / 2 * per_cell);
}

template <typename Real>
__global__ void make_keys(ranked_boxes<Real> input, uint64_t *keys, uint32_t *ranks) {
    for (int64_t i = grid_thread(); i < input.segments * input.capacity; i += grid_threads()) {
        const int64_t segment = i / input.capacity, rank = i % input.capacity;
        const bool counts = rank < input.length(segment) && can_clash(input.boxes[i]);
        keys[i] = uint64_t(segment) << key_bits |
                  (counts ? spatial_key(input.boxes[i]) : (uint64_t(1) << key_bits) - 1);
        ranks[i] = counts ? uint32_t(rank) : INT32_MAX;
    }
}

// Fills the level above `level`, and level 0 too from `order`. A level's padding is empty nodes.
template <typename Real>
__global__ void bound_level(ranked_boxes<Real> input, const __grid_constant__ box_tree<Real> tree,
                            int level, const uint32_t *order) {
    const int64_t segment = blockIdx.y, i = grid_thread(), parent = i / warp_width;
    const int64_t *starts = tree.starts + level;
    if (parent >= starts[2] - starts[1])
        return;
    box<Real> *boxes = tree.boxes + segment * tree.starts[tree.levels];
    int32_t *ranks = tree.ranks + segment * tree.starts[tree.levels];
    const Real far = Real(INFINITY);
    box<Real> own = {{far, far, -far, -far}};
    int32_t rank = INT32_MAX;
    if (level == 0 && i < input.capacity)
        rank = int32_t(order[segment * input.capacity + i]);
    if (rank != INT32_MAX)
        own = input.boxes[segment * input.capacity + rank];
    if (i < starts[1] - starts[0]) {
        if (level == 0)
            boxes[i] = own, ranks[i] = rank;
        else
            own = boxes[starts[0] + i], rank = ranks[starts[0] + i];
    }
    const auto least = [](auto a, auto b) { return min(a, b); };
    const auto most = [](auto a, auto b) { return max(a, b); };
    own = {{warp_reduce(own.x1, least), warp_reduce(own.y1, least), warp_reduce(own.x2, most),
            warp_reduce(own.y2, most)}};
    rank = warp_reduce(rank, least);
    if (lane() == 0)
        boxes[starts[1] + parent] = own, ranks[starts[1] + parent] = rank;
}

} // namespace

template <typename Real>
void box_tree<Real>::plan(int capacity) {
    levels = 0;
    for (int64_t nodes = capacity; levels < 2 || nodes > 1; levels++) {
        nodes = oar_ceil_div(nodes, warp_width);
        starts[levels + 1] = starts[levels] + nodes * warp_width;
    }
}

template <typename Real>
void box_tree<Real>::reserve(arena &memory, int64_t segments) {
    memory.take(boxes, segments * starts[levels]);
    memory.take(ranks, segments * starts[levels]);
}

template <typename Real>
oar_status box_tree<Real>::build(const oar_call *call, const ranked_boxes<Real> &input) const {
    const int64_t count = input.segments * input.capacity;
    rank::buffers<uint64_t> keys = {};
    rank::buffers<uint32_t> sorted = {};
    OAR_TRY(arena::divide(call, [&](arena &memory) {
        memory.take(keys.current, count), memory.take(keys.spare, count);
        memory.take(sorted.current, count), memory.take(sorted.spare, count);
    }));
    OAR_TRY(launch(call, make_keys<Real>, {blocks_for(count, threads), threads}, input,
                   keys.current, sorted.current));
    OAR_TRY(rank::radix_sorter(call).sort(keys, sorted, count, 0,
                                          key_bits + bit_width(input.segments - 1)));
    for (int level = 0; level + 1 < levels; level++) {
        const int64_t parents = starts[level + 2] - starts[level + 1];
        OAR_TRY(launch(call, bound_level<Real>,
                       {oar_ceil_div(parents * warp_width, threads), threads, 0, input.segments},
                       input, *this, level, sorted.current));
    }
    return OAR_OK;
}

template struct box_tree<float>;
template struct box_tree<double>;

} // namespace gpu::nms
