// median and quantile on a GPU. The rank engine selects the lower of a result's two elements, and
// one more pass over the row finds the upper, and any NaN.
#include "engines/rank/gpu/engine.cuh"

#include "gpu/arrival.cuh"
#include "ops/selection/quantile/args.h"

namespace {

constexpr int block_threads = 256, batch = 8; // loads in flight per thread
constexpr int spots_per_launch = 32;

struct job {
    const void *x, *ranked; // [outer, length, inner]; a row's lower element, or its sorted elements
    int64_t rows, length, inner;
    oar_dtype dtype, out_dtype;
    void *out;
    int64_t *indices;

    __device__ int64_t start(int64_t row) const {
        return inner == 1 ? row * length : row / inner * length * inner + row % inner;
    }
};

struct spots {
    oar_spot of[spots_per_launch];
};

// For sorted rows, and empty ones. Each row of the grid takes one spot.
__global__ void __launch_bounds__(block_threads)
    read_spots(const job j, const __grid_constant__ spots wanted, const int64_t first) {
    const oar_spot spot = wanted.of[blockIdx.y];
    for (int64_t row = gpu::grid_thread(); row < j.rows; row += gpu::grid_threads()) {
        const int64_t start = j.start(row);
        const auto ranked = [&](int64_t rank) {
            return oar_load_f64(j.ranked, j.dtype, start + rank * j.inner);
        };
        const double top = j.length ? ranked(j.length - 1) : double(NAN);
        const double result =
            top != top
                ? double(NAN)
                : oar_between(ranked(spot.rank), ranked(spot.rank + (spot.share > 0)), spot.share);
        oar_store_f64(j.out, j.out_dtype, (first + blockIdx.y) * j.rows + row, result);
        if (j.indices)
            j.indices[row] = 0;
    }
}

// What some of a row's elements tell about its lower element.
struct sighting {
    int64_t at_most;   // how many are no greater
    uint64_t next;     // the least key of the others
    int64_t first_nan; // INT64_MAX if there is none

    __device__ static sighting none() { return {0, UINT64_MAX, INT64_MAX}; }
    __device__ void join(const sighting &other) {
        at_most += other.at_most;
        next = min(next, other.next);
        first_nan = min(first_nan, other.first_nan);
    }
};

// A block takes a tile of rows with 2^lane_bits threads to each, and `splits` blocks share a tile.
// Neighbouring threads read neighbouring elements, whether those are of one row or of several.
struct survey {
    int lane_bits, splits;
    bool across;
    gpu::key_codec codec;
    oar_spot spot;
    sighting *partials; // [rows, splits]
    uint32_t *arrivals; // for each tile

    __device__ int tile_rows() const { return block_threads >> lane_bits; }
    __device__ int lane() const {
        return int(across ? threadIdx.x / tile_rows() : threadIdx.x & ((1U << lane_bits) - 1));
    }
    __device__ int tile_row() const {
        return int(across ? threadIdx.x & (tile_rows() - 1) : threadIdx.x >> lane_bits);
    }

    // Lane 0 gets the result for its row.
    __device__ sighting join_lanes(sighting own) const {
        __shared__ sighting all[block_threads];
        for (int half = 1 << lane_bits >> 1; half > 0; half /= 2) {
            if (lane() >= half && lane() < 2 * half)
                all[threadIdx.x] = own;
            __syncthreads();
            if (lane() < half)
                own.join(all[threadIdx.x + half * (across ? tile_rows() : 1)]);
        }
        return own;
    }
};

template <typename Bits>
__device__ sighting sight(const job &j, const survey &s, int64_t row, int64_t first, int64_t step) {
    using Key = gpu::key_of<Bits>;
    constexpr Key greatest = Bits(~Bits(0));
    const Key lower = s.codec.key(static_cast<const Bits *>(j.ranked)[row]);
    const Bits *data = static_cast<const Bits *>(j.x) + j.start(row);
    sighting seen = sighting::none();
    Key next = greatest;
    for (; first < j.length; first += batch * step) {
        Bits loaded[batch];
#pragma unroll
        for (int i = 0; i < batch; i++)
            loaded[i] = data[min(first + i * step, j.length - 1) * j.inner];
        int at_most = 0, nan = -1;
#pragma unroll
        for (int i = batch - 1; i >= 0; i--) {
            const Key key = s.codec.key(loaded[i]);
            at_most += key <= lower && first + i * step < j.length;
            next = key > lower ? min(next, key) : next;
            nan = key == greatest ? i : nan;
        }
        seen.at_most += at_most;
        if (nan >= 0 && s.codec.sign)
            seen.first_nan = min(seen.first_nan, min(first + nan * step, j.length - 1));
    }
    seen.next = next;
    return seen;
}

template <typename Bits>
__device__ void conclude(const job &j, const survey &s, int64_t row, const sighting &seen) {
    if (j.indices) {
        if (seen.first_nan < j.length) {
            j.indices[row] = seen.first_nan;
            static_cast<Bits *>(j.out)[row] =
                static_cast<const Bits *>(j.x)[j.start(row) + seen.first_nan * j.inner];
        }
        return;
    }
    const Bits lower = static_cast<const Bits *>(j.ranked)[row];
    const Bits upper = s.spot.share == 0 || seen.at_most > s.spot.rank + 1
                           ? lower
                           : s.codec.element<Bits>(gpu::key_of<Bits>(seen.next));
    const auto value_of = [&](uint64_t bits) { return oar_load_f64(&bits, j.dtype, 0); };
    const double result = oar_between(value_of(lower), value_of(upper), s.spot.share);
    oar_store_f64(j.out, j.out_dtype, row, seen.first_nan < j.length ? double(NAN) : result);
}

template <typename Bits>
__global__ void __launch_bounds__(block_threads)
    survey_rows(const __grid_constant__ job j, const __grid_constant__ survey s) {
    const int64_t row = int64_t(blockIdx.x) * s.tile_rows() + s.tile_row();
    const bool exists = row < j.rows, leads = exists && s.lane() == 0;
    const int64_t lanes = 1 << s.lane_bits;
    sighting seen = s.join_lanes(
        exists ? sight<Bits>(j, s, row, blockIdx.y * lanes + s.lane(), s.splits * lanes)
               : sighting::none());
    if (s.splits > 1) {
        if (leads)
            s.partials[row * s.splits + blockIdx.y] = seen;
        if (!gpu::arrives_last(s.arrivals + blockIdx.x, s.splits))
            return;
        seen = sighting::none();
        for (int split = s.lane(); exists && split < s.splits; split += int(lanes))
            seen.join(s.partials[row * s.splits + split]);
        seen = s.join_lanes(seen);
    }
    if (leads)
        conclude<Bits>(j, s, row, seen);
}

// A thread reads a batch or a few. Rows that interleave fill a warp first, and then the device.
oar_status plan_survey(const oar_call *call, const job &j, survey &s, gpu::grid &blocks) {
    constexpr int block_bits = 8, interleaved_bits = 5;
    const int64_t resident = 8 * gpu::limits(call).processors;
    const int64_t lanes =
        oar_min_i64(oar_ceil_div(j.length, batch),
                    j.inner > 1 ? oar_ceil_div(resident * block_threads, j.rows) : block_threads);
    const int across_bits = int(oar_min_i64(gpu::bit_width(j.inner - 1), interleaved_bits));
    s.lane_bits = int(oar_min_i64(gpu::bit_width(lanes - 1), block_bits - across_bits));
    s.across = j.inner > 1;
    s.codec = gpu::key_codec(j.dtype, false);
    const int64_t tiles = oar_ceil_div(j.rows, block_threads >> s.lane_bits);
    s.splits =
        int(oar_max_i64(oar_min_i64(resident / tiles, j.length / (2 * batch << s.lane_bits)), 1));
    blocks = {tiles, block_threads, 0, s.splits};
    if (s.splits == 1)
        return OAR_OK;
    OAR_WORKSPACE(call, s.partials, j.rows * s.splits);
    return gpu::arrival_counters(call, tiles, &s.arrivals);
}

oar_status select_spots(const oar_call *call, const oar_quantiles &wanted, oar_ranking ranking,
                        job j) {
    const int size = oar_dtype_size(j.dtype);
    char *lower = static_cast<char *>(j.out);
    if (!j.indices)
        OAR_WORKSPACE(call, lower, j.rows * size);
    j.ranked = ranking.values = lower;
    ranking.indices = j.indices;
    ranking.count = 1;
    survey s = {};
    gpu::grid blocks = {};
    OAR_TRY(plan_survey(call, j, s, blocks));
    for (int32_t nth = 0; nth < wanted.count; nth++) {
        s.spot = oar_spot_of(&wanted, nth, j.length);
        ranking.first = s.spot.rank;
        OAR_TRY(gpu::rank::run(call, ranking));
        if (j.indices && !s.codec.sign) // an integer needs no upper element, and is never NaN
            break;
        OAR_TRY(gpu::for_width(j.dtype, [&](auto bits) {
            return gpu::launch(call, survey_rows<decltype(bits)>, blocks, j, s);
        }));
        j.out = static_cast<char *>(j.out) + j.rows * oar_dtype_size(j.out_dtype);
    }
    return OAR_OK;
}

oar_status sort_for_spots(const oar_call *call, const oar_quantiles &wanted, oar_ranking ranking,
                          job j) {
    if (j.length > 0) {
        char *sorted;
        OAR_WORKSPACE(call, sorted, oar_tensor_bytes(ranking.x));
        j.ranked = ranking.values = sorted;
        OAR_TRY(gpu::rank::run(call, ranking));
    }
    for (int32_t first = 0; first < wanted.count; first += spots_per_launch) {
        const int64_t count = oar_min_i64(wanted.count - first, spots_per_launch);
        spots some = {};
        for (int32_t i = 0; i < count; i++)
            some.of[i] = oar_spot_of(&wanted, first + i, j.length);
        OAR_TRY(gpu::launch(call, read_spots,
                            {gpu::blocks_for(j.rows, block_threads), block_threads, 0, count}, j,
                            some, int64_t(first)));
    }
    return OAR_OK;
}

// A sort costs about as much as so many selections. Short rows are sorted for a selection too.
int32_t selections_per_sort(int64_t length) { return length <= 256 ? 0 : length <= 16384 ? 1 : 2; }

oar_status run(const oar_call *call, const oar_quantiles &wanted) {
    oar_tensor x;
    OAR_TRY(oar_quantile_rows(call, gpu::relayout, &wanted, &x));
    const oar_ranking ranking = oar_ranking_of(&x, 1, false, nullptr, nullptr);
    const job j = {
        x.data,  nullptr,           ranking.outer * ranking.inner, ranking.length, ranking.inner,
        x.dtype, wanted.out->dtype, oar_tensor_data(wanted.out),   wanted.indices};
    const bool sorts = j.length == 0 || (!j.indices && gpu::rank::can_rank(&x, 1) &&
                                         oar_route(call, "quantile.sort",
                                                   wanted.count > selections_per_sort(j.length)));
    return (sorts ? sort_for_spots : select_spots)(call, wanted, ranking, j);
}

oar_status run_median(const oar_call *call) { return run(call, oar_median_quantiles(call)); }
oar_status run_quantile(const oar_call *call) { return run(call, oar_quantile_quantiles(call)); }

} // namespace

OAR_GPU_KERNELS(median) = {
    {"median", "median_gpu", run_median, OAR_DTYPES_REAL, OAR_STRIDED(oar_median_args, x)},
    {},
};

OAR_GPU_KERNELS(quantile) = {
    {"quantile", "quantile_gpu", run_quantile, OAR_DTYPES_REAL, OAR_STRIDED(oar_quantile_args, x)},
    {},
};
