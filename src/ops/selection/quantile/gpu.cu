// median and quantile on a GPU. The routes, without which digits.cu or the rank engine selects:
// quantile.sort    many results of a row are read from the sorted row
// quantile.bisect  bisect.cu
#include "ops/selection/quantile/job.cuh"

#include <utility>

#include "engines/rank/gpu/engine.cuh"

namespace gpu::quantile {
namespace {

constexpr int block_threads = 256;
// Bisection gains 1.1x on 1000x4000 f32, and takes 1.4x as long on 256x20000.
constexpr int64_t sooner_bisected = 4096;

// For sorted rows, and empty ones. Each row of the grid takes one spot.
__global__ void __launch_bounds__(block_threads)
    read_spots(const job j, const __grid_constant__ spots wanted) {
    const oar_spot spot = wanted.of[blockIdx.y];
    for (int64_t row = grid_thread(); row < j.rows; row += grid_threads()) {
        const int64_t start = j.start(row);
        const auto ranked = [&](int64_t rank) {
            return oar_load_f64(j.x, j.dtype, start + rank * j.inner);
        };
        const double top = j.length ? ranked(j.length - 1) : double(NAN);
        const double result =
            top != top
                ? double(NAN)
                : oar_between(ranked(spot.rank), ranked(spot.rank + (spot.share > 0)), spot.share);
        oar_store_f64(j.out, j.out_dtype, (wanted.first + blockIdx.y) * j.rows + row, result);
        if (j.indices)
            j.indices[row] = 0;
    }
}

oar_status sort_for_spots(const oar_call *call, const oar_quantiles &wanted, const oar_tensor &x,
                          job j) {
    if (j.length > 0) {
        oar_ranking ranking = oar_ranking_of(&x, 1, false, nullptr, nullptr);
        char *sorted;
        OAR_WORKSPACE(call, sorted, oar_tensor_bytes(&x));
        j.x = ranking.values = sorted;
        OAR_TRY(rank::run(call, ranking));
    }
    return for_spots(wanted, j.length, [&](const spots &some) {
        return launch(call, read_spots,
                      {blocks_for(j.rows, block_threads), block_threads, 0, some.count}, j, some);
    });
}

__global__ void __launch_bounds__(block_threads) choose_nans(const job j, const int64_t *greatest) {
    for (int64_t row = grid_thread(); row < j.rows; row += grid_threads()) {
        const double top = oar_load_f64(j.x, j.dtype, j.start(row) + greatest[row] * j.inner);
        if (top != top)
            j.choose(row, greatest[row]);
    }
}

// A row's first NaN replaces its result. It comes first in descending order.
oar_status select_with_index(const oar_call *call, const oar_quantiles &wanted, const oar_tensor &x,
                             const job &j) {
    const int64_t middle = oar_spot_of(&wanted, 0, j.length).rank;
    OAR_TRY(rank::run(call,
                      {&x, 1, x.shape[0], j.length, j.inner, middle, 1, false, j.out, j.indices}));
    if (!j.codec.sign)
        return OAR_OK;
    int64_t *greatest;
    OAR_WORKSPACE(call, greatest, j.rows);
    OAR_TRY(rank::run(call, {&x, 1, x.shape[0], j.length, j.inner, 0, 1, true, nullptr, greatest}));
    return launch(call, choose_nans, {blocks_for(j.rows, block_threads), block_threads}, j,
                  static_cast<const int64_t *>(greatest));
}

oar_status separate_rows(const oar_call *call, oar_tensor x, job &j) {
    std::swap(x.shape[1], x.shape[2]);
    std::swap(x.strides[1], x.strides[2]);
    OAR_TRY(oar_make_dense(call, relayout, &x, &x));
    j.x = x.data;
    j.inner = 1;
    return OAR_OK;
}

// A sort costs as much as a few selections, and more while the device has threads to spare.
bool sort_pays(int64_t spots, int64_t elements) {
    constexpr int64_t selections_per_sort = 4, spare_elements = 8 << 20;
    return spots > selections_per_sort + spare_elements / elements;
}

oar_status run(const oar_call *call, const oar_quantiles &wanted) {
    oar_tensor x;
    OAR_TRY(oar_quantile_rows(call, relayout, &wanted, &x));
    job j = {x.data,
             x.shape[0] * x.shape[2],
             x.shape[1],
             x.shape[2],
             x.dtype,
             wanted.out->dtype,
             key_codec(x.dtype, false),
             8 * oar_dtype_size(x.dtype),
             oar_tensor_data(wanted.out),
             wanted.indices};
    if (j.length == 0 ||
        (!j.indices && rank::can_rank(&x, 1) &&
         oar_route(call, "quantile.sort", sort_pays(wanted.count, j.rows * j.length))))
        return sort_for_spots(call, wanted, x, j);
    if (j.length <= most_bisected(j.dtype) &&
        oar_route(call, "quantile.bisect", j.length <= sooner_bisected))
        return bisect_rows(call, wanted, j);
    if (j.indices)
        return select_with_index(call, wanted, x, j);
    if (j.inner > 1)
        OAR_TRY(separate_rows(call, x, j));
    return count_digits(call, wanted, j);
}

oar_status run_median(const oar_call *call) { return run(call, oar_median_quantiles(call)); }
oar_status run_quantile(const oar_call *call) { return run(call, oar_quantile_quantiles(call)); }

} // namespace
} // namespace gpu::quantile

OAR_GPU_KERNELS(median) = {
    {"median", "median_gpu", gpu::quantile::run_median, OAR_DTYPES_REAL,
     OAR_STRIDED(oar_median_args, x)},
    {},
};

OAR_GPU_KERNELS(quantile) = {
    {"quantile", "quantile_gpu", gpu::quantile::run_quantile, OAR_DTYPES_REAL,
     OAR_STRIDED(oar_quantile_args, x)},
    {},
};
