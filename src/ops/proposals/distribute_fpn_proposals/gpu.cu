// A counting sort in which no block waits for another: each counts for itself the boxes before and
// after its own. With many boxes a first launch counts each chunk of them, for all blocks to share.
#include "engines/index/gpu/counts.cuh"

#include "args.h"

namespace {

constexpr int block_threads = 512, block_warps = block_threads / gpu::warp_width;
constexpr int64_t most_recounted = 16 * block_threads, most_chunks = 1024;

struct job {
    oar_fpn_levels levels;
    gpu::count_vector counts;
    const void *boxes;
    void *out;
    int32_t *restore, *per_level;
    int32_t *chunk_tallies; // [level][chunk], or NULL
    int chunk_rows, chunks, padding_end;
};

// Boxes need only be aligned as their coordinates are.
template <typename T>
struct box_of {
    T corners[4];
};

template <typename T>
__device__ void store_box(void *boxes, int64_t row, const box_of<T> &box) {
    box_of<T> *to = static_cast<box_of<T> *>(boxes) + row;
    if (reinterpret_cast<uintptr_t>(boxes) % 16 == 0)
        *reinterpret_cast<gpu::pack<T, 4> *>(to) = {
            {box.corners[0], box.corners[1], box.corners[2], box.corners[3]}};
    else
        *to = box;
}

template <typename T>
__device__ int level_of(const job &work, const box_of<T> &box) {
    const auto width = gpu::widen(box.corners[2]) - gpu::widen(box.corners[0]);
    const auto height = gpu::widen(box.corners[3]) - gpu::widen(box.corners[1]);
    if constexpr (std::is_same_v<T, double>)
        return int(oar_fpn_level_f64(&work.levels, width, height));
    else
        return int(oar_fpn_level_f32(&work.levels, width, height));
}

// By the whole block: adds the levels of the rows [begin, end) to `tallies`.
template <typename T>
__device__ void tally_rows(const job &work, int64_t begin, int64_t end, int *tallies) {
#pragma unroll 4
    for (int64_t row = begin + threadIdx.x; row < end; row += block_threads)
        atomicAdd(&tallies[level_of(work, static_cast<const box_of<T> *>(work.boxes)[row])], 1);
}

// The same, through the chunks' tallies where there are any.
template <typename T>
__device__ void tally(const job &work, int64_t begin, int64_t end, int *tallies) {
    const int64_t first = oar_ceil_div(begin, work.chunk_rows), last = end / work.chunk_rows;
    if (!work.chunk_tallies || first >= last)
        return tally_rows<T>(work, begin, end, tallies);
    tally_rows<T>(work, begin, first * work.chunk_rows, tallies);
    tally_rows<T>(work, last * work.chunk_rows, end, tallies);
    for (int level = gpu::warp(); level < work.levels.count; level += block_warps) {
        int sum = 0;
        for (int64_t chunk = first + gpu::lane(); chunk < last; chunk += gpu::warp_width)
            sum += work.chunk_tallies[level * work.chunks + chunk];
        sum = gpu::warp_sum(sum);
        if (gpu::lane() == 0)
            atomicAdd(&tallies[level], sum);
    }
}

template <typename T>
__global__ void __launch_bounds__(block_threads) tally_chunks(const __grid_constant__ job work) {
    __shared__ int tallies[OAR_FPN_MAX_LEVELS];
    const int level = int(threadIdx.x);
    const int64_t begin = int64_t(blockIdx.x) * work.chunk_rows;
    if (level < work.levels.count)
        tallies[level] = 0;
    __syncthreads();
    tally_rows<T>(work, begin, min(begin + work.chunk_rows, work.counts.counts.rows), tallies);
    __syncthreads();
    if (level < work.levels.count)
        work.chunk_tallies[level * work.chunks + blockIdx.x] = tallies[level];
}

struct block_state {
    gpu::placement place;
    int before[OAR_FPN_MAX_LEVELS], totals[OAR_FPN_MAX_LEVELS], bases[OAR_FPN_MAX_LEVELS];
    int warp_places[block_warps][OAR_FPN_MAX_LEVELS];
};

// One row for each thread. `state.before` moves on past them.
template <typename T>
__device__ void move_rows(const job &work, block_state &state, int64_t row) {
    const int levels = work.levels.count;
    const int64_t rows = work.counts.counts.rows;
    const bool used = row < state.place.used;
    const box_of<T> box = used ? static_cast<const box_of<T> *>(work.boxes)[row] : box_of<T>{};
    const int own = used ? level_of(work, box) : -1;
    int place = 0;
    for (int level = 0; level < levels; level++) {
        const gpu::lane_mask alike = port::ballot(own == level);
        place = own == level ? gpu::count_lanes(alike & gpu::lanes_below()) : place;
        if (gpu::lane() == 0)
            state.warp_places[gpu::warp()][level] = gpu::count_lanes(alike);
        if (row < work.padding_end && row >= state.totals[level])
            store_box(work.out, level * rows + row, box_of<T>{});
    }
    __syncthreads();
    for (int warp = 0, level = int(threadIdx.x); level < levels && warp < block_warps; warp++) {
        const int boxes = state.warp_places[warp][level];
        state.warp_places[warp][level] = state.before[level];
        state.before[level] += boxes;
    }
    __syncthreads();
    if (used) {
        place += state.warp_places[gpu::warp()][own];
        store_box(work.out, own * rows + place, box);
    }
    if (row < rows)
        work.restore[row] = used ? state.bases[own] + place : 0;
    port::sync_warp();
}

// The first blocks move a chunk of rows each, and the others count an image each.
template <typename T>
__global__ void __launch_bounds__(block_threads) distribute(const __grid_constant__ job work) {
    __shared__ block_state state;
    const oar_counts &counts = work.counts.counts;
    const int64_t image = int64_t(blockIdx.x) - work.chunks;
    const int level = int(threadIdx.x), levels = work.levels.count;
    if (level < levels)
        state.before[level] = state.totals[level] = 0;
    if (gpu::warp() == 0)
        work.counts.locate(-1, image, state.place);
    __syncthreads();
    if (!state.place.valid)
        return work.counts.results.mark_undefined();
    if (image >= 0) {
        tally<T>(work, state.place.begin, state.place.end, state.totals);
        __syncthreads();
        if (level < levels)
            work.per_level[level * counts.images + image] = state.totals[level];
        return;
    }

    const int64_t begin = int64_t(blockIdx.x) * work.chunk_rows, used = state.place.used;
    tally<T>(work, 0, min(begin, used), state.before);
    tally<T>(work, min(begin, used), used, state.totals);
    __syncthreads();
    for (int each = 0, joined = 0; threadIdx.x == 0 && each < levels; each++) {
        state.totals[each] += state.before[each];
        state.bases[each] = counts.padded ? int(each * counts.rows) : joined;
        joined += state.totals[each];
    }
    __syncthreads();
    for (int64_t first = begin; first < min(begin + work.chunk_rows, counts.rows);
         first += block_threads)
        move_rows<T>(work, state, first + threadIdx.x);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_distribute_fpn_proposals_args>(call);
    const oar_counts counts = oar_fpn_counts(&args);
    job work = {};
    oar_fpn_levels_set(&work.levels, &args);
    OAR_TRY(work.counts.prepare(call, counts));
    work.boxes = gpu::data<void>(args.fpn_rois.tensor);
    work.out = gpu::data<void>(args.multi_rois.output);
    work.restore = gpu::data<int32_t>(args.restore_index.output);
    work.per_level = gpu::data<int32_t>(args.rois_num_per_level.output);
    work.chunk_rows = int(oar_round_up(counts.rows / most_chunks + 1, block_threads));
    work.chunks = int(oar_ceil_div(counts.rows, work.chunk_rows));
    work.padding_end = int(oar_padding_end(call, counts.rows));
    return gpu::for_float(args.fpn_rois.tensor->dtype, [&](auto sample) {
        using T = decltype(sample);
        if (counts.rows > most_recounted) {
            OAR_WORKSPACE(call, work.chunk_tallies, work.levels.count * work.chunks);
            OAR_TRY(gpu::launch(call, tally_chunks<T>, {work.chunks, block_threads}, work));
        }
        return gpu::launch(call, distribute<T>, {work.chunks + counts.images, block_threads}, work);
    });
}

} // namespace

OAR_GPU_KERNELS(distribute_fpn_proposals) = {
    {"distribute_fpn_proposals", "distribute_fpn_proposals_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
