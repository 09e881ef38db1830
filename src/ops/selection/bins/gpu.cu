// bincount and histogram on a GPU: the plan of a call.
#include "engines/map/gpu/map.cuh"

#include "gpu/arrival.cuh"
#include "gpu/totals.cuh"
#include "ops/selection/bins/job.cuh"

namespace gpu::bins {
namespace {

// What kernels read as it is. Rarer dtypes are converted first.
constexpr uint32_t native_dtypes = OAR_DTYPE(OAR_U8) | OAR_DTYPES_INDEX | OAR_DTYPES_FLOAT;
constexpr int64_t most_finished_bins = 4096; // one block writes so many sooner than a launch does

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
    return map::convert(call, x, &converted);
}

// Sets `j.in_shared`. A block must see a few elements for each bin to repay a table of its own.
grid plan_blocks(const oar_call *call, job &j, int64_t bytes_each) {
    constexpr int64_t least_per_bin = 2, static_bytes = 2048;
    const device_limits &limits = gpu::limits(call);
    const int64_t bytes = j.pitch * bytes_each;
    const int64_t fitting =
        oar_min_i64(limits.shared_bytes / (bytes + static_bytes), processor_blocks);
    const int64_t repaying = j.count / (least_per_bin * j.pitch + 1);
    const int64_t tiles = oar_max_i64(oar_ceil_div(j.count, tile_elements), 1);
    j.in_shared = fitting > 0 && oar_route(call, "bins.shared",
                                           repaying >= oar_min_i64(tiles, limits.processors / 2));
    if (!j.in_shared)
        return {oar_min_i64(tiles, processor_blocks * limits.processors), block_threads};
    const int64_t blocks = oar_min_i64(fitting * limits.processors, oar_max_i64(repaying, 1));
    return {oar_min_i64(tiles, blocks), block_threads, size_t(bytes)};
}

// Whether gpu::totals can hold the sums.
bool can_add(const oar_tensor *weights, int64_t bins) {
    constexpr int64_t most = totals<float>::most_terms;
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

oar_status run(const oar_call *call, const oar_binning &b) {
    const bool native = OAR_DTYPE(b.x->dtype) & native_dtypes;
    job j = {nullptr,
             nullptr,
             native                  ? b.x->dtype
             : b.x->dtype <= OAR_I32 ? OAR_I32
                                     : b.carrier,
             b.carrier,
             b.weights ? oar_weight_dtype(b.weights->dtype) : OAR_DTYPE_NONE,
             b.count,
             uint32_t(b.bins),
             uint32_t(oar_round_up(b.bins, 4)),
             false,
             oar_edges_of(b.low, b.high, b.bins, b.carrier)};
    results r = {oar_tensor_data(b.out), b.out->dtype, b.length};
    if (b.length) {
        r.fault = fault_site_for(call, OAR_BAD_VALUE, OAR_NEGATIVE_BIN_MESSAGE);
        r.created = created_outputs<2>::of(call);
    }
    OAR_TRY(read_as(call, b.x, j.dtype, j.x));
    if (b.weights)
        OAR_TRY(read_as(call, b.weights, j.weight_dtype, j.weights));
    if (b.carrier >= OAR_F32 && b.low == b.high)
        OAR_TRY(find_edges(call, j));

    const int64_t sum_bytes =
        j.weight_dtype == OAR_F32 ? totals<float>::bytes_each : totals<double>::bytes_each;
    const int64_t table_words = j.pitch * (b.weights ? sum_bytes / 4 : 2), words = table_words + 4;
    const bool one_launch =
        r.dtype == OAR_I64 && oar_route(call, "bins.one_launch", b.bins <= most_finished_bins);
    uint32_t *zeros;
    if (one_launch) {
        OAR_TRY(arrival_counters(call, words, &zeros));
    } else {
        OAR_WORKSPACE(call, zeros, words);
        OAR_TRY(fill_bytes(call, zeros, 0, words * sizeof *zeros));
    }
    j.table = zeros;
    j.top = reinterpret_cast<count_t *>(zeros + table_words);

    const grid blocks = plan_blocks(call, j, b.weights ? sum_bytes : 4);
    OAR_TRY(b.weights ? add_weights(call, j, blocks)
                      : count(call, j, blocks, one_launch ? &r : nullptr));
    return one_launch ? OAR_OK : write_results(call, j, r, b.density);
}

} // namespace gpu::bins

OAR_GPU_KERNELS(bincount) = {
    {"bincount", "bincount_gpu", gpu::bins::run_bincount, OAR_BINCOUNT_DTYPES, 0, 0,
     gpu::bins::takes_bincount},
    {},
};

OAR_GPU_KERNELS(histogram) = {
    {"histogram", "histogram_gpu", gpu::bins::run_histogram, OAR_DTYPES_ORDERED, 0, 0,
     gpu::bins::takes_histogram},
    {},
};
