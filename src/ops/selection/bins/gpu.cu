// bincount and histogram on a GPU. Blocks fill tables of their own in shared memory, where those
// fit and repay it, and add them to one in workspace. A last kernel turns that into the result.
#include "engines/map/gpu/map.cuh"

#include "gpu/created.cuh"
#include "gpu/totals.cuh"
#include "math/key.h"
#include "ops/selection/bins/args.h"

#define LANE_TEMPLATE "ops/selection/bins/place_tmpl.h"
#include "math/for_scalars.h"

#include OAR_PORT_CUB(block, block_scan)

namespace {

using count_t = unsigned long long; // the type of the 64-bit atomics

constexpr int block_threads = 512, thread_items = 8, tile_elements = block_threads * thread_items;
// What kernels read as it is. Rarer dtypes are converted first.
constexpr uint32_t native_dtypes = OAR_DTYPE(OAR_U8) | OAR_DTYPES_INDEX | OAR_DTYPES_FLOAT;

// Maxima, which start as zeros.
struct findings {
    count_t top;               // bincount's greatest element, as unsigned
    count_t low_key, high_key; // of a histogram's range; the first is inverted
};

struct job {
    const void *x, *weights;
    oar_dtype dtype, carrier;
    int64_t count;
    uint32_t bins, pitch; // a table has `pitch` places, a multiple of four
    bool given_range, in_shared;
    oar_edges edges; // if the range is given
    findings *found;
    void *table;

    __device__ static double real_of(count_t key) {
        const count_t sign = count_t(1) << 63;
        return oar_f64_from_bits(key >= sign ? key - sign : sign | (sign - key));
    }

    __device__ oar_edges final_edges() const {
        if (given_range)
            return edges;
        return oar_edges_of(real_of(~found->low_key), real_of(found->high_key), bins, carrier);
    }
};

// A thread's elements of one tile. Places past the end repeat the last element.
struct tile {
    int64_t first;
    int length;

    __device__ bool has(int i) const { return i * block_threads + int(threadIdx.x) < length; }

    template <typename Stored, typename T>
    __device__ void load(const void *data, T (&items)[thread_items]) const {
        const Stored *stored = static_cast<const Stored *>(data) + first;
#pragma unroll
        for (int i = 0; i < thread_items; i++)
            items[i] = T(gpu::widen(stored[min(i * block_threads + int(threadIdx.x), length - 1)]));
    }

    template <typename T>
    __device__ void load_elements(const job &j, T (&items)[thread_items]) const {
        if constexpr (std::is_floating_point_v<T>) {
            if (j.dtype == OAR_F32)
                return load<float>(j.x, items);
            if (j.dtype == OAR_F16)
                return load<gpu::f16>(j.x, items);
            if (j.dtype == OAR_BF16 || sizeof(T) == 4)
                return load<gpu::bf16>(j.x, items);
            if (j.dtype == OAR_F64)
                return load<double>(j.x, items);
        }
        if (j.dtype == OAR_U8)
            load<uint8_t>(j.x, items);
        else if (j.dtype == OAR_I32)
            load<int32_t>(j.x, items);
        else
            load<int64_t>(j.x, items);
    }
};

template <typename Body>
__device__ void for_tiles(const job &j, Body body) {
    for (int64_t first = int64_t(blockIdx.x) * tile_elements; first < j.count;
         first += int64_t(gridDim.x) * tile_elements)
        body(tile{first, int(min(j.count - first, int64_t(tile_elements)))});
}

// By all threads of the block.
__device__ void raise_to(count_t *place, count_t own) {
    __shared__ count_t warps[block_threads / gpu::warp_width];
    const auto greater = [](count_t a, count_t b) { return max(a, b); };
    own = gpu::warp_reduce(own, greater);
    __syncthreads();
    if (gpu::lane() == 0)
        warps[gpu::warp()] = own;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (const count_t other : warps)
        own = greater(own, other);
    atomicMax(place, own);
}

__global__ void __launch_bounds__(block_threads) find_range(const __grid_constant__ job j) {
    double low = INFINITY, high = -INFINITY;
    for_tiles(j, [&](const tile &t) {
        double items[thread_items];
        t.load_elements(j, items);
#pragma unroll
        for (const double x : items) {
            low = x < low && x > -INFINITY ? x : low;
            high = x > high && x < INFINITY ? x : high;
        }
    });
    raise_to(&j.found->low_key, ~oar_key64(oar_f64_bits(low), OAR_F64));
    raise_to(&j.found->high_key, oar_key64(oar_f64_bits(high), OAR_F64));
}

// Calls body(tile, slots) for each of the block's tiles, and ends with a barrier.
template <typename Carrier, typename Body>
__device__ void for_slots(const job &j, Body body) {
    const oar_edges edges = std::is_integral_v<Carrier> ? oar_edges{} : j.final_edges();
    count_t top = 0;
    for_tiles(j, [&](const tile &t) {
        Carrier items[thread_items];
        t.load_elements(j, items);
        uint32_t slots[thread_items];
#pragma unroll
        for (int i = 0; i < thread_items; i++) {
            if constexpr (std::is_integral_v<Carrier>) {
                top = max(top, count_t(items[i]));
                slots[i] = uint32_t(min(count_t(items[i]), count_t(j.bins)));
            } else if constexpr (sizeof(Carrier) == 4) {
                slots[i] = uint32_t(oar_place_f32(items[i], &edges));
            } else {
                slots[i] = uint32_t(oar_place_f64(items[i], &edges));
            }
            slots[i] = t.has(i) ? slots[i] : j.bins;
        }
        body(t, slots);
    });
    if constexpr (std::is_integral_v<Carrier>)
        raise_to(&j.found->top, top);
    __syncthreads();
}

__device__ uint32_t *cleared_shared(const job &j, uint32_t bytes_each) {
    uint32_t *words = static_cast<uint32_t *>(port::dynamic_shared());
    for (uint32_t i = threadIdx.x; j.in_shared && i < j.pitch * bytes_each / 4; i += block_threads)
        words[i] = 0;
    __syncthreads();
    return words;
}

template <typename Carrier>
__global__ void __launch_bounds__(block_threads) count_bins(const __grid_constant__ job j) {
    uint32_t *own = cleared_shared(j, sizeof *own);
    count_t *counts = static_cast<count_t *>(j.table);
    for_slots<Carrier>(j, [&](const tile &, const uint32_t(&slots)[thread_items]) {
#pragma unroll
        for (const uint32_t slot : slots) {
            if (slot < j.bins && j.in_shared)
                atomicAdd(&own[slot], 1U);
            else if (slot < j.bins)
                atomicAdd(&counts[slot], count_t(1));
        }
    });
    for (uint32_t bin = threadIdx.x; j.in_shared && bin < j.bins; bin += block_threads)
        if (own[bin])
            atomicAdd(&counts[bin], count_t(own[bin]));
}

// Adds one sum of `part` to that of `whole`. The two have one exponent.
template <typename Real>
__device__ void join_sum(const gpu::totals<Real> &whole, const gpu::totals<Real> &part, int sum) {
    using word = typename gpu::totals<Real>::word;
    using signed_word = typename gpu::totals<Real>::signed_word;
    const word units = part.lows[sum];
    int wraps = part.highs[sum];
    if (units && part.exponents[sum] == whole.not_finite) {
        atomicOr(&whole.lows[sum], units);
    } else if (units) {
        const word before = atomicAdd(&whole.lows[sum], units), after = before + units;
        if (signed_word((before ^ after) & (units ^ after)) < 0)
            wraps += signed_word(units) < 0 ? -1 : 1;
    }
    if (wraps)
        atomicAdd(&whole.highs[sum], wraps);
}

// One launch announces the weights, and a second adds them.
template <typename Carrier, typename Real>
__global__ void __launch_bounds__(block_threads)
    add_weights(const __grid_constant__ job j, const bool announces) {
    using totals = gpu::totals<Real>;
    const totals whole(j.table, int(j.pitch)),
        own(cleared_shared(j, totals::bytes_each), int(j.pitch));
    const int own_bins = j.in_shared ? int(j.bins) : 0;
    for (int bin = int(threadIdx.x); !announces && bin < own_bins; bin += block_threads)
        own.exponents[bin] = whole.exponents[bin];
    __syncthreads();
    const auto put = [&](const totals &sums, int bin, Real weight) {
        if (!announces)
            sums.add(bin, weight);
        else if (totals::exponent_of(weight) > sums.exponents[bin])
            sums.announce(bin, weight);
    };
    for_slots<Carrier>(j, [&](const tile &t, const uint32_t(&slots)[thread_items]) {
        Real weights[thread_items];
        t.load<Real>(j.weights, weights);
#pragma unroll
        for (int i = 0; i < thread_items; i++)
            if (slots[i] < j.bins)
                j.in_shared ? put(own, int(slots[i]), weights[i])
                            : put(whole, int(slots[i]), weights[i]);
    });
    for (int bin = int(threadIdx.x); bin < own_bins; bin += block_threads) {
        if (!announces)
            join_sum(whole, own, bin);
        else if (own.exponents[bin] > whole.exponents[bin])
            atomicMax(&whole.exponents[bin], own.exponents[bin]);
    }
}

struct results {
    void *out;
    oar_dtype dtype, weight_dtype; // OAR_DTYPE_NONE without weights
    bool density;
    int64_t *length;
    gpu::fault_site fault;
    gpu::created_outputs<2> created;
};

template <typename Real>
__device__ double sum_of(const job &j, int64_t bin) {
    const gpu::totals<Real> sums(j.table, int(j.pitch));
    return sums.result(sums.exponents[bin], sums.highs[bin], sums.lows[bin]);
}

// For a density there is one block, which adds up all the bins.
__global__ void __launch_bounds__(block_threads)
    write_bins(const __grid_constant__ job j, const __grid_constant__ results r) {
    if (r.length && j.found->top > INT64_MAX) {
        if (gpu::grid_thread() == 0)
            r.fault.report(int64_t(j.found->top));
        return r.created.mark_undefined();
    }
    if (r.length && gpu::grid_thread() == 0)
        *r.length = oar_bincount_length(j.count, j.found->top);
    const auto value_of = [&](int64_t bin) {
        return r.weight_dtype == OAR_F32   ? sum_of<float>(j, bin)
               : r.weight_dtype == OAR_F64 ? sum_of<double>(j, bin)
                                           : double(static_cast<const count_t *>(j.table)[bin]);
    };
    double total = 0;
    oar_edges edges = {};
    if (r.density) {
        using scan = port::cub::BlockScan<double, block_threads, port::cub::BLOCK_SCAN_WARP_SCANS>;
        __shared__ typename scan::TempStorage storage;
        double own = 0, before;
        for (int64_t bin = threadIdx.x; bin < j.bins; bin += block_threads)
            own += value_of(bin);
        scan(storage).ExclusiveSum(own, before, total);
        edges = j.final_edges();
    }
    for (int64_t bin = gpu::grid_thread(); bin < j.bins; bin += gpu::grid_threads()) {
        const double value = r.density ? oar_density(value_of(bin), total, &edges) : value_of(bin);
        if (r.dtype == OAR_I64)
            static_cast<int64_t *>(r.out)[bin] = int64_t(value);
        else if (r.dtype == OAR_F32)
            static_cast<float *>(r.out)[bin] = float(value);
        else
            static_cast<double *>(r.out)[bin] = value;
    }
}

// Points `data` at the elements of `x` as `dtype`.
oar_status read_as(const oar_call *call, const oar_tensor *x, oar_dtype dtype, const void *&data) {
    data = oar_tensor_data(x);
    if (x->dtype == dtype || oar_tensor_count(x) == 0)
        return OAR_OK;
    oar_tensor converted = *x;
    converted.dtype = dtype;
    char *memory;
    OAR_WORKSPACE(call, memory, oar_tensor_bytes(&converted));
    converted = oar_dense_like(&converted, memory);
    data = memory;
    return gpu::map::convert(call, x, &converted);
}

// Sets `j.in_shared`. A block must see a few elements for each bin to repay a table of its own.
gpu::grid plan_blocks(const oar_call *call, job &j, int64_t bytes_each) {
    constexpr int64_t resident = 4, least_per_bin = 2, static_bytes = 2048;
    const gpu::device_limits &limits = gpu::limits(call);
    const int64_t bytes = j.pitch * bytes_each;
    const int64_t fitting = oar_min_i64(limits.shared_bytes / (bytes + static_bytes), resident);
    const int64_t repaying = j.count / (least_per_bin * j.pitch + 1);
    const int64_t tiles = oar_ceil_div(j.count, tile_elements);
    j.in_shared = fitting > 0 && oar_route(call, "bins.shared",
                                           repaying >= oar_min_i64(tiles, limits.processors / 2));
    if (!j.in_shared)
        return {oar_min_i64(tiles, resident * limits.processors), block_threads};
    const int64_t blocks = oar_min_i64(fitting * limits.processors, oar_max_i64(repaying, 1));
    return {oar_min_i64(tiles, blocks), block_threads, size_t(bytes)};
}

template <typename Carrier>
oar_status fill_table(const oar_call *call, const job &j, oar_dtype weight_dtype,
                      const gpu::grid &blocks) {
    if (weight_dtype == OAR_DTYPE_NONE)
        return gpu::launch(call, count_bins<Carrier>, blocks, j);
    const auto kernel =
        weight_dtype == OAR_F32 ? add_weights<Carrier, float> : add_weights<Carrier, double>;
    OAR_TRY(gpu::launch(call, kernel, blocks, j, true));
    return gpu::launch(call, kernel, blocks, j, false);
}

oar_status run(const oar_call *call, const oar_binning &b) {
    const bool native = OAR_DTYPE(b.x->dtype) & native_dtypes;
    job j = {nullptr,
             nullptr,
             native                  ? b.x->dtype
             : b.x->dtype <= OAR_I32 ? OAR_I32
                                     : b.carrier,
             b.carrier,
             b.count,
             uint32_t(b.bins),
             uint32_t(oar_round_up(b.bins, 4)),
             b.length || b.low != b.high,
             false,
             oar_edges_of(b.low, b.high, b.bins, b.carrier)};
    results r = {oar_tensor_data(b.out), b.out->dtype,
                 b.weights ? oar_weight_dtype(b.weights->dtype) : OAR_DTYPE_NONE, b.density,
                 b.length};
    if (b.length) {
        r.fault = gpu::fault_site_for(call, OAR_BAD_VALUE, OAR_NEGATIVE_BIN_MESSAGE);
        r.created = gpu::created_outputs<2>::of(call);
    }
    OAR_TRY(read_as(call, b.x, j.dtype, j.x));
    if (b.weights)
        OAR_TRY(read_as(call, b.weights, r.weight_dtype, j.weights));

    const int64_t sum_bytes = r.weight_dtype == OAR_F32 ? gpu::totals<float>::bytes_each
                                                        : gpu::totals<double>::bytes_each;
    const int64_t table_bytes = j.pitch * (b.weights ? sum_bytes : int64_t(sizeof(count_t)));
    char *memory;
    OAR_WORKSPACE(call, memory, table_bytes + sizeof(findings));
    OAR_TRY(gpu::fill_bytes(call, memory, 0, table_bytes + sizeof(findings)));
    j.table = memory;
    j.found = reinterpret_cast<findings *>(memory + table_bytes);

    const gpu::grid blocks = plan_blocks(call, j, b.weights ? sum_bytes : 4);
    if (!j.given_range) {
        const int64_t tiles = oar_max_i64(oar_ceil_div(j.count, tile_elements), 1);
        OAR_TRY(gpu::launch(call, find_range,
                            {oar_min_i64(tiles, 4 * gpu::limits(call).processors), block_threads},
                            j));
    }
    const auto fill = b.length               ? fill_table<int64_t>
                      : b.carrier == OAR_F32 ? fill_table<float>
                                             : fill_table<double>;
    OAR_TRY(fill(call, j, r.weight_dtype, blocks));
    return gpu::launch(call, write_bins,
                       {b.density ? 1 : gpu::blocks_for(b.bins + 1, block_threads), block_threads},
                       j, r);
}

// Whether gpu::totals can hold the sums.
bool can_add(const oar_tensor *weights, int64_t bins) {
    constexpr int64_t most = gpu::totals<float>::most_terms;
    return !weights || (oar_tensor_count(weights) <= most && oar_round_up(bins, 4) <= most);
}

bool takes_bincount(int32_t, const oar_arg *list) {
    const auto *args = reinterpret_cast<const oar_bincount_args *>(list);
    return can_add(args->weights.tensor, args->minlength.integer);
}

bool takes_histogram(int32_t, const oar_arg *list) {
    const auto *args = reinterpret_cast<const oar_histogram_args *>(list);
    return can_add(args->weight.tensor, args->bins.integer);
}

oar_status run_bincount(const oar_call *call) { return run(call, oar_bincount_binning(call)); }
oar_status run_histogram(const oar_call *call) { return run(call, oar_histogram_binning(call)); }

} // namespace

OAR_GPU_KERNELS(bincount) = {
    {"bincount", "bincount_gpu", run_bincount, OAR_BINCOUNT_DTYPES, 0, 0, takes_bincount},
    {},
};

OAR_GPU_KERNELS(histogram) = {
    {"histogram", "histogram_gpu", run_histogram, OAR_DTYPES_ORDERED, 0, 0, takes_histogram},
    {},
};
